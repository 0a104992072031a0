//! The C functions by which a program controls the layer that it runs under.

use std::ffi::{CStr, c_char};

use crate::counts::{self, Count};
use crate::queues::{self, Hold};
use crate::{faults, loader};

/// # Safety
///
/// `name` is a C string.
unsafe fn named(name: *const c_char) -> Option<Count> {
    // SAFETY: by the caller's promise.
    let name = unsafe { CStr::from_ptr(name) };
    Count::ALL.iter().copied().find(|count| count.name().as_bytes() == name.to_bytes())
}

/// The [`Count`] of this name since the last reset, or -1 if there is none of the name.
///
/// # Safety
///
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn vulclan_layer_count(name: *const c_char) -> i64 {
    // SAFETY: by the caller's promise.
    unsafe { named(name) }.map_or(-1, |count| count.total() as i64)
}

/// How many objects of this kind exist, or -1 if there is no count of the name. A reset does not change it.
///
/// # Safety
///
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn vulclan_layer_alive(name: *const c_char) -> i64 {
    // SAFETY: by the caller's promise.
    unsafe { named(name) }.map_or(-1, |count| count.alive() as i64)
}

#[unsafe(no_mangle)]
extern "C" fn vulclan_layer_reset() {
    counts::reset();
}

/// Of the calls that can run out of memory, the one of this number does. The next is number 1.
#[unsafe(no_mangle)]
extern "C" fn vulclan_layer_fail(call: u64, and_later_ones: bool) {
    faults::fail_at(call, and_later_ones);
}

/// Of the calls that can report a lost device, the one of this number does. With 0, every device is lost at once.
#[unsafe(no_mangle)]
extern "C" fn vulclan_layer_lose(call: u64) {
    match call {
        0 => loader::devices().iter().for_each(|device| queues::lose(device)),
        _ => faults::lose_at(call),
    }
}

/// Injects no more failures. A lost device stays lost.
#[unsafe(no_mangle)]
extern "C" fn vulclan_layer_disarm() {
    faults::disarm();
}

/// Holds back the submits of the queue of this index, or with -1, of the queue that gets the next submit. Those of a
/// queue that was held before are released.
#[unsafe(no_mangle)]
extern "C" fn vulclan_layer_hold(queue: i32) {
    queues::set_hold(u32::try_from(queue).map_or(Hold::NextQueue, Hold::Queue));
}

/// Runs the submits that are held, and holds no more.
#[unsafe(no_mangle)]
extern "C" fn vulclan_layer_release() {
    queues::set_hold(Hold::Nothing);
}
