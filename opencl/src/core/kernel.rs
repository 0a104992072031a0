//! Kernel objects, with the arguments that have been set.

use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, Launch, NdRange};
use vulclan_runtime::{Arg, Buffer, WorkSize};

use super::program::Declared;
use super::{Built, Content, Memory, Program, Work, lock};
use crate::abi::object::{Kind, Object, Ref};
use crate::status::{Result, code_of};

pub struct Kernel {
    pub program: Ref<Program>,
    pub built: Arc<Built>,
    declared: Arc<Declared>,
    _attachment: Arc<()>,
    pub arguments: Mutex<Vec<Option<Argument>>>,
    /// The shared virtual memory that it reaches through stored pointers.
    pub reachable: Mutex<Vec<Buffer>>,
}

#[derive(Clone)]
pub enum Argument {
    Plain(Arg),
    Local(usize),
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
            reachable: Mutex::default(),
            declared,
        })
    }

    pub fn declaration(&self) -> &KernelInterface {
        &self.declared.interface
    }

    /// Compiles it when it is first needed.
    pub fn compiled(&self) -> Result<&vulclan_runtime::Kernel> {
        let (context, mut is_first) = (&self.program.context, false);
        let compiled = self.declared.compiled.get_or_init(|| {
            is_first = true;
            self.built.program.kernel(&self.declaration().name, &context.device.inner)
        });
        compiled.as_ref().map_err(|error| if is_first { context.failure(error) } else { code_of(error) })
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
        let (mut args, mut uses) = (Vec::new(), Vec::new());
        for argument in lock(&self.arguments).iter() {
            args.push(match argument.as_ref().ok_or(CL_INVALID_KERNEL_ARGS)? {
                Argument::Plain(arg) => arg.clone(),
                &Argument::Local(size) => Arg::local(size),
                Argument::Memory(memory) => {
                    match &uses.push_mut(memory.upgrade().ok_or(CL_INVALID_KERNEL_ARGS)?).content {
                        Content::Buffer(buffer) => Arg::buffer(buffer),
                        Content::Image(image, _) => Arg::image(image),
                    }
                }
            });
        }
        Ok((args, uses))
    }

    pub fn launch(&self, size: &WorkSize, args: &[Arg]) -> Result<Work> {
        let context = &self.program.context;
        // Programs often leave pointers undeclared, which only the interpreter would notice.
        let reachable = match context.device.is_checked {
            true => lock(&context.shared).values().cloned().collect(),
            false => lock(&self.reachable).clone(),
        };
        let prepared = self.compiled()?.prepare(size, args, &reachable);
        // Programs find the sizes that fit by failing, so this is not printed.
        prepared
            .map(|launch| Work::Launch(launch, self.declared.pace.clone()))
            .inspect_err(|error| context.notify(error))
            .map_err(|error| code_of(&error))
    }
}
