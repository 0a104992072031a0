//! A compiled kernel, and launching it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch};
use vulclan_ir::printf;

use crate::engine::{Compiled, Job, Object};
use crate::{Arg, Buffer, Comparison, Device, Error, ErrorKind, Parameter, Program, Result, WorkSize};

/// What a launch found.
#[derive(Clone, Debug)]
pub struct LaunchReport {
    pub elapsed: Duration,
    pub comparison: Option<Comparison>,
    pub printed: String,
    pub printed_too_much: bool,
    pub started: Instant,
}

impl LaunchReport {
    pub(crate) fn of(time: Range<Instant>) -> LaunchReport {
        let (started, elapsed) = (time.start, time.end - time.start);
        LaunchReport { started, elapsed, comparison: None, printed: String::new(), printed_too_much: false }
    }
}

/// Every whole buffer is aligned to this, which lets neighbouring accesses join.
pub const BUFFER_ALIGN: u32 = 16;

pub struct Kernel {
    device: Device,
    program: Program,
    compiled: Arc<dyn Compiled>,
    /// For a launch with a pointer into the middle of a buffer.
    unaligned: OnceLock<Result<Arc<dyn Compiled>>>,
    parameters: Vec<Parameter>,
    variables: Option<Buffer>,
    prints: bool,
}

/// A launch that has been checked against its kernel and its device, and can run later.
pub struct PreparedLaunch {
    job: Job,
    prints: bool,
}

impl Kernel {
    pub(crate) fn new(program: &Program, name: &str, device: &Device) -> Result<Kernel> {
        let compiled = device.engine.compile(program, name, &device.target, BUFFER_ALIGN)?;
        let parameters = compiled.interface().arguments.iter().map(Parameter::new).collect();
        let variables = compiled.interface().variables.as_ref().map(|initial| program.variables_on(device, initial));
        Ok(Kernel {
            device: device.clone(),
            program: program.clone(),
            unaligned: OnceLock::new(),
            variables: variables.transpose()?,
            prints: compiled.prints(),
            compiled,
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
        self.device.run(vec![self.prepare(size, args, &[])?], false).remove(0)
    }

    pub fn interface(&self) -> &KernelInterface {
        self.compiled.interface()
    }

    pub fn prints(&self) -> bool {
        self.prints
    }

    /// `reachable` are the buffers that the kernel may find pointers to, besides its arguments.
    pub fn prepare(&self, size: &WorkSize, args: &[Arg], reachable: &[Buffer]) -> Result<PreparedLaunch> {
        let mut job = self.job(size, args).map_err(|error| error.in_kernel(self.name()))?;
        job.objects.extend(reachable.iter().map(|buffer| (None, Object::Buffer(buffer.whole()))));
        self.variables.iter().for_each(|variables| job.add_hidden(Input::Variables, variables));
        Ok(PreparedLaunch { job, prints: self.prints })
    }

    fn job(&self, size: &WorkSize, args: &[Arg]) -> Result<Job> {
        let (interface, limits) = (self.interface(), self.device.properties().limits);
        let range = size.resolve(interface, self.device.max_work_group_size())?;
        if self.device.target.0.is_portable()
            && (0..3).any(|dim| range.offset[dim] + range.global[dim] > u32::MAX.into())
        {
            return Err(Error::new(ErrorKind::Limit, "its global IDs reach 2^32, past the portable profile's limit"));
        }
        if args.len() != self.parameters.len() {
            let problem = format!("it takes {} argument(s), not {}", self.parameters.len(), args.len());
            return Err(Error::new(ErrorKind::InvalidArgument, problem));
        }
        let (bindings, objects) = Default::default();
        let (timeout, interpreter) = (self.device.timeout, self.device.interpreter_options());
        let mut job = Job { kernel: self.compiled.clone(), range, bindings, objects, timeout, interpreter };
        for (index, (parameter, arg)) in self.parameters.iter().zip(args).enumerate() {
            let (binding, object) = arg.bind(parameter, index, &self.device).map_err(|problem| {
                Error::new(ErrorKind::InvalidArgument, format!("argument {index} (`{}`) {problem}", parameter.name))
            })?;
            job.objects.extend(object.map(|object| (Some(index), object)));
            job.bindings.push(binding);
        }
        let sizes = self.parameters.iter().zip(args).enumerate();
        job.bindings.extend(sizes.filter_map(|(index, (parameter, arg))| arg.size_input(parameter, index)));
        let is_unaligned =
            |binding: &Binding| matches!(binding, Binding::Address(at) if at % u64::from(BUFFER_ALIGN) != 0);
        if job.bindings.iter().any(is_unaligned) {
            let compile = || self.device.engine.compile(&self.program, self.name(), &self.device.target, 1);
            job.kernel = self.unaligned.get_or_init(compile).clone()?;
        }
        let needed = Launch { interface, range, bindings: &job.bindings }.local_layout().1;
        if needed > limits.local_memory_bytes.into() {
            let limit = limits.local_memory_bytes;
            let problem = format!("it needs {needed} bytes of local memory, and the device has {limit}");
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        Ok(job)
    }
}

impl Job {
    fn add_hidden(&mut self, input: Input, buffer: &Buffer) {
        self.objects.push((Some(self.bindings.len()), Object::Buffer(buffer.clone())));
        self.bindings.push(Binding::Hidden(input, buffer.address()));
    }
}

impl Device {
    /// Runs launches of this device's kernels in order, with few submits. `profile` asks for the device's own times.
    pub fn run(&self, launches: Vec<PreparedLaunch>, profile: bool) -> Vec<Result<LaunchReport>> {
        let (count, mut jobs, mut printed) = (launches.len(), Vec::new(), Vec::new());
        for PreparedLaunch { mut job, prints } in launches {
            match prints.then(|| self.buffer(printf::BUFFER_BYTES as usize)).transpose() {
                Ok(buffer) => printed.push_mut(buffer).iter().for_each(|buffer| job.add_hidden(Input::Printf, buffer)),
                Err(error) => return vec![Err(error); count],
            }
            jobs.push(job);
        }
        let with_output = |mut report: LaunchReport, printed: Option<Buffer>| {
            if let Some(buffer) = printed {
                (report.printed, report.printed_too_much) = printf::render(&buffer.to_vec()?);
            }
            Ok(report)
        };
        let reports = self.engine.run(&jobs, profile).into_iter().zip(printed).zip(&jobs);
        let finish = |((report, printed), job): ((Result<_>, _), &Job)| {
            let report = report.and_then(|report| with_output(report, printed));
            report.map_err(|error| error.in_kernel(&job.kernel.interface().name))
        };
        reports.map(finish).collect()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.name()).field("device", &self.device).finish_non_exhaustive()
    }
}
