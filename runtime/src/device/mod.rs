//! An open device, with the settings of its launches.

mod buffers;
mod images;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::engine::{Checker, Engine, Interp, Observed, Watcher};
use crate::queue::run_in_turn;
use crate::{BuildOptions, Command, LaunchReport, Program, Properties, Queue, Result};
use crate::{Target, Tolerance, log, settings};

#[derive(Clone)]
pub struct Device {
    pub(crate) engine: Arc<dyn Engine>,
    pub(crate) target: Target,
    pub(crate) timeout: Option<Duration>,
    max_steps: u64,
    sanitizes: bool,
    /// Whether it offers each kind of [`crate::Sharing`].
    pub(crate) sharing: Arc<[OnceLock<bool>; 3]>,
}

impl Device {
    pub fn interpreter() -> Device {
        Device::new(Interp, Target::default())
    }

    pub(crate) fn new(engine: impl Engine + 'static, target: Target) -> Device {
        log::start();
        let max_steps = settings::max_steps().unwrap_or(vulclan_interp::DEFAULT_MAX_STEPS);
        Device { engine: Arc::new(engine), target, timeout: None, max_steps, sanitizes: true, sharing: Arc::default() }
    }

    pub fn checked(self, tolerance: Tolerance) -> Device {
        self.watched(tolerance, None)
    }

    pub fn watched(self, tolerance: Tolerance, watcher: Option<Arc<dyn Watcher>>) -> Device {
        Device { engine: Arc::new(Checker::new(self.engine, tolerance, watcher)), ..self }
    }

    pub fn without_sanitizer(self) -> Device {
        Device { sanitizes: false, ..self }
    }

    /// The same device, with no workarounds for its driver's faults.
    pub fn without_workarounds(mut self) -> Device {
        self.target.0.workarounds = vulclan_ir::target::Workarounds::none();
        self
    }

    /// How the interpreter stands in for this device.
    pub fn interpreter_options(&self) -> vulclan_interp::Options {
        let subgroup_size = self.subgroup_size();
        let Device { timeout, max_steps, sanitizes, .. } = *self;
        let may_flush_doubles = !self.observed().keeps_denormals.double && !self.target.0.workarounds.flushes_doubles;
        vulclan_interp::Options {
            timeout,
            max_steps,
            subgroup_size,
            sanitize: sanitizes,
            take_notes: false,
            may_flush_doubles,
        }
    }

    pub fn subgroup_size(&self) -> u32 {
        self.properties().subgroup_size(&self.target)
    }

    pub fn with_max_steps(self, max_steps: u64) -> Device {
        Device { max_steps, ..self }
    }

    pub fn with_timeout(self, timeout: Duration) -> Device {
        Device { timeout: Some(timeout), ..self }
    }

    pub fn with_target(self, target: &Target) -> Device {
        Device { target: Target(target.0.clone().restricted_to(&self.engine.target().0)), ..self }
    }

    pub fn name(&self) -> &str {
        &self.properties().name
    }

    pub fn properties(&self) -> &Properties {
        self.engine.properties()
    }

    pub fn observed(&self) -> Observed {
        self.engine.observed()
    }

    /// Whether a timeout or a loss has made it unusable.
    pub fn is_lost(&self) -> bool {
        self.engine.vulkan().is_some_and(|device| device.is_lost())
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn max_work_group_size(&self) -> u64 {
        self.properties().limits.group_size.into()
    }

    pub fn build(&self, source: &str, options: &BuildOptions) -> Result<Program> {
        Program::from_source(source, options, &self.target)
    }

    /// Runs a command on this thread, after all earlier commands that use the same memory.
    pub fn run(&self, command: Command) -> Result<LaunchReport> {
        run_in_turn(&self.engine, command)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Device").field("name", &self.name()).finish_non_exhaustive()
    }
}

impl Queue {
    pub fn new(device: &Device) -> Result<Queue> {
        Queue::on(&device.engine)
    }
}
