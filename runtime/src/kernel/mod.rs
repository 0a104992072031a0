//! A compiled kernel, and launching it.

mod variables;

use std::fmt;
use std::sync::Arc;

use vulclan_interp::LineCounts;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::{Assumptions, printf};

use crate::command::Job;
use crate::engine::{Engine, count_lines};
use crate::variants::Variants;
use crate::{Arg, Buffer, Command, Device, Error, ErrorKind, LaunchReport, Parameter, Program, Result, WorkSize};

pub struct Kernel {
    pub(crate) device: Device,
    pub(crate) program: Program,
    variants: Variants,
    parameters: Vec<Parameter>,
    variables: Option<Buffer>,
    /// How the interpreter stands in for its device.
    pub interpreter: vulclan_interp::Options,
}

impl Program {
    pub fn kernel(&self, name: &str, device: &Device) -> Result<Kernel> {
        self.kernel_assuming(name, device, Assumptions::USUAL)
    }

    /// A kernel whose first variant is compiled under these assumptions.
    pub fn kernel_assuming(&self, name: &str, device: &Device, assumptions: Assumptions) -> Result<Kernel> {
        Kernel::new(self, name, device, assumptions)
    }
}

impl Kernel {
    fn new(program: &Program, name: &str, device: &Device, assumptions: Assumptions) -> Result<Kernel> {
        let kernel = Kernel::without_variables(program, name, device, assumptions)?;
        let variables = kernel.interface().variables.as_ref().map(|initial| program.variables_on(device, initial));
        Ok(Kernel { variables: variables.transpose()?, ..kernel })
    }

    /// A constructor's kernel. It runs on a block of variables that the program has not stored yet.
    fn on_variables(program: &Program, name: &str, device: &Device, block: &Buffer) -> Result<Kernel> {
        let kernel = Kernel::without_variables(program, name, device, Assumptions::USUAL)?;
        Ok(Kernel { variables: Some(block.clone()), ..kernel })
    }

    fn without_variables(program: &Program, name: &str, device: &Device, assumptions: Assumptions) -> Result<Kernel> {
        let compiled = device.engine.compile(program, name, &device.target, assumptions)?;
        let parameters = compiled.interface().arguments.iter().map(Parameter::new).collect();
        let mut interpreter = device.interpreter_options();
        interpreter.may_flush_doubles |= program.is_shader() || !program.options_of(name)?.keeps_denormals();
        Ok(Kernel {
            interpreter,
            device: device.clone(),
            program: program.clone(),
            variables: None,
            variants: Variants::new(compiled),
            parameters,
        })
    }

    pub fn name(&self) -> &str {
        &self.interface().name
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub fn launch(&self, size: &WorkSize, args: &[Arg]) -> Result<LaunchReport> {
        self.device.run(Command::Launch(self.prepare(size, args, &[])?))
    }

    /// What each line of the source costs in a launch, with sub-groups of this size unless the kernel requires another.
    /// The kernel must have been compiled for the interpreter.
    pub fn count_lines(&self, size: &WorkSize, args: &[Arg], subgroup_size: u32) -> Result<LineCounts> {
        let mut job = self.prepare(size, args, &[])?;
        if self.prints() {
            job.add_hidden(Input::Printf, &self.device.buffer(printf::BUFFER_BYTES as usize)?);
        }
        count_lines(&job, subgroup_size).map_err(|error| error.in_kernel(self.name()))
    }

    /// The block of its program's variables, if it uses any.
    pub fn variables(&self) -> Option<&Buffer> {
        self.variables.as_ref()
    }

    pub fn interface(&self) -> &KernelInterface {
        self.variants.usual.interface()
    }

    pub fn prints(&self) -> bool {
        self.variants.usual.prints()
    }

    /// Whether its launches can go on a queue of this engine.
    pub(crate) fn is_for(&self, engine: &Arc<dyn Engine>) -> bool {
        Arc::ptr_eq(&self.device.engine, engine)
    }

    /// `reachable` are the buffers that the kernel may find pointers to, besides its arguments.
    pub fn prepare(&self, size: &WorkSize, args: &[Arg], reachable: &[Buffer]) -> Result<Job> {
        let mut job = self.job(size, args).map_err(|error| error.in_kernel(self.name()))?;
        job.reach(reachable);
        self.variables.iter().for_each(|variables| job.add_hidden(Input::Variables, variables));
        Ok(job)
    }

    fn job(&self, size: &WorkSize, args: &[Arg]) -> Result<Job> {
        let interface = self.interface();
        let limits = self.device.properties().limits;
        let range = size.resolve(interface, &self.device)?;
        if self.device.target.0.is_portable()
            && (0..3).any(|dim| range.offset[dim] + range.global[dim] > u32::MAX.into())
        {
            return Err(Error::new(ErrorKind::Limit, "its global IDs reach 2^32, past the portable profile's limit"));
        }
        if args.len() != self.parameters.len() {
            let problem = format!("it takes {} argument(s), not {}", self.parameters.len(), args.len());
            return Err(Error::new(ErrorKind::InvalidArgument, problem));
        }
        let mut job = Job {
            kernel: self.variants.usual.clone(),
            range,
            bindings: Vec::new(),
            objects: Vec::new(),
            timeout: self.device.timeout,
            interpreter: self.interpreter,
            number: 0,
            restrictions: Vec::new(),
        };
        for (index, (parameter, arg)) in self.parameters.iter().zip(args).enumerate() {
            let first_of_same_image = args[..index].iter().position(|other| other.is_same_image(arg)).unwrap_or(index);
            let (binding, object) = arg.bind(parameter, first_of_same_image, &self.device).map_err(|problem| {
                Error::new(ErrorKind::InvalidArgument, format!("argument {index} (`{}`) {problem}", parameter.name))
            })?;
            job.objects.extend(object.into_iter().chain(arg.other_objects()).map(|object| (Some(index), object)));
            job.bindings.push(binding);
        }
        let sizes = self.parameters.iter().zip(args).enumerate();
        job.bindings.extend(sizes.filter_map(|(index, (parameter, arg))| arg.size_input(parameter, index)));
        if job.described().images_2d().skip(u64::BITS as usize).any(ImageLayout::is_in_buffer) {
            return Err(Error::new(ErrorKind::Limit, "only its first 64 2D images may lie in buffers"));
        }
        let compile =
            |assumptions| self.device.engine.compile(&self.program, self.name(), &self.device.target, assumptions);
        job.kernel = self.variants.choose(&job, compile)?;
        // Code that observes the work-group may be dead under the usual assumptions but live in this variant. The
        // group's shape must then be chosen again.
        if interface.ignores_groups() && !job.kernel.interface().ignores_groups() {
            job.range = size.resolve(job.kernel.interface(), &self.device)?;
        }
        let needed = job.described().local_layout().1;
        if needed > limits.local_memory_bytes.into() {
            let limit = limits.local_memory_bytes;
            let problem = format!("it needs {needed} bytes of local memory, and the device has {limit}");
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        Ok(job)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.name()).field("device", &self.device).finish_non_exhaustive()
    }
}
