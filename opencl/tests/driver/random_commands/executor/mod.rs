//! Runs a program through OpenCL, and panics where it differs from the model.

mod commands;
mod host_memory;
mod launch;
mod memories;

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use host_memory::{HostMemory, gather, scatter};
use launch::Kernels;

use super::generator::Offered;
use super::model;
use super::program::{Action, Area, Enqueue, EventUse, Program, Queue, StepId};
use crate::support::*;

/// What the programs of one process share.
pub struct Executor {
    cl: Cl,
    pub offered: Offered,
    kernels: Kernels,
}

struct Run<'r> {
    executor: &'r Executor,
    program: &'r Program,
    expected: HashMap<StepId, Vec<u8>>,
    queues: Vec<Shared>,
    /// The handle of each object, and the pointer of any other memory.
    memories: Vec<OnceLock<Shared>>,
    /// The row and slice pitches that the driver chose for each mapping of an image.
    pitches: Vec<OnceLock<[usize; 2]>>,
    /// For each step whose call has returned, its event if that is kept, and otherwise null.
    returned: Vec<OnceLock<Shared>>,
    host_memories: Mutex<Vec<HostMemory>>,
    event_callbacks: Callbacks,
    destructors: Callbacks,
}

/// Closures that the driver is to call, once each.
struct Callbacks {
    /// Each closure holds a clone until it has run.
    token: Sender<()>,
    all_dropped: Mutex<Receiver<()>>,
}

type Closure = Box<dyn FnOnce(cl_int) + Send>;

impl Callbacks {
    fn new() -> Callbacks {
        let (token, all_dropped) = channel();
        Callbacks { token, all_dropped: Mutex::new(all_dropped) }
    }

    /// The user data for [`Callbacks::on_event`] or [`Callbacks::on_destruction`].
    fn add(&self, closure: impl FnOnce(cl_int) + Send + 'static) -> Object {
        let token = self.token.clone();
        let closure: Closure = Box::new(move |status| {
            closure(status);
            drop(token);
        });
        Box::into_raw(Box::new(closure)).cast()
    }

    extern "C" fn on_event(_: cl_event, status: cl_int, data: Object) {
        // SAFETY: `add` made the pointer, and OpenCL calls a callback only once.
        let closure = unsafe { Box::from_raw(data.cast::<Closure>()) };
        closure(status);
    }

    extern "C" fn on_destruction(memory: cl_mem, data: Object) {
        Callbacks::on_event(memory, CL_SUCCESS, data);
    }

    fn wait_for_all(&mut self) {
        let Callbacks { token, all_dropped } = std::mem::replace(self, Callbacks::new());
        drop(token);
        all_dropped.into_inner().unwrap().recv().expect_err("nothing is ever sent");
    }
}

impl Executor {
    pub fn new() -> Executor {
        extern "C" fn report(message: *const c_char, _: *const std::ffi::c_void, _: usize, _: Object) {
            // SAFETY: OpenCL passes a string.
            panic!("the context reports: {}", unsafe { CStr::from_ptr(message) }.to_string_lossy());
        }
        let cl = Cl::new();
        let context = create!(clCreateContext(null(), 1, &cl.device, Some(report), null_mut())).unwrap();
        let cl = Cl { context, ..cl }.with_queue(0);
        let offered = Offered {
            images: query!(u32, clGetDeviceInfo(cl.device, CL_DEVICE_IMAGE_SUPPORT)) != [0],
            svm: query!(u64, clGetDeviceInfo(cl.device, CL_DEVICE_SVM_CAPABILITIES)) != [0],
        };
        Executor { cl, offered, kernels: Kernels::build(&cl, offered) }
    }

    pub fn run(&self, program: &Program) {
        let mut run = Run {
            executor: self,
            program,
            expected: model::expectations(program),
            queues: program.queues.iter().map(|&queue| self.create_queue(queue)).collect(),
            memories: vec![OnceLock::new(); program.memories.len()],
            pitches: vec![OnceLock::new(); program.memories.len()],
            returned: vec![OnceLock::new(); program.steps.len()],
            host_memories: Mutex::default(),
            event_callbacks: Callbacks::new(),
            destructors: Callbacks::new(),
        };
        std::thread::scope(|scope| {
            let run = &run;
            (1..program.threads).for_each(|thread| drop(scope.spawn(move || run.run_thread(thread))));
            run.run_thread(0);
        });
        run.event_callbacks.wait_for_all();
        run.check_events();
        run.release_the_rest();
        run.destructors.wait_for_all();
        let host_memories = run.host_memories.into_inner().unwrap();
        assert!(host_memories.iter().all(HostMemory::has_intact_margins), "the driver wrote outside the host's memory");
    }

    fn create_queue(&self, queue: Queue) -> Shared {
        let order = if queue.is_in_order { 0 } else { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };
        let profiling = if queue.is_profiled { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        Shared(self.cl.with_queue(order | profiling).queue)
    }
}

impl Run<'_> {
    fn run_thread(&self, thread: usize) {
        for (id, step) in self.program.steps.iter().enumerate().filter(|(_, step)| step.thread == thread) {
            step.after.iter().for_each(|&earlier| _ = self.returned[earlier].wait());
            let event = self.run_step(id, &step.action);
            self.returned[id].set(Shared(event)).unwrap();
        }
    }

    fn event(&self, step: StepId) -> Object {
        self.returned[step].get().expect("the step has returned").0
    }

    /// Gives the event that later steps may name, or null.
    fn run_step(&self, id: StepId, action: &Action) -> Object {
        let succeed = |code| assert_eq!(code, CL_SUCCESS, "step {id} failed");
        match *action {
            Action::Create(memory) => self.create(memory),
            Action::Release(memory) => self.release(memory),
            Action::Overwrite(area) => {
                let bytes = self.program.bytes_written_by(id, area);
                // SAFETY: the schedule lets no other step use these bytes now.
                unsafe { scatter(self.handle(area.memory), self.as_mapped(area), &bytes) };
            }
            Action::Check(area) => self.check(id, area),
            Action::Enqueue(ref enqueue) => {
                let mut event = null_mut();
                let wanted = if enqueue.event == EventUse::NotAskedFor { null_mut() } else { &raw mut event };
                succeed(self.enqueue(self.program.steps[id].thread, enqueue, wanted));
                match enqueue.event {
                    EventUse::NotAskedFor => {}
                    EventUse::ReleasedAtOnce => ok!(clReleaseEvent(event)),
                    EventUse::Kept => return event,
                }
            }
            Action::CreateUserEvent => return create!(clCreateUserEvent(self.executor.cl.context)).unwrap(),
            Action::CompleteUserEvent(event) => ok!(clSetUserEventStatus(self.event(event), CL_COMPLETE)),
            Action::Callback { event, status: awaited, completes } => {
                let relay = completes.map(|relay| Shared(self.event(relay)));
                let data = self.event_callbacks.add(move |status| {
                    assert_eq!(status, awaited, "the callback of step {id} got another status");
                    relay.inspect(|relay| ok!(clSetUserEventStatus(relay.0, CL_COMPLETE)));
                });
                ok!(clSetEventCallback(self.event(event), awaited, Some(Callbacks::on_event), data));
            }
            Action::Wait(event) => succeed(cl!(clWaitForEvents(1, &self.event(event)))),
            Action::Poll(event) => {
                while status(self.event(event)) > CL_COMPLETE {
                    std::thread::sleep(Duration::from_micros(20));
                }
                succeed(status(self.event(event)));
            }
            Action::ExpectComplete(event) => succeed(status(self.event(event))),
            Action::Flush(queue) => succeed(cl!(clFlush(self.queues[queue].0))),
            Action::Finish(queue) => succeed(cl!(clFinish(self.queues[queue].0))),
            Action::ReleaseQueue(queue) => succeed(cl!(clReleaseCommandQueue(self.queues[queue].0))),
        }
        null_mut()
    }

    /// An area of an image's mapping starts at its first pixel, and has the driver's pitches.
    fn as_mapped(&self, area: Area) -> Area {
        let pitches = self.pitches[area.memory].get();
        pitches.map_or(area, |&[row_pitch, slice_pitch]| Area { row_pitch, slice_pitch, ..area })
    }

    fn check(&self, id: StepId, area: Area) {
        // SAFETY: the schedule lets no other step write these bytes now.
        let found = unsafe { gather(self.handle(area.memory), self.as_mapped(area)) };
        let expected = &self.expected[&id];
        if found != *expected {
            let wrong: Vec<_> = (0..found.len()).filter(|&at| found[at] != expected[at]).collect();
            let shown = wrong[0]..found.len().min(wrong[0] + 16);
            panic!(
                "step {id}: {} bytes of {area:?} are wrong, from its byte {} to {}: found {:?}, expected {:?}",
                wrong.len(),
                wrong[0],
                wrong[wrong.len() - 1],
                &found[shown.clone()],
                &expected[shown],
            );
        }
    }

    fn check_events(&self) {
        // By queue and thread, since it is not known in which order two threads' commands were enqueued.
        let mut last_ends = HashMap::new();
        for (id, step) in self.program.steps.iter().enumerate() {
            let Action::Enqueue(Enqueue { queue, event: EventUse::Kept, .. }) = step.action else { continue };
            let event = self.event(id);
            assert_eq!(status(event), CL_COMPLETE, "the event of step {id}");
            let Queue { is_in_order, is_profiled: true } = self.program.queues[queue] else { continue };
            let [queued, submitted, started, ended] = profile(event);
            assert!([1, queued, submitted, started, ended].is_sorted(), "step {id} has the times {:?}", profile(event));
            if let Some(last_end) = last_ends.insert((queue, step.thread), ended).filter(|_| is_in_order) {
                assert!(last_end <= started, "step {id} started at {started}, and the one before ended at {last_end}");
            }
        }
    }

    fn release_the_rest(&self) {
        let events = (0..self.program.steps.len()).map(|step| self.event(step));
        events.filter(|event| !event.is_null()).for_each(|event| ok!(clReleaseEvent(event)));
        for (id, queue) in self.queues.iter().enumerate() {
            if !self.program.steps.iter().any(|step| matches!(step.action, Action::ReleaseQueue(other) if other == id))
            {
                ok!(clReleaseCommandQueue(queue.0));
            }
        }
    }
}
