//! A Vulkan device as an engine.

use std::sync::Arc;
use std::time::Duration;

use vulclan_ir::Assumptions;
use vulclan_ir::Module;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_runner::{self as runner, Adapter, CommandOptions, DeviceOptions};

use super::{Engine, Observed, Stream, downcast, probe};
use crate::allocation::Storage;
use crate::command::{Job, Object};
use crate::compiled::Compiled;
use crate::{BuildOptions, Command, Error, ErrorKind, LaunchReport, Place, Program, Properties, Result, Target};

pub struct Vulkan {
    device: Arc<runner::Device>,
    target: Target,
    properties: Properties,
    observed: Observed,
}

struct Loaded(Arc<runner::Kernel>);

impl Vulkan {
    pub fn open(adapter: &Adapter, force_staging: bool) -> Result<Vulkan> {
        let options = DeviceOptions { force_staging, compile: Some(compile_for_runner) };
        let device = runner::Device::open(adapter.clone(), options).map_err(Error::runner)?;
        let mut target = Target(adapter.target.clone());
        let observed = probe::run(&device, &target)?;
        target.0.capabilities.fused_fma = observed.fused_fma;
        target.0.workarounds.flushes_doubles = target.0.capabilities.fp64 && !observed.keeps_denormals.double;
        let target = Target(target.0.settled());
        Ok(Vulkan { device, target, properties: Properties::of(adapter), observed })
    }

    fn check_descriptors(&self, interface: &KernelInterface) -> Result<()> {
        let limits = &self.properties.limits;
        for (is_written, limit) in [(false, limits.read_images), (true, limits.written_images)] {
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

fn compile_for_runner(module: Module, target: &vulclan_ir::Target) -> runner::Result<(Vec<u32>, KernelInterface)> {
    let compiled = Program::from_ir(module, &BuildOptions::new())
        .and_then(|program| program.compile(&program.kernel_names(), &Target(target.clone())));
    let mut compiled = compiled.map_err(|error| runner::Error::Unavailable(error.to_string()))?;
    Ok((compiled.words, compiled.kernels.remove(0)))
}

fn place(place: Place) -> runner::Place {
    let located = place.locate().map(|(allocation, rect)| (&allocation.storage, rect));
    match (located, &place) {
        (Some((Storage::Buffer(buffer), rect)), _) => runner::Place::Buffer(buffer.clone(), rect),
        (Some((Storage::Texture(image), _)), Place::Image(_, region)) => runner::Place::Image(image.clone(), *region),
        (None, Place::Host(memory, rect)) => runner::Place::Host(memory.clone(), *rect),
        _ => unreachable!("an engine is only given its own memory"),
    }
}

fn launch(job: Job) -> runner::Launch {
    let object = |(binding, object): (Option<usize>, Object)| match place(object.reach()) {
        runner::Place::Buffer(buffer, rect) => (binding, runner::Object::Buffer(buffer, rect.extent())),
        runner::Place::Image(image, _) => (binding, runner::Object::Image(image)),
        runner::Place::Host(..) => unreachable!("a kernel reaches no memory of the host's"),
    };
    runner::Launch {
        kernel: downcast::<Loaded>(&*job.kernel).0.clone(),
        range: job.range,
        bindings: job.bindings,
        objects: job.objects.into_iter().map(object).collect(),
        timeout: job.timeout,
    }
}

fn translate(command: Command) -> runner::Command {
    match command {
        Command::Marker | Command::HostAccess(..) => runner::Command::Marker,
        Command::Launch(job) => runner::Command::Launch(launch(job)),
        Command::Copy { from, to } => runner::Command::Copy { from: place(from), to: place(to) },
        Command::Fill { pattern, to } => runner::Command::Fill { pattern, to: place(to) },
    }
}

fn report(outcome: runner::Outcome) -> Result<LaunchReport> {
    outcome.map(LaunchReport::of).map_err(Error::runner)
}

impl Engine for Vulkan {
    fn id(&self) -> usize {
        Arc::as_ptr(&self.device).addr()
    }

    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn observed(&self) -> Observed {
        self.observed
    }

    fn target(&self) -> &Target {
        &self.target
    }

    fn vulkan(&self) -> Option<&Arc<runner::Device>> {
        Some(&self.device)
    }

    fn allocate(&self, size: usize, alignment: usize) -> Result<Storage> {
        runner::Buffer::aligned(&self.device, size, alignment).map(Storage::Buffer).map_err(Error::runner)
    }

    fn texture(&self, layout: ImageLayout) -> Result<Option<Storage>> {
        let image = runner::Image::new(&self.device, layout).map_err(Error::runner)?;
        report(self.device.run(runner::Command::Clear(image.clone()), CommandOptions::default()))?;
        Ok(Some(Storage::Texture(image)))
    }

    fn compile(
        &self,
        program: &Program,
        kernel: &str,
        target: &Target,
        assumptions: Assumptions,
    ) -> Result<Arc<dyn Compiled>> {
        let mut module = program.compile_one(kernel, target, assumptions)?;
        self.check_descriptors(&module.kernels[0])?;
        let store = program.pipeline_store(&module.words);
        let loaded = runner::Kernel::new(&self.device, &module.words, module.kernels.remove(0), store);
        Ok(Arc::new(Loaded(Arc::new(loaded.map_err(Error::runner)?))))
    }

    fn prepare(&self, job: &Job) {
        downcast::<Loaded>(&*job.kernel).0.prepare(&self.device, job.range, &job.bindings);
    }

    fn stream(self: Arc<Self>) -> Box<dyn Stream> {
        Box::new(runner::Stream::new(&self.device))
    }

    fn run(&self, command: Command, options: CommandOptions) -> Result<LaunchReport> {
        report(self.device.run(translate(command), options))
    }
}

impl Stream for runner::Stream {
    fn push(&mut self, command: Command, options: CommandOptions) {
        self.push(translate(command), options);
    }

    fn backlog(&self) -> usize {
        self.backlog()
    }

    fn advance(&mut self, patience: Duration) {
        self.advance(patience);
    }

    fn pop(&mut self) -> Option<Result<LaunchReport>> {
        self.pop().map(report)
    }
}

impl Compiled for Loaded {
    fn interface(&self) -> &KernelInterface {
        self.0.interface()
    }

    fn prints(&self) -> bool {
        self.interface().has_input(Input::Printf)
    }

    fn on_vulkan(&self) -> Option<&runner::Kernel> {
        Some(&self.0)
    }
}
