//! Threads that compile pipelines ahead of their launches. They exist only while there is work.
//!
//! Nothing depends on these threads: a stream compiles a pipeline itself if none of them has started on it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use vulclan_process::exit::Busy;
use vulclan_process::signals::without_signals;

use crate::lock;

/// Some drivers recurse deeply when they compile.
pub const STACK_BYTES: usize = 16 << 20;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Compilers(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    threads: usize,
}

impl Compilers {
    pub fn start(&self, job: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.0);
        state.jobs.push_back(Box::new(job));
        if state.threads < std::thread::available_parallelism().map_or(1, usize::from) {
            let shared = self.0.clone();
            let builder = std::thread::Builder::new().name("vulclan compiler".into()).stack_size(STACK_BYTES);
            state.threads += usize::from(without_signals(|| builder.spawn(move || work(&shared))).is_ok());
        }
    }
}

fn work(state: &Mutex<State>) {
    while let Some(_busy) = Busy::enter() {
        let mut locked = lock(state);
        let Some(job) = locked.jobs.pop_front() else {
            locked.threads -= 1;
            return;
        };
        drop(locked);
        job();
    }
}
