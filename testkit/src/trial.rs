//! One launch with all its data on the host, so that it can be run, replayed, changed and saved.

use std::path::Path;

use anyhow::Result;
use vulclan_interp::Buffer;
use vulclan_ir::interface::{ImageParameter, Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch};
use vulclan_ir::{
    Assumptions, Builder, Function, Module, Op, SecondaryMap, Signature, Space, Terminator, Type, Value, printf,
};
use vulclan_runtime::{
    Arg, BuildOptions, Device, Kernel, LaunchReport, Program, Sampler, Snapshot, WorkSize, ir_text, test_section,
};

use crate::files::write_files;
use crate::memory::Memory;
use crate::notation::Shape;
use crate::replay::Replay;

/// The alignment of a replay's buffers, and the least room between them.
pub const SPACING: u64 = 256;
/// The options that still matter once a kernel is IR.
const LATE_OPTIONS: [&str; 2] = ["-cl-opt-disable", "-cl-fp32-correctly-rounded-divide-sqrt"];

#[derive(Clone)]
pub enum Given {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    /// A pointer this many bytes into an earlier argument's buffer.
    Within {
        argument: usize,
        offset: usize,
    },
    Null,
    Local(usize),
    Image(Shape, Vec<u8>),
    Sampler(Sampler),
}

impl Given {
    pub fn words(words: &[u64]) -> Given {
        Given::Buffer(bytemuck::cast_slice(words).to_vec())
    }

    pub fn int(value: u32) -> Given {
        Given::Value(value.to_le_bytes().into())
    }

    /// `earlier` is the memory of the arguments before it.
    fn create(&self, device: &Device, earlier: &[Option<Memory>]) -> vulclan_runtime::Result<(Arg, Option<Memory>)> {
        let memory = match self {
            &Given::Within { argument, offset } => {
                let Some(Memory::Buffer(buffer)) = &earlier[argument] else {
                    unreachable!("only a buffer is pointed into")
                };
                return Ok((Arg::pointer(&buffer.part(offset, buffer.size() - offset)?), None));
            }
            Given::Value(bytes) => return Ok((Arg::bytes(bytes), None)),
            Given::Null => return Ok((Arg::null(), None)),
            &Given::Local(size) => return Ok((Arg::local(size), None)),
            &Given::Sampler(sampler) => return Ok((Arg::sampler(sampler), None)),
            Given::Buffer(bytes) => Memory::Buffer(device.buffer_from(bytes)?),
            Given::Image(shape, pixels) => Memory::Image(shape.create(device, Some(pixels))?),
        };
        Ok((memory.arg(), Some(memory)))
    }

    fn ty(&self) -> Type {
        match self {
            Given::Value(bytes) => Type::int(bytes.len() as u32 * 8),
            Given::Buffer(_) | Given::Within { .. } | Given::Null => Type::pointer(Space::Global),
            Given::Local(_) => Type::pointer(Space::Local),
            Given::Image(..) => Type::IMAGE,
            Given::Sampler(_) => Type::SAMPLER,
        }
    }
}

#[derive(Clone)]
pub struct Trial {
    pub program: Program,
    pub kernel: String,
    pub size: WorkSize,
    pub arguments: Vec<Given>,
    /// What the kernel is first compiled for. The launch may break it.
    pub assumptions: Assumptions,
}

impl Trial {
    /// A kernel that `build` writes, with a parameter for each argument. It runs `groups` groups of `local` work-items.
    pub fn generate([groups, local]: [u64; 2], arguments: Vec<Given>, build: impl FnOnce(&Builder, &[Value])) -> Trial {
        let signature = Signature { params: arguments.iter().map(Given::ty).collect(), results: Vec::new() };
        let mut func = Function::new("k", signature);
        let params = func.params().to_vec();
        let b = Builder::at_end(&mut func, Function::ENTRY);
        build(&b, &params);
        b.terminate(Terminator::ret(&[]));

        let mut interface = KernelInterface { name: "k".into(), ..KernelInterface::default() };
        for (index, (given, &param)) in arguments.iter().zip(&params).enumerate() {
            let is_given_to = |op: Op| func.instructions().any(|inst| inst.op == op && inst.args[0] == param);
            match given {
                Given::Image(shape, _) => {
                    let is_written = is_given_to(Op::ImageWrite);
                    let is_read_write = is_written && is_given_to(Op::ImageRead);
                    let image = ImageParameter { kind: shape.kind, is_written, is_read_write };
                    interface.push_image(format!("arg{index}"), image);
                }
                _ => _ = interface.push_parameter(format!("arg{index}"), given.ty()),
            }
        }
        let mut module = Module::default();
        module.kernel = Some(vulclan_ir::Kernel { function: module.functions.push(func), interface });
        let program = Program::from_ir(module, &BuildOptions::new()).expect("generated IR is valid");
        Trial {
            program,
            kernel: "k".into(),
            size: WorkSize::new(&[groups * local]).local(&[local]),
            arguments,
            assumptions: Assumptions::USUAL,
        }
    }

    fn options(&self) -> Vec<&'static str> {
        LATE_OPTIONS.into_iter().filter(|option| self.program.was_built_with(&self.kernel, option)).collect()
    }

    /// The same launch of another kernel.
    pub fn with_module(&self, module: Module) -> Result<Trial> {
        let options = self.options().into_iter().fold(BuildOptions::new(), BuildOptions::option);
        Ok(Trial { program: Program::from_ir(module, &options)?, ..self.clone() })
    }

    pub fn create_arguments(&self, device: &Device) -> vulclan_runtime::Result<(Vec<Arg>, Vec<Option<Memory>>)> {
        let mut args = Vec::new();
        let mut memory = Vec::new();
        for given in &self.arguments {
            let (arg, own) = given.create(device, &memory)?;
            args.push(arg);
            memory.push(own);
        }
        Ok((args, memory))
    }

    /// Also gives each argument's memory.
    pub fn launch(
        &self,
        kernel: &Kernel,
        device: &Device,
    ) -> vulclan_runtime::Result<(LaunchReport, Vec<Option<Memory>>)> {
        let (args, memory) = self.create_arguments(device)?;
        Ok((kernel.launch(&self.size, &args)?, memory))
    }

    pub fn run(&self, device: &Device) -> vulclan_runtime::Result<(LaunchReport, Vec<Option<Memory>>)> {
        self.launch(&self.program.kernel_assuming(&self.kernel, device, self.assumptions)?, device)
    }

    /// The launch as `device` would get it, with its buffers laid out from a low address.
    pub fn replay(&self, device: &Device) -> Result<Replay> {
        // This refuses arguments that do not fit their parameters, which the interpreter takes on trust.
        let interpreter = Device::interpreter();
        let (args, _) = self.create_arguments(&interpreter)?;
        let kernel = self.program.kernel(&self.kernel, &interpreter)?;
        kernel.prepare(&self.size, &args, &[])?;

        let mut buffers = Vec::<Buffer>::new();
        let mut place = |align: u64, bytes: &dyn Fn(u64) -> Vec<u8>| {
            let end = buffers.last().map_or(0, |last| last.address + last.bytes.len() as u64);
            let address = (end + SPACING).next_multiple_of(align.max(SPACING));
            buffers.push_mut(Buffer { address, bytes: bytes(address) }).address
        };
        let mut bindings = Vec::new();
        for given in &self.arguments {
            bindings.push(match given {
                Given::Value(bytes) => Binding::Bytes(bytes.clone()),
                Given::Null => Binding::Address(0),
                &Given::Within { argument, offset } => match bindings[argument] {
                    Binding::Address(start) => Binding::Address(start + offset as u64),
                    _ => unreachable!("only a buffer is pointed into"),
                },
                &Given::Local(size) => Binding::Local(size as u64),
                Given::Sampler(sampler) => Binding::Bytes(u64::from(sampler.bits()).to_le_bytes().into()),
                Given::Buffer(bytes) => Binding::Address(place(1, &|_| bytes.clone())),
                Given::Image(shape, pixels) => Binding::Image(
                    place(1, &|_| pixels.clone()),
                    device.image_layout(shape.kind, &shape.size, shape.format)?,
                ),
            });
        }
        for (index, (parameter, given)) in kernel.parameters().iter().zip(&self.arguments).enumerate() {
            if let Given::Buffer(bytes) = given {
                bindings.extend(parameter.size_input(index, bytes.len()));
            }
        }
        if let Some(initial) = &kernel.interface().variables {
            bindings
                .push(Binding::Hidden(Input::Variables, place(initial.align, &|address| initial.bytes_at(address))));
        }
        if kernel.prints() {
            bindings.push(Binding::Hidden(Input::Printf, place(1, &|_| vec![0; printf::BUFFER_BYTES as usize])));
        }
        let range = vulclan_runtime::resolve_work_size(&self.size, kernel.interface(), device)?;
        Ok(Replay {
            program: self.program.clone(),
            kernel: self.kernel.clone(),
            range,
            bindings,
            buffers,
            options: kernel.interpreter,
            assumptions: self.assumptions,
        })
    }

    /// A case file cannot say that two arguments share a buffer, so this kernel makes one pointer from the other itself.
    fn sharing_in_code(&self) -> Result<Trial> {
        let mut module = self.program.module(&self.kernel)?;
        let kernel = module.kernel.as_ref().expect("a kernel's module has its kernel").function;
        let func = &mut module.functions[kernel];
        let params = func.params().to_vec();
        let mut arguments = self.arguments.clone();
        let mut replaced = SecondaryMap::new();
        for (given, &param) in arguments.iter_mut().zip(&params) {
            if let Given::Within { argument, offset } = *given {
                let derive = |b: &Builder| b.offset(params[argument], offset as u64);
                replaced[param] = Some(Builder::at_start(func, Function::ENTRY, derive));
                *given = Given::Null;
            }
        }
        func.replace_values(&replaced);
        Ok(Trial { arguments, ..self.with_module(module)? })
    }

    /// Writes a case file, with the kernel's IR beside it. It states the interpreter's results if those are exact.
    pub fn save(&self, path: &Path, device: &Device) -> Result<()> {
        if self.arguments.iter().any(|given| matches!(given, Given::Within { .. })) {
            return self.sharing_in_code()?.save(path, device);
        }
        let (module, replay) = (self.program.module(&self.kernel)?, self.replay(device)?);
        let is_exact = |(after, outcome): &(Vec<Buffer>, vulclan_interp::Outcome)| {
            let mut buffers = after.iter().zip(&outcome.notes);
            outcome.diverged.is_none()
                && buffers.all(|(buffer, notes)| (0..buffer.bytes.len()).all(|at| notes.at(at).error == 0.0))
        };
        let after = replay.reference().ok().filter(is_exact).map(|(after, _)| after);
        let snapshot = |(before, after): (&Buffer, &Buffer)| Snapshot {
            address: before.address,
            before: before.bytes.clone(),
            expected: after.bytes.clone(),
        };
        let memory: Vec<_> =
            replay.buffers.iter().zip(after.as_ref().unwrap_or(&replay.buffers)).map(snapshot).collect();
        let interface = module.kernel.as_ref().map(|kernel| kernel.interface.clone()).unwrap_or_default();
        let launch = Launch { interface: &interface, range: replay.range, bindings: &replay.bindings };
        let source = path.with_extension("ir");
        let case = format!(
            "[config]\nprogram_source_file: {}\nbuild_options: {}\n\n{}",
            source.file_name().unwrap_or_default().display(),
            self.options().join(" "),
            test_section(launch, &memory, after.map(|_| 0))
        );
        write_files(&[(&source, ir_text(&module).into_bytes()), (path, case.into_bytes())])
    }
}
