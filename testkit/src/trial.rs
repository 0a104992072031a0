//! One launch with all its data on the host, so that it can be run, replayed, changed and saved.

use std::path::Path;

use anyhow::Result;
use vulclan_diagnostics::check::CaseFile;
use vulclan_interp::Buffer;
use vulclan_ir::interface::{ImageParameter, Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch};
use vulclan_ir::{Assumptions, Builder, Function, Module, Op, Signature, Space, Terminator, Type, Value, printf};
use vulclan_runtime::{
    Arg, BuildOptions, Command, Device, Kernel, LaunchReport, Program, Sampler, Snapshot, TestSection, WorkSize,
    ir_text,
};

use crate::files::write_files;
use crate::memory::Memory;
use crate::notation::Shape;
use crate::replay::Replay;
use crate::surroundings::{Moves, Surroundings};

/// The alignment of a replay's buffers, and the least room between them.
pub const SPACING: u64 = 256;
/// The options that still matter once a kernel is IR.
const LATE_OPTIONS: [&str; 2] = ["-cl-opt-disable", "-cl-fp32-correctly-rounded-divide-sqrt"];

#[derive(Clone)]
pub enum Given {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    /// A pointer this many bytes into another argument's buffer, or one of the [`Surroundings`]. It may wrap around.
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

    fn create_memory(&self, device: &Device) -> vulclan_runtime::Result<Option<Memory>> {
        Ok(match self {
            Given::Buffer(bytes) => Some(Memory::Buffer(device.buffer_from(bytes)?)),
            Given::Image(shape, pixels) => Some(Memory::Image(shape.create(device, Some(pixels))?)),
            _ => None,
        })
    }

    fn arg(&self, own: usize, memory: &[Option<Memory>], moves: &Moves) -> Arg {
        match self {
            &Given::Within { argument, offset } => {
                let buffer = buffer_of(memory, argument);
                match buffer.part(offset, buffer.size().saturating_sub(offset)) {
                    Ok(rest) => Arg::pointer(&rest),
                    Err(_) => Arg::stray_pointer(buffer.address().wrapping_add(offset as u64), vec![buffer.clone()]),
                }
            }
            Given::Value(bytes) => Arg::bytes(&moves.apply(bytes.clone())),
            Given::Null => Arg::null(),
            &Given::Local(size) => Arg::local(size),
            &Given::Sampler(sampler) => Arg::sampler(sampler),
            Given::Buffer(_) | Given::Image(..) => memory[own].as_ref().expect("its memory has been made").arg(),
        }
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

fn buffer_of(memory: &[Option<Memory>], index: usize) -> &vulclan_runtime::Buffer {
    memory[index].as_ref().and_then(Memory::as_buffer).expect("only a buffer is pointed into")
}

#[derive(Clone)]
pub struct Trial {
    pub program: Program,
    pub kernel: String,
    pub size: WorkSize,
    pub arguments: Vec<Given>,
    pub surroundings: Surroundings,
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
            surroundings: Surroundings::default(),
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

    /// The first content of the memory with this number, if that is a buffer.
    pub fn buffer_bytes(&self, memory: usize) -> Option<&Vec<u8>> {
        match self.arguments.get(memory) {
            Some(Given::Buffer(bytes)) => Some(bytes),
            Some(_) => None,
            None => self.surroundings.buffers.get(memory - self.arguments.len()),
        }
    }

    /// How pointers follow the memory that a launch has made.
    pub fn moves(&self, memory: &[Option<Memory>]) -> Moves {
        self.surroundings.moves(|index| buffer_of(memory, index).address())
    }

    /// Also gives the memory of each argument, and then that of the surroundings.
    pub fn create_arguments(
        &self,
        kernel: &Kernel,
        device: &Device,
    ) -> vulclan_runtime::Result<(Vec<Arg>, Vec<Option<Memory>>)> {
        let mut memory =
            self.arguments.iter().map(|given| given.create_memory(device)).collect::<Result<Vec<_>, _>>()?;
        for bytes in &self.surroundings.buffers {
            let block = kernel.variables().filter(|_| self.surroundings.variables == Some(memory.len()));
            memory.push(Some(Memory::Buffer(
                block.map_or_else(|| device.buffer(bytes.len()), |block| Ok(block.clone()))?,
            )));
        }
        let moves = self.moves(&memory);
        let first_to_write = if self.surroundings.addresses.is_empty() { self.arguments.len() } else { 0 };
        for (index, bytes) in
            (first_to_write..memory.len()).filter_map(|index| Some((index, self.buffer_bytes(index)?)))
        {
            buffer_of(&memory, index).write(0, &moves.apply(bytes.clone()))?;
        }
        let args = self.arguments.iter().enumerate().map(|(index, given)| given.arg(index, &memory, &moves)).collect();
        Ok((args, memory))
    }

    /// Also gives the memory.
    pub fn launch(
        &self,
        kernel: &Kernel,
        device: &Device,
    ) -> vulclan_runtime::Result<(LaunchReport, Vec<Option<Memory>>)> {
        let (args, memory) = self.create_arguments(kernel, device)?;
        let others = (self.arguments.len()..memory.len()).filter(|&index| self.surroundings.variables != Some(index));
        let others: Vec<_> = others.map(|index| buffer_of(&memory, index).clone()).collect();
        let mut job = kernel.prepare(&self.size, &args, &others)?;
        for (index, range, restriction) in &self.surroundings.restrictions {
            let part = buffer_of(&memory, *index).part(range.start, range.len())?;
            match restriction {
                Some(restriction) => job.restrictions.push((part.addresses(), *restriction)),
                None => part.mark_unwritten(),
            }
        }
        Ok((device.run(Command::Launch(job))?, memory))
    }

    pub fn run(&self, device: &Device) -> vulclan_runtime::Result<(LaunchReport, Vec<Option<Memory>>)> {
        self.launch(&self.program.kernel_assuming(&self.kernel, device, self.assumptions)?, device)
    }

    /// The launch as `device` would get it, with its buffers laid out from a low address.
    pub fn replay(&self, device: &Device) -> Result<Replay> {
        // This refuses arguments that do not fit their parameters, which the interpreter takes on trust.
        let interpreter = Device::interpreter();
        let kernel = self.program.kernel(&self.kernel, &interpreter)?;
        let (args, memory) = self.create_arguments(&kernel, &interpreter)?;
        kernel.prepare(&self.size, &args, &[])?;

        let mut buffers = Vec::<Buffer>::new();
        let mut place = |align: u64, bytes: &dyn Fn(u64) -> Vec<u8>| {
            let end = buffers.last().map_or(0, |last| last.address + last.bytes.len() as u64);
            let address = (end + SPACING).next_multiple_of(align.max(SPACING));
            buffers.push_mut(Buffer { address, bytes: bytes(address) }).address
        };
        let variables = kernel.interface().variables.as_ref();
        let place_memory = |index: usize| match (self.arguments.get(index), self.buffer_bytes(index)) {
            (Some(Given::Image(_, pixels)), _) => place(1, &|_| pixels.clone()),
            (_, Some(bytes)) => {
                let block = variables.filter(|_| self.surroundings.variables == Some(index));
                place(block.map_or(1, |block| block.align), &|_| bytes.clone())
            }
            _ => 0,
        };
        let addresses: Vec<u64> = (0..memory.len()).map(place_memory).collect();
        let moves = self.surroundings.moves(|index| addresses[index]);
        let mut bindings = Vec::new();
        for (given, &address) in self.arguments.iter().zip(&addresses) {
            bindings.push(match given {
                Given::Value(bytes) => Binding::Bytes(moves.apply(bytes.clone())),
                Given::Null | Given::Buffer(_) => Binding::Address(address),
                &Given::Within { argument, offset } => {
                    Binding::Address(addresses[argument].wrapping_add(offset as u64))
                }
                &Given::Local(size) => Binding::Local(size as u64),
                Given::Sampler(sampler) => Binding::Bytes(u64::from(sampler.bits()).to_le_bytes().into()),
                Given::Image(shape, _) => {
                    Binding::Image(address, device.image_layout(shape.kind, &shape.size, shape.format)?)
                }
            });
        }
        for (index, (parameter, given)) in kernel.parameters().iter().zip(&self.arguments).enumerate() {
            if let Given::Buffer(bytes) = given {
                bindings.extend(parameter.size_input(index, bytes.len()));
            }
        }
        if let Some(initial) = variables {
            let given = self.surroundings.variables.map(|index| addresses[index]);
            let address = given.unwrap_or_else(|| place(initial.align, &|address| initial.bytes_at(address)));
            bindings.push(Binding::Hidden(Input::Variables, address));
        }
        if kernel.prints() {
            bindings.push(Binding::Hidden(Input::Printf, place(1, &|_| vec![0; printf::BUFFER_BYTES as usize])));
        }
        for buffer in buffers.iter_mut().filter(|buffer| addresses.contains(&buffer.address)) {
            buffer.bytes = moves.apply(std::mem::take(&mut buffer.bytes));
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

    /// Writes a case file, with the kernel's IR beside it. It states the interpreter's results if those are exact.
    pub fn save(&self, path: &Path, device: &Device) -> Result<()> {
        anyhow::ensure!(self.surroundings.is_empty(), "a launch with memory besides its arguments cannot be reduced");
        let module = self.program.module(&self.kernel)?;
        let replay = self.replay(device)?;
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
            unwritten: Vec::new(),
        };
        let is_argument = |snapshot: &Snapshot| {
            !replay.bindings.iter().any(|binding| matches!(*binding, Binding::Hidden(Input::Variables | Input::Printf, at) if at == snapshot.address))
        };
        let pairs = replay.buffers.iter().zip(after.as_ref().unwrap_or(&replay.buffers));
        let memory: Vec<_> = pairs.map(snapshot).filter(is_argument).collect();
        let interface = module.kernel.as_ref().map(|kernel| kernel.interface.clone()).unwrap_or_default();
        let launch = Launch { interface: &interface, range: replay.range, bindings: &replay.bindings };
        let test = TestSection { launch, memory: &memory, restrictions: &[], tolerated_ulp: after.map(|_| 0) };
        let source = CaseFile::companion(path, "ir");
        let case =
            format!("[config]\nprogram_source_file: {source}\nbuild_options: {}\n\n{test}", self.options().join(" "));
        write_files(&[(&path.with_file_name(source), ir_text(&module).into_bytes()), (path, case.into_bytes())])
    }
}
