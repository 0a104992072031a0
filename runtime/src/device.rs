//! Choosing and opening a device.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use vulclan_runner::{Adapter, DeviceKind, InstanceOptions};

use crate::engine::{Checker, Engine, Interp, OnFinding, Properties, Vulkan};
use crate::{Buffer, BuildOptions, Error, ErrorKind, Program, Result, Target, Tolerance, settings};

const INTERPRETER: &str = "interp";

/// A Vulkan device that the system has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that the driver gives it.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// Whether it is a GPU, and not a CPU or something else.
    pub is_gpu: bool,
    /// Whether `Device::open` takes it when `VULCLAN_DEVICE` is not set.
    pub is_default: bool,
    /// What it lacks, if vulclan cannot use it.
    pub lacks: Option<String>,
}

#[derive(Clone)]
pub struct Device {
    pub(crate) engine: Arc<dyn Engine>,
    pub(crate) target: Target,
    pub(crate) timeout: Option<Duration>,
    max_steps: u64,
    sanitizes: bool,
}

fn adapters(portable: bool) -> Result<Vec<Adapter>> {
    vulclan_runner::adapters(InstanceOptions { validate: settings::validates(), portable }).map_err(Error::runner)
}

/// The least is a usable one of the best kind, or else one whose refusal will say what is missing.
fn preference(adapter: &Adapter) -> (bool, DeviceKind) {
    (adapter.lacks.is_some(), adapter.kind)
}

fn best<'a>(adapters: impl Iterator<Item = &'a Adapter>) -> Option<&'a Adapter> {
    adapters.min_by_key(|adapter| preference(adapter))
}

impl Device {
    pub fn list() -> Result<Vec<DeviceInfo>> {
        let adapters = adapters(false)?;
        let describe = |adapter: &Adapter| DeviceInfo {
            name: adapter.name.clone(),
            driver: adapter.driver.clone(),
            is_gpu: adapter.kind <= DeviceKind::IntegratedGpu,
            is_default: adapter.lacks.is_none()
                && best(adapters.iter()).is_some_and(|best| std::ptr::eq(best, adapter)),
            lacks: adapter.lacks.map(str::to_owned),
        };
        Ok(adapters.iter().map(describe).collect())
    }

    pub fn open() -> Result<Device> {
        Device::select_as(&settings::device(), settings::wants_portable()?)?.masked()
    }

    /// Like [`Device::open`], with the other usable devices after it unless `VULCLAN_DEVICE` is set.
    pub fn open_all() -> Result<Vec<Device>> {
        if !settings::device().is_empty() {
            return Ok(vec![Device::open()?]);
        }
        let mut adapters = adapters(settings::wants_portable()?)?;
        adapters.sort_by_key(preference);
        let opened: Vec<_> = adapters.iter().map(|adapter| Device::on(adapter)?.masked()).collect();
        if opened.iter().any(Result::is_ok) {
            Ok(opened.into_iter().flatten().collect())
        } else {
            opened.into_iter().collect()
        }
    }

    fn masked(self) -> Result<Device> {
        Ok(Device { target: self.target.without(&settings::masked_features())?, ..self })
    }

    fn on(adapter: &Adapter) -> Result<Device> {
        settings::max_steps()?;
        Ok(Device::new(Vulkan::open(adapter.clone(), settings::forces_staging())?))
    }

    pub fn select(selector: &str) -> Result<Device> {
        Device::select_as(selector, false)
    }

    pub fn select_portable(selector: &str) -> Result<Device> {
        Device::select_as(selector, true)
    }

    fn select_as(selector: &str, portable: bool) -> Result<Device> {
        if selector == INTERPRETER {
            settings::max_steps()?;
            let target = if portable { Target::default().portable() } else { Target::default() };
            return Ok(Device { target, ..Device::interpreter() });
        }
        let adapters = adapters(portable)?;
        // lavapipe calls itself llvmpipe.
        let wanted = selector.to_lowercase().replace("lavapipe", "llvmpipe");
        let is_named =
            |adapter: &&Adapter| format!("{} {}", adapter.name, adapter.driver).to_lowercase().contains(&wanted);
        let chosen = match selector.parse::<usize>() {
            // A longer number is a model's.
            Ok(index) if selector.len() <= 2 => adapters.get(index),
            _ => best(adapters.iter().filter(is_named)),
        };
        let Some(adapter) = chosen else {
            let known: String =
                adapters.iter().enumerate().map(|(index, adapter)| format!("{index} ({}), ", adapter.name)).collect();
            return Err(Error::new(
                ErrorKind::Device,
                format!("there is no device `{selector}`; there are {known}and {INTERPRETER}"),
            ));
        };
        Device::on(adapter)
    }

    pub fn interpreter() -> Device {
        Device::new(Interp)
    }

    fn new(engine: impl Engine + 'static) -> Device {
        let max_steps = settings::max_steps().unwrap_or(vulclan_interp::DEFAULT_MAX_STEPS);
        Device { target: engine.target().clone(), engine: Arc::new(engine), timeout: None, max_steps, sanitizes: true }
    }

    pub fn checked(self, tolerance: Tolerance) -> Device {
        self.checked_with(tolerance, OnFinding::Fail)
    }

    pub fn checked_with(self, tolerance: Tolerance, on_finding: OnFinding) -> Device {
        Device { engine: Arc::new(Checker { device: self.engine, tolerance, on_finding }), ..self }
    }

    pub fn without_sanitizer(self) -> Device {
        Device { sanitizes: false, ..self }
    }

    /// The same device, running code that trusts its driver.
    pub fn without_cures(mut self) -> Device {
        let vulclan_ir::Target { features, limits, quirks } = &mut self.target.0;
        (features.implicit_fences, features.lockstep_subgroups) = (false, false);
        (limits.nesting_depth, *quirks) = (None, vulclan_ir::target::Quirks::all(false));
        self
    }

    /// How the interpreter stands in for this device.
    pub fn interpreter_options(&self) -> vulclan_interp::Options {
        let subgroup_size = self.subgroup_size();
        let Device { timeout, max_steps, sanitizes, .. } = *self;
        vulclan_interp::Options { timeout, max_steps, subgroup_size, sanitize: sanitizes, take_notes: false }
    }

    /// Without sub-group arithmetic, each work-item is a sub-group.
    pub fn subgroup_size(&self) -> u32 {
        if self.target.0.features.subgroups { self.properties().limits.subgroup_size.max(1) } else { 1 }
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

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn max_work_group_size(&self) -> u64 {
        self.properties().limits.group_size.into()
    }

    pub fn build(&self, source: &str, options: &BuildOptions) -> Result<Program> {
        Program::from_source(source, options, &self.target)
    }

    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::zeroed(self, size)
    }

    pub fn buffer_from<T: bytemuck::NoUninit>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = Buffer::allocate(self, size_of_val(data))?;
        buffer.write(0, data).map(|()| buffer)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Device").field("name", &self.name()).finish_non_exhaustive()
    }
}
