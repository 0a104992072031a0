//! A compiled kernel: its parameters, and launching it.

use std::fmt;
use std::time::Duration;

use vulclan_ir::interface::{Argument, ArgumentKind, Input};
use vulclan_ir::launch::{Binding, Launch};
use vulclan_ir::printf;

use crate::engine::{Compiled, Job};
use crate::{Buffer, Comparison, Device, Error, ErrorKind, Program, Result, WorkSize};

/// What a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A pointer to global or constant memory: [`Arg::buffer`] or [`Arg::null`].
    Buffer,
    /// A pointer to local memory: [`Arg::local`].
    Local,
    /// A scalar, a vector or a struct: [`Arg::value`] or [`Arg::bytes`].
    Value,
}

/// One parameter of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The name in the source, or `argN` if the module has none.
    pub name: String,
    /// What it takes.
    pub kind: ParameterKind,
    /// The bytes of a value.
    pub size: usize,
    /// The scalar or vector type of the value, or of what it points to, such as `float4`, if that is known.
    pub element_type: Option<String>,
    /// Whether it points to constant or `const` memory.
    pub is_read_only: bool,
}

impl Parameter {
    fn new(argument: &Argument) -> Parameter {
        Parameter {
            name: argument.name.clone(),
            kind: match argument.kind {
                ArgumentKind::Global | ArgumentKind::Constant => ParameterKind::Buffer,
                ArgumentKind::Local => ParameterKind::Local,
                ArgumentKind::Value | ArgumentKind::Struct => ParameterKind::Value,
            },
            size: argument.size as usize,
            element_type: argument.element_type.clone(),
            is_read_only: argument.kind == ArgumentKind::Constant
                || argument.qualifiers.iter().any(|word| word == "const"),
        }
    }
}

/// One argument of a launch.
#[derive(Clone, Debug)]
pub struct Arg(Given);

#[derive(Clone, Debug)]
enum Given {
    Bytes(Vec<u8>),
    Buffer(Option<Buffer>),
    Local(usize),
}

impl Arg {
    /// A scalar, a vector as an array, or a `#[repr(C)]` struct. A vector of three has the size of four.
    pub fn value<T: bytemuck::NoUninit>(value: T) -> Arg {
        Arg::bytes(bytemuck::bytes_of(&value))
    }

    /// A value as its bytes.
    pub fn bytes(bytes: &[u8]) -> Arg {
        Arg(Given::Bytes(bytes.to_vec()))
    }

    /// A pointer to the start of a buffer.
    pub fn buffer(buffer: &Buffer) -> Arg {
        Arg(Given::Buffer(Some(buffer.clone())))
    }

    /// A null pointer to global or constant memory.
    pub fn null() -> Arg {
        Arg(Given::Buffer(None))
    }

    /// `size` bytes of local memory.
    pub fn local(size: usize) -> Arg {
        Arg(Given::Local(size))
    }
}

/// What a launch found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchReport {
    /// From the start of the launch until its results were ready. It leaves out the interpreter's time in a check.
    pub elapsed: Duration,
    /// How the results compare with the interpreter's, on a checked device.
    pub comparison: Option<Comparison>,
    /// What the kernel printed with `printf`.
    pub printed: String,
    /// Whether it printed more than the 1 MiB buffer holds, so that the rest is lost.
    pub printed_too_much: bool,
}

impl LaunchReport {
    pub(crate) fn after(elapsed: Duration) -> LaunchReport {
        LaunchReport { elapsed, comparison: None, printed: String::new(), printed_too_much: false }
    }
}

/// A kernel that is ready to run on one device.
pub struct Kernel {
    device: Device,
    compiled: Box<dyn Compiled>,
    parameters: Vec<Parameter>,
    variables: Option<Buffer>,
    prints: bool,
}

impl Kernel {
    pub(crate) fn new(program: &Program, name: &str, device: &Device) -> Result<Kernel> {
        let compiled = device.engine.compile(program, name, &device.target)?;
        let parameters = compiled.interface().arguments.iter().map(Parameter::new).collect();
        let variables = compiled.interface().variables.as_ref().map(|initial| program.variables_on(device, initial));
        Ok(Kernel {
            device: device.clone(),
            variables: variables.transpose()?,
            prints: compiled.prints(),
            compiled,
            parameters,
        })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.compiled.interface().name
    }

    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Runs the kernel and waits for it.
    pub fn launch(&self, size: &WorkSize, args: &[Arg]) -> Result<LaunchReport> {
        self.prepare(size, args).and_then(|job| self.run(job)).map_err(|error| error.in_kernel(self.name()))
    }

    fn run(&self, mut job: Job) -> Result<LaunchReport> {
        let printed = self.prints.then(|| self.device.buffer(printf::BUFFER_BYTES as usize)).transpose()?;
        for (input, buffer) in [(Input::Variables, &self.variables), (Input::Printf, &printed)] {
            if let Some(buffer) = buffer {
                job.buffers.push((job.bindings.len(), buffer.clone()));
                job.bindings.push(Binding::Hidden(input, buffer.memory.address()));
            }
        }
        let mut report = self.compiled.launch(&job)?;
        if let Some(buffer) = printed {
            (report.printed, report.printed_too_much) = printf::render(&buffer.to_vec()?);
        }
        Ok(report)
    }

    fn prepare(&self, size: &WorkSize, args: &[Arg]) -> Result<Job> {
        let interface = self.compiled.interface();
        let range = size.resolve(interface, self.device.max_work_group_size())?;
        if args.len() != self.parameters.len() {
            let problem = format!("it takes {} argument(s), not {}", self.parameters.len(), args.len());
            return Err(Error::new(ErrorKind::InvalidArgument, problem));
        }
        let mut job = Job { range, bindings: Vec::new(), buffers: Vec::new(), timeout: self.device.timeout };
        for (index, (parameter, arg)) in self.parameters.iter().zip(args).enumerate() {
            let binding = self.bind(parameter, arg).map_err(|problem| {
                Error::new(ErrorKind::InvalidArgument, format!("argument {index} (`{}`) {problem}", parameter.name))
            })?;
            if let Given::Buffer(Some(buffer)) = &arg.0
                && !job.bindings.contains(&binding)
            {
                job.buffers.push((index, buffer.clone()));
            }
            job.bindings.push(binding);
        }
        let needed = Launch { interface, range, bindings: &job.bindings }.local_layout().1;
        let limit = self.device.engine.limits().local_memory_bytes;
        if needed > limit.into() {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("it needs {needed} bytes of local memory, and the device has {limit}"),
            ));
        }
        Ok(job)
    }

    fn bind(&self, parameter: &Parameter, arg: &Arg) -> std::result::Result<Binding, String> {
        match (parameter.kind, &arg.0) {
            (ParameterKind::Buffer, Given::Buffer(None)) => Ok(Binding::Address(0)),
            (ParameterKind::Buffer, Given::Buffer(Some(buffer))) if buffer.owner == self.device.engine.id() => {
                Ok(Binding::Address(buffer.memory.address()))
            }
            (ParameterKind::Buffer, Given::Buffer(_)) => Err("is a buffer of another device".into()),
            (ParameterKind::Buffer, _) => Err("must be a buffer".into()),
            (ParameterKind::Local, &Given::Local(size @ 1..)) => Ok(Binding::Local(size as u64)),
            (ParameterKind::Local, _) => Err("must be a size of local memory, above 0".into()),
            (ParameterKind::Value, Given::Bytes(bytes)) if bytes.len() == parameter.size => {
                Ok(Binding::Bytes(bytes.clone()))
            }
            (ParameterKind::Value, Given::Bytes(bytes)) => {
                Err(format!("has {} bytes, not {}", parameter.size, bytes.len()))
            }
            (ParameterKind::Value, _) => Err("must be a value".into()),
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.name()).field("device", &self.device).finish_non_exhaustive()
    }
}
