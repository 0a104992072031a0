//! Kernel objects, with the arguments that have been set.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, Launch, NdRange};
use vulclan_runtime::{Arg, Command, WorkSize, is_from_device};

use super::built::Declared;
use super::{Built, Content, Memory, Program, lock};
use crate::abi::object::{Kind, Object, Ref};
use crate::abi::pointers::Address;
use crate::status::{Result, code_of};

pub struct Kernel {
    pub program: Ref<Program>,
    pub built: Arc<Built>,
    declared: Arc<Declared>,
    _attachment: Arc<()>,
    pub arguments: Mutex<Vec<Option<Argument>>>,
}

#[derive(Clone)]
pub enum Argument {
    Plain(Arg),
    Local(usize),
    /// A pointer to shared virtual memory that is in no allocation, as for indices that start at one.
    Stray(Address),
    /// OpenCL has a kernel keep no object alive.
    Memory(Weak<Object<Memory>>),
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

impl Kernel {
    pub fn new(program: &Ref<Program>, built: &Arc<Built>, name: &str) -> Result<Kernel> {
        let declared = built.declare(name).map_err(|error| program.context.failure(&error))?;
        Ok(Kernel {
            program: program.clone(),
            built: built.clone(),
            _attachment: built.attachments.clone(),
            arguments: Mutex::new(vec![None; declared.interface.arguments.len()]),
            declared,
        })
    }

    pub fn declaration(&self) -> &KernelInterface {
        &self.declared.interface
    }

    /// A binary that was never built is compiled here.
    pub fn compiled(&self) -> Result<&vulclan_runtime::Kernel> {
        let context = &self.program.context;
        self.built.compiled(&self.declared, &context.runtime).map_err(|error| {
            let is_new = is_from_device(&error) || !self.declared.is_explained.swap(true, Ordering::Relaxed);
            if is_new { context.failure(&error) } else { code_of(&error) }
        })
    }

    /// With that of the arguments which have been set.
    pub fn local_memory_bytes(&self) -> Result<u64> {
        let size = |argument: &Option<Argument>| match argument {
            &Some(Argument::Local(size)) => Some(Binding::Local(size as u64)),
            _ => None,
        };
        let bindings: Vec<Binding> = lock(&self.arguments).iter().filter_map(size).collect();
        Ok(Launch { interface: self.compiled()?.interface(), range: NdRange::linear(1, 1), bindings: &bindings }
            .local_layout()
            .1)
    }

    /// The arguments as they are now, and the memory objects among them.
    pub fn current_arguments(&self) -> Result<(Vec<Arg>, Vec<Ref<Memory>>)> {
        let mut args = Vec::new();
        let mut uses = Vec::new();
        for argument in lock(&self.arguments).iter() {
            args.push(match argument.as_ref().ok_or(CL_INVALID_KERNEL_ARGS)? {
                Argument::Plain(arg) => arg.clone(),
                &Argument::Local(size) => Arg::local(size),
                Argument::Stray(pointer) => Arg::stray_pointer(
                    pointer.0 as u64,
                    lock(&self.program.context.allocations).buffers().cloned().collect(),
                ),
                Argument::Memory(memory) => {
                    match &uses.push_mut(memory.upgrade().ok_or(CL_INVALID_KERNEL_ARGS)?).content {
                        Content::Buffer(buffer) => Arg::buffer(buffer),
                        Content::Image(image, _) => Arg::image(image),
                        Content::Released => return Err(CL_INVALID_KERNEL_ARGS),
                    }
                }
            });
        }
        Ok((args, uses))
    }

    pub fn launch(&self, size: &WorkSize, args: &[Arg]) -> Result<Command> {
        let context = &self.program.context;
        let compiled = self.compiled()?;
        // Programs find the sizes that fit by failing, so this is not printed.
        let prepared = compiled.prepare(size, args, &[]).inspect_err(|error| context.notify(error));
        prepared.map(Command::Launch).map_err(|error| code_of(&error))
    }
}
