//! Lists devices, chooses among them and opens one. Listing and choosing open none, since that takes time and starts
//! threads.

use vulclan_runner::{Adapter, DeviceKind, InstanceOptions};

use crate::engine::{DryRun, Engine, Interp, Vulkan};
use crate::{Device, Error, ErrorKind, Properties, Result, Target, log, settings};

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

/// A device that can be opened.
pub struct Candidate {
    /// Absent for the interpreter.
    vulkan: Option<Listed>,
    is_portable: bool,
    masked_features: String,
    pub properties: Properties,
    /// The target, without the facts that only a probe can find: whether `fma` is fused, and whether denormal doubles
    /// are kept.
    pub target: Target,
}

struct Listed {
    adapter: Adapter,
    index: usize,
    process: u32,
}

fn adapters(portable: bool) -> Result<Vec<Adapter>> {
    log::start();
    vulclan_runner::adapters(InstanceOptions { validate: settings::validates(), portable }).map_err(Error::runner)
}

/// The sort key for adapters: usable ones come first, and then the best kinds. If none is usable, opening the first
/// gives an error that says what is missing.
fn preference(adapter: &Adapter) -> (bool, DeviceKind) {
    (adapter.lacks.is_some(), adapter.kind)
}

fn best(adapters: &[Adapter], is_wanted: impl Fn(&Adapter) -> bool) -> Option<usize> {
    (0..adapters.len()).filter(|&index| is_wanted(&adapters[index])).min_by_key(|&index| preference(&adapters[index]))
}

fn list() -> Result<Vec<DeviceInfo>> {
    let adapters = adapters(false)?;
    let default = best(&adapters, |adapter| adapter.lacks.is_none());
    let describe = |(index, adapter): (usize, &Adapter)| DeviceInfo {
        name: adapter.name.clone(),
        driver: adapter.driver.clone(),
        is_gpu: adapter.kind <= DeviceKind::IntegratedGpu,
        is_default: default == Some(index),
        lacks: adapter.lacks.map(str::to_owned),
    };
    Ok(adapters.iter().enumerate().map(describe).collect())
}

impl Candidate {
    /// The device that the environment variables choose.
    pub fn chosen() -> Result<Candidate> {
        Candidate::select(&settings::device(), settings::wants_portable()?)?.masked()
    }

    /// The chosen device, followed by the other usable ones unless `VULCLAN_DEVICE` is set.
    pub fn all() -> Result<Vec<Candidate>> {
        if !settings::device().is_empty() {
            return Ok(vec![Candidate::chosen()?]);
        }
        let is_portable = settings::wants_portable()?;
        let mut adapters: Vec<_> = adapters(is_portable)?.into_iter().enumerate().collect();
        adapters.sort_by_key(|(_, adapter)| preference(adapter));
        // If none is usable, the first is kept so that its error says why.
        adapters.truncate(adapters.iter().filter(|(_, adapter)| adapter.lacks.is_none()).count().max(1));
        adapters.into_iter().map(|(index, adapter)| Candidate::of(adapter, index, is_portable)?.masked()).collect()
    }

    pub(crate) fn select(selector: &str, is_portable: bool) -> Result<Candidate> {
        if selector == INTERPRETER {
            settings::max_steps()?;
            return Ok(Candidate {
                vulkan: None,
                is_portable,
                masked_features: String::new(),
                properties: Interp.properties().clone(),
                target: if is_portable { Target::default().portable() } else { Target::default() },
            });
        }
        let mut adapters = adapters(is_portable)?;
        // lavapipe calls itself llvmpipe.
        let wanted = selector.to_lowercase().replace("lavapipe", "llvmpipe");
        let is_named =
            |adapter: &Adapter| format!("{} {}", adapter.name, adapter.driver).to_lowercase().contains(&wanted);
        let chosen = match selector.parse::<usize>() {
            // A longer number is part of a model's name, and not an index.
            Ok(index) if selector.len() <= 2 => Some(index).filter(|&index| index < adapters.len()),
            _ => best(&adapters, is_named),
        };
        let Some(index) = chosen else {
            let known: String =
                adapters.iter().enumerate().map(|(index, adapter)| format!("{index} ({}), ", adapter.name)).collect();
            let problem = format!("there is no device `{selector}`; there are {known}and {INTERPRETER}");
            return Err(Error::new(ErrorKind::Device, problem));
        };
        Candidate::of(adapters.swap_remove(index), index, is_portable)
    }

    fn of(adapter: Adapter, index: usize, is_portable: bool) -> Result<Candidate> {
        settings::max_steps()?;
        adapter.require_usable().map_err(Error::runner)?;
        Ok(Candidate {
            is_portable,
            masked_features: String::new(),
            properties: Properties::of(&adapter),
            target: Target(adapter.target.clone()),
            vulkan: Some(Listed { adapter, index, process: std::process::id() }),
        })
    }

    fn masked(self) -> Result<Candidate> {
        let masked_features = settings::masked_features();
        Ok(Candidate { target: self.target.without(&masked_features)?, masked_features, ..self })
    }

    pub fn open(&self) -> Result<Device> {
        let Some(listed) = &self.vulkan else { return Ok(Device::new(Interp, self.target.clone())) };
        let adapter = if listed.process == std::process::id() { &listed.adapter } else { &self.list_again(listed)? };
        let engine = Vulkan::open(adapter, settings::forces_staging())?;
        let target = engine.target().clone().without(&self.masked_features)?;
        Ok(Device::new(engine, target))
    }

    pub(crate) fn open_for_inspection(&self) -> Result<Device> {
        let Some(listed) = &self.vulkan else { return self.open() };
        let engine = DryRun::open(&listed.adapter)?;
        let target = engine.target().clone();
        Ok(Device::new(engine, target))
    }

    /// A forked child has none of the threads that a driver may have started for its parent's instance.
    fn list_again(&self, listed: &Listed) -> Result<Adapter> {
        let found = adapters(self.is_portable)?.into_iter().nth(listed.index);
        let name = &listed.adapter.name;
        found
            .filter(|adapter| adapter.name == *name)
            .ok_or_else(|| Error::new(ErrorKind::Device, format!("{name} has gone")))
    }
}

impl Device {
    pub fn list() -> Result<Vec<DeviceInfo>> {
        list()
    }

    pub fn open() -> Result<Device> {
        Candidate::chosen()?.open()
    }

    pub fn select(selector: &str) -> Result<Device> {
        Candidate::select(selector, false)?.open()
    }

    pub fn select_portable(selector: &str) -> Result<Device> {
        Candidate::select(selector, true)?.open()
    }
}
