//! Several queues over the driver's one, submits that are held back, and the loss of a device.
//!
//! A held submit is not given to the driver until it is released, so its fence stays unsignalled as if a long kernel
//! were running. The other queues' submits pass it.

use std::collections::HashSet;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ash::vk::{self, Handle};

use crate::counts::{Count, misuse};
use crate::loader::{Device, Dispatchable, device_of};
use crate::pointers::slice;
use crate::settings::SETTINGS;
use crate::{faults, give_up, lock};

/// A wait in the driver cannot be interrupted, so it is made in steps, between which a loss is noticed.
const WAIT_STEP: Duration = Duration::from_millis(20);

/// What a pretended queue's handle points to.
#[repr(C)]
struct Queue {
    /// The loader writes its table here each time that the program gets the queue.
    table: AtomicUsize,
}

pub struct State {
    real: vk::Queue,
    pretended: Box<[Queue]>,
    is_lost: AtomicBool,
    /// The calls that have asked about each fence since it was last reset.
    polls: Mutex<HashSet<(vk::Fence, &'static str)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Nothing,
    NextQueue,
    Queue(u32),
}

struct Submit {
    device: Arc<Device>,
    queue: vk::Queue,
    commands: Vec<vk::CommandBuffer>,
    fence: vk::Fence,
}

struct Schedule {
    hold: Hold,
    held: Vec<Submit>,
}

/// This lock is also the one that Vulkan requires around the driver's queue.
static SCHEDULE: Mutex<Schedule> = Mutex::new(Schedule { hold: Hold::Nothing, held: Vec::new() });
/// Tells that submits are no longer held.
static RELEASED: Condvar = Condvar::new();

impl State {
    pub fn new(device: vk::Device, table: &ash::DeviceFnV1_0) -> State {
        let mut real = vk::Queue::null();
        next!(table, get_device_queue(device, 0, 0, &mut real));
        let pretended = (0..SETTINGS.queues).map(|_| Queue { table: device.table().into() }).collect();
        State { real, pretended, is_lost: AtomicBool::new(false), polls: Mutex::default() }
    }

    fn handle(&self, index: u32) -> vk::Queue {
        let queue = self.pretended.get(index as usize).unwrap_or_else(|| give_up("there is no queue of that index"));
        vk::Queue::from_raw(std::ptr::from_ref(queue).expose_provenance() as u64)
    }

    fn index_of(&self, queue: vk::Queue) -> u32 {
        let found = (0..SETTINGS.queues).find(|&index| self.handle(index) == queue);
        found.unwrap_or_else(|| give_up("a call names an unknown queue"))
    }

    fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::SeqCst)
    }
}

impl Submit {
    fn run(&self) -> vk::Result {
        let info = vk::SubmitInfo::default().command_buffers(&self.commands);
        next!(self.device.v1_0, queue_submit(self.device.queues.real, 1, &info, self.fence))
    }

    fn is_on(&self, device: &Device) -> bool {
        self.device.handle == device.handle
    }
}

impl Schedule {
    fn holds_fence(&self, device: &Device, fence: vk::Fence) -> bool {
        self.held.iter().any(|submit| submit.is_on(device) && submit.fence == fence)
    }

    /// Forgets the held submits that are chosen, and tells whether there were any.
    fn discard(&mut self, is_chosen: impl Fn(&Submit) -> bool) -> bool {
        let discarded = self.held.extract_if(.., |submit| is_chosen(submit)).count();
        Count::HeldSubmits.gone(discarded as u64);
        RELEASED.notify_all();
        discarded > 0
    }
}

pub fn set_hold(hold: Hold) {
    let mut schedule = lock(&SCHEDULE);
    schedule.hold = hold;
    for submit in &schedule.held {
        if submit.run() != vk::Result::SUCCESS {
            give_up("the driver refused a submit that had been held");
        }
    }
    schedule.discard(|_| true);
}

/// The program may free everything once it knows of the loss, so the driver first finishes what it has been given.
pub fn lose(device: &Device) {
    let mut schedule = lock(&SCHEDULE);
    if !device.queues.is_lost() {
        _ = next!(device.v1_0, queue_wait_idle(device.queues.real));
        device.queues.is_lost.store(true, Ordering::SeqCst);
        Count::Losses.add(1);
        schedule.discard(|submit| submit.is_on(device));
    }
}

pub fn close(device: &Device) {
    if lock(&SCHEDULE).discard(|submit| submit.is_on(device)) {
        misuse("a device is destroyed before its submits have finished");
    }
}

pub fn forget_fence(device: &Device, fence: vk::Fence) {
    lock(&device.queues.polls).retain(|&(polled, _)| polled != fence);
    let mut schedule = lock(&SCHEDULE);
    if schedule.holds_fence(device, fence) {
        misuse("a fence is reset or destroyed before its submit has finished");
        schedule.discard(|submit| submit.is_on(device) && submit.fence == fence);
    }
}

/// Counts a call that can report a loss, and tells whether the device is lost, by it or before.
fn is_lost_at(device: &Device, call: &str) -> bool {
    if !device.queues.is_lost() && faults::loses_device(call) {
        lose(device);
    }
    device.queues.is_lost()
}

/// The failure, if any, of a call that a program may repeat for as long as its fences are unsignalled.
fn failure_of_poll(device: &Device, call: &'static str, fences: &[vk::Fence]) -> Option<vk::Result> {
    let is_first = fences.iter().filter(|&&fence| lock(&device.queues.polls).insert((fence, call))).count() > 0;
    if device.queues.is_lost() || is_first && is_lost_at(device, call) {
        return Some(vk::Result::ERROR_DEVICE_LOST);
    }
    (is_first && faults::wait_runs_out_of_memory(call)).then_some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
}

pub unsafe extern "system" fn get(device: vk::Device, _family: u32, index: u32, out: *mut vk::Queue) {
    // SAFETY: the caller passes room for a handle.
    unsafe { *out = device_of(device).queues.handle(index) };
}

pub unsafe extern "system" fn get2(device: vk::Device, info: *const vk::DeviceQueueInfo2<'_>, out: *mut vk::Queue) {
    // SAFETY: the caller passes a valid struct, and room for a handle.
    unsafe { get(device, (*info).queue_family_index, (*info).queue_index, out) };
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let device = device_of(queue);
    if is_lost_at(&device, "vkQueueSubmit") {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    may_fail!("vkQueueSubmit");
    let mut commands = Vec::new();
    // SAFETY: the caller passes this many valid structs.
    for info in unsafe { slice(infos, count) } {
        if info.wait_semaphore_count + info.signal_semaphore_count > 0 {
            give_up("a submit with semaphores is not modelled");
        }
        // SAFETY: as above.
        commands.extend(unsafe { slice(info.p_command_buffers, info.command_buffer_count) });
    }
    let index = device.queues.index_of(queue);
    let submit = Submit { device, queue, commands, fence };

    let mut schedule = lock(&SCHEDULE);
    // Another thread may have lost it since.
    if submit.device.queues.is_lost() {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    Count::Submits.add(1);
    if schedule.hold == Hold::NextQueue {
        schedule.hold = Hold::Queue(index);
    }
    if schedule.hold != Hold::Queue(index) {
        return submit.run();
    }
    schedule.held.push(submit);
    Count::HeldSubmits.made(1);
    vk::Result::SUCCESS
}

/// Waits until none of the chosen submits is held, and then for the driver.
fn wait_until_idle(device: &Device, call: &str, is_chosen: impl Fn(&Submit) -> bool) -> vk::Result {
    Count::Waits.add(1);
    if is_lost_at(device, call) {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    let waited = RELEASED.wait_while(lock(&SCHEDULE), |schedule| schedule.held.iter().any(&is_chosen));
    let _schedule: MutexGuard<_> = waited.unwrap_or_else(PoisonError::into_inner);
    if device.queues.is_lost() {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    next!(device.v1_0, queue_wait_idle(device.queues.real))
}

pub unsafe extern "system" fn wait_for_queue(queue: vk::Queue) -> vk::Result {
    wait_until_idle(&device_of(queue), "vkQueueWaitIdle", |submit| submit.queue == queue)
}

pub unsafe extern "system" fn wait_for_device(handle: vk::Device) -> vk::Result {
    let device = device_of(handle);
    wait_until_idle(&device, "vkDeviceWaitIdle", |submit| submit.is_on(&device))
}

pub unsafe extern "system" fn wait_for_fences(
    handle: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    wait_all: vk::Bool32,
    nanoseconds: u64,
) -> vk::Result {
    Count::Waits.add(1);
    let device = device_of(handle);
    // SAFETY: the caller passes this many.
    let fences = unsafe { slice(fences, count) };
    if let Some(failure) = failure_of_poll(&device, "vkWaitForFences", fences) {
        return failure;
    }
    let start = Instant::now();
    loop {
        let left = Duration::from_nanos(nanoseconds).saturating_sub(start.elapsed());
        let result = wait_a_step(&device, fences, wait_all, left.min(WAIT_STEP));
        if device.queues.is_lost() {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        if result != vk::Result::TIMEOUT || left.is_zero() {
            return result;
        }
    }
}

/// May report a timeout early, when submits are released.
fn wait_a_step(device: &Device, fences: &[vk::Fence], wait_all: vk::Bool32, step: Duration) -> vk::Result {
    let schedule = lock(&SCHEDULE);
    let running: Vec<_> = fences.iter().copied().filter(|&fence| !schedule.holds_fence(device, fence)).collect();
    if running.is_empty() || wait_all != vk::FALSE && running.len() < fences.len() {
        drop(RELEASED.wait_timeout(schedule, step));
        return vk::Result::TIMEOUT;
    }
    drop(schedule);
    let count = running.len() as u32;
    next!(device.v1_0, wait_for_fences(device.handle, count, running.as_ptr(), wait_all, step.as_nanos() as u64))
}

pub unsafe extern "system" fn fence_status(handle: vk::Device, fence: vk::Fence) -> vk::Result {
    Count::FenceQueries.add(1);
    let device = device_of(handle);
    if let Some(failure) = failure_of_poll(&device, "vkGetFenceStatus", &[fence]) {
        return failure;
    }
    if lock(&SCHEDULE).holds_fence(&device, fence) {
        return vk::Result::NOT_READY;
    }
    next!(device.v1_0, get_fence_status(handle, fence))
}

pub unsafe extern "system" fn reset_fences(handle: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
    may_fail!("vkResetFences");
    let device = device_of(handle);
    // SAFETY: the caller passes this many.
    unsafe { slice(fences, count) }.iter().for_each(|&fence| forget_fence(&device, fence));
    next!(device.v1_0, reset_fences(handle, count, fences))
}

pub unsafe extern "system" fn query_results(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    out: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let device = device_of(handle);
    if is_lost_at(&device, "vkGetQueryPoolResults") {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    may_fail!("vkGetQueryPoolResults");
    next!(device.v1_0, get_query_pool_results(handle, pool, first, count, size, out, stride, flags))
}
