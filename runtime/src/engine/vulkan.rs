//! A Vulkan device as an engine.

use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::image::{ImageLayout, Region};
use vulclan_ir::interface::{Descriptor, Input, KernelInterface};
use vulclan_ir::launch::Binding;
use vulclan_runner::{self as runner, Adapter, BatchOptions, CopyRange, DeviceOptions, Pixels};

use super::{Compiled, Engine, Job, Memory, Object, Properties, Texture, own, probe};
use crate::image::Storage;
use crate::{Error, ErrorKind, LaunchReport, Program, Result, ShaderModule, Target};

pub struct Vulkan {
    device: Arc<runner::Device>,
    target: Target,
    properties: Properties,
}

impl Vulkan {
    pub fn open(adapter: Adapter, force_staging: bool) -> Result<Vulkan> {
        let mut target = Target(adapter.target.clone());
        let device = runner::Device::open(adapter.clone(), DeviceOptions { force_staging }).map_err(Error::runner)?;
        let found = probe::run(&device, &target)?;
        target.0.features.fused_fma = found.fused_fma;
        let properties = Properties {
            name: adapter.name,
            driver: adapter.driver,
            kind: adapter.kind,
            vendor_id: adapter.vendor_id,
            limits: adapter.limits,
            image_formats: adapter.image_formats,
            keeps_denormals: found.keeps_denormals,
            timer_resolution: Duration::from_nanos(
                adapter.clock.map_or(1, |clock| clock.nanoseconds_per_tick.ceil() as u64),
            ),
            shares_addresses: found.shares_addresses && !target.0.is_portable(),
        };
        Ok(Vulkan { device, target, properties })
    }

    fn check_descriptors(&self, interface: &KernelInterface) -> Result<()> {
        for (is_written, limit) in [false, true].into_iter().zip(self.properties.limits.image_arguments) {
            let images =
                interface.descriptors.iter().filter_map(|used| interface.arguments[used.argument as usize].image);
            if images.filter(|image| image.is_written == is_written).count() > limit as usize {
                let verb = if is_written { "writes" } else { "reads" };
                let problem = format!("it {verb} more images than the device's limit of {limit}");
                return Err(Error::new(ErrorKind::Limit, problem).in_kernel(&interface.name));
            }
        }
        Ok(())
    }
}

/// Loads a module's only kernel.
pub fn load(device: &Arc<runner::Device>, mut module: ShaderModule) -> Result<runner::Kernel> {
    runner::Kernel::new(device, &module.words, module.kernels.remove(0)).map_err(Error::runner)
}

fn pixels<'j>(job: &'j Job, descriptor: &Descriptor) -> Pixels<'j> {
    let argument = descriptor.argument as usize;
    let object = job.objects.iter().find(|(binding, _)| *binding == Some(argument)).map(|(_, object)| object);
    match (object, &job.bindings[argument]) {
        (Some(Object::Texture(_, crate::Image { storage: Storage::Texture(texture), .. })), _) => {
            Pixels::Image(own(&**texture))
        }
        (Some(Object::Buffer(buffer)), &Binding::Image(address, layout)) => {
            Pixels::Buffer(own(&*buffer.memory), address - buffer.address(), layout)
        }
        _ => unreachable!("an image argument is bound to an image"),
    }
}

fn launch_of<'j>(job: &'j Job) -> runner::Launch<'j> {
    let kernel: &runner::Kernel = own(&*job.kernel);
    let pixels = kernel.interface().descriptors.iter().map(|descriptor| pixels(job, descriptor)).collect();
    let buffer = |(_, object): &'j (_, Object)| match object {
        Object::Buffer(buffer) => Some(own(&*buffer.memory)),
        Object::Texture(..) => None,
    };
    let buffers = job.objects.iter().filter(|_| kernel.interface().buffers.is_some()).filter_map(buffer).collect();
    runner::Launch { kernel, range: job.range, bindings: &job.bindings, pixels, buffers }
}

impl Engine for Vulkan {
    fn id(&self) -> usize {
        Arc::as_ptr(&self.device).addr()
    }

    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn target(&self) -> &Target {
        &self.target
    }

    fn allocate(&self, size: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(runner::Buffer::new(&self.device, size as u64).map_err(Error::runner)?))
    }

    fn texture(&self, layout: ImageLayout) -> Result<Option<Arc<dyn Texture>>> {
        Ok(Some(Arc::new(runner::Image::new(&self.device, layout).map_err(Error::runner)?)))
    }

    fn compile(
        &self,
        program: &Program,
        kernel: &str,
        target: &Target,
        buffer_align: u32,
    ) -> Result<Arc<dyn Compiled>> {
        let module = program.compile_one(kernel, target, buffer_align)?;
        self.check_descriptors(&module.kernels[0])?;
        Ok(Arc::new(load(&self.device, module)?))
    }

    fn run(&self, jobs: &[Job], profile: bool) -> Vec<Result<LaunchReport>> {
        let launches: Vec<_> = jobs.iter().map(launch_of).collect();
        let timeout = jobs.iter().try_fold(Duration::ZERO, |total, job| Some(total.saturating_add(job.timeout?)));
        let times = self.device.run(&launches, BatchOptions { timeout, profile });
        times.into_iter().map(|time| time.map(LaunchReport::of).map_err(Error::runner)).collect()
    }
}

impl Memory for runner::Buffer {
    fn address(&self) -> u64 {
        self.address()
    }

    fn size(&self) -> usize {
        self.size() as usize
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.host_pointer()
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.read(offset as u64, bytes).map_err(Error::runner)
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.write(offset as u64, bytes).map_err(Error::runner)
    }

    fn copy_to(&self, target: &dyn Memory, ranges: &[CopyRange]) -> Result<()> {
        self.copy_to(own(target), ranges).map_err(Error::runner)
    }
}

impl Texture for runner::Image {
    fn copy_to(&self, region: Region, packed: &dyn Memory) -> Result<()> {
        self.copy_to(region, own(packed)).map_err(Error::runner)
    }

    fn copy_from(&self, region: Region, packed: &dyn Memory) -> Result<()> {
        self.copy_from(region, own(packed)).map_err(Error::runner)
    }
}

impl Compiled for runner::Kernel {
    fn interface(&self) -> &KernelInterface {
        self.interface()
    }

    fn prints(&self) -> bool {
        self.interface().has_input(Input::Printf)
    }
}
