//! What a launch would be compiled to, without running it.

mod emulation;
mod json;

use vulclan_ir::interface::Input;
use vulclan_runner::Executable;

pub use self::emulation::Emulation;
use crate::{Arg, Candidate, Device, Error, ErrorKind, Job, Kernel, Result, WorkSize};

#[derive(Clone, Debug)]
pub struct Inspection {
    pub kernel: String,
    pub device: String,
    pub driver: String,
    pub work_group_size: [u32; 3],
    /// The local memory of the kernel's own variables and of its arguments.
    pub local_memory_bytes: u64,
    /// The scratch memory of each work-item.
    pub scratch_bytes: u32,
    pub is_scratch_in_buffer: bool,
    /// The facts of this launch that the code counts on, in words.
    pub specialized_on: Vec<String>,
    pub emulated: Vec<Emulation>,
    /// None if the driver gives no statistics. Partial work-groups have executables of their own.
    pub executables: Vec<Executable>,
}

impl Device {
    /// A device whose kernels can be inspected and not launched. It may be RADV's null device.
    pub fn select_for_inspection(selector: &str, is_portable: bool) -> Result<Device> {
        Candidate::select(selector, is_portable)?.open_for_inspection()
    }

    /// RADV's null device, in a process that has [`vulclan_runner::null_device_environment`] for this chip.
    pub fn amd_chip_for_inspection(chip: &str, is_portable: bool) -> Result<Device> {
        let selector = format!("(RADV {chip})");
        let is_listed = |name: &str| name.to_lowercase().contains(&selector.to_lowercase());
        if !Device::list().unwrap_or_default().iter().any(|device| is_listed(&device.name)) {
            let problem = format!(
                "the RADV that was found has no null device for {chip}, so it cannot compile without that GPU; Mesa 22.3 \
                 has one, and VK_DRIVER_FILES can name such a RADV"
            );
            return Err(Error::new(ErrorKind::Device, problem));
        }
        Device::select_for_inspection(&selector, is_portable)
    }
}

impl Kernel {
    /// Compiles what [`Kernel::launch`] would. The driver is asked only on a device that was opened for inspection.
    pub fn inspect(&self, size: &WorkSize, args: &[Arg]) -> Result<Inspection> {
        let job = self.prepare(size, args, &[])?;
        let interface = job.kernel.interface();
        let Some(loaded) = job.kernel.on_vulkan() else {
            return Err(Error::new(ErrorKind::Device, "only a Vulkan device has compiled code to inspect"));
        };
        let properties = self.device.properties();
        Ok(Inspection {
            kernel: self.name().into(),
            device: properties.name.clone(),
            driver: properties.driver.clone(),
            work_group_size: job.range.local,
            local_memory_bytes: job.described().local_layout().1,
            scratch_bytes: interface.scratch_size,
            is_scratch_in_buffer: interface.has_input(Input::Scratch),
            specialized_on: specialized_on(&job),
            emulated: emulation::find(self)?,
            executables: loaded.executables(job.range, &job.bindings).map_err(Error::runner)?,
        })
    }
}

/// The facts of the launch that its variant of the kernel counts on.
fn specialized_on(job: &Job) -> Vec<String> {
    let mut facts = vec!["the work-group's size".to_owned()];
    facts.extend(job.kernel.interface().assumed().descriptions().map(str::to_owned));
    facts
}
