//! A kernel's module-scope variables: its buffers, its local memory and its block of arguments.

use std::num::NonZeroU32;

use naga::{
    AddressSpace, ArraySize, GlobalVariable, Handle, ResourceBinding, Scalar, Span, StorageAccess, TypeInner,
    VectorSize,
};
use rustc_hash::FxHashSet;
use vulclan_ir::interface::{BufferSource, KernelInterface};
use vulclan_ir::{Block, Function, Instruction, Op};

use crate::uniformity::branches_to_broadcast;

#[derive(Clone, Copy)]
pub struct Words {
    pub variable: Handle<GlobalVariable>,
    /// An array is atomic as a whole, or not at all.
    pub is_atomic: bool,
    pub length: Option<u32>,
}

pub struct Resources {
    pub buffers: Vec<Words>,
    pub local: Option<Words>,
    pub block: Option<Handle<GlobalVariable>>,
    /// The branches whose condition goes through a word of local memory, and that word.
    broadcast: Option<(FxHashSet<Block>, Handle<GlobalVariable>)>,
}

pub fn intern(module: &mut naga::Module, inner: TypeInner) -> Handle<naga::Type> {
    module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
}

pub fn array(module: &mut naga::Module, element: TypeInner, stride: u32, length: Option<u32>) -> TypeInner {
    let size = length
        .map_or(ArraySize::Dynamic, |length| ArraySize::Constant(NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN)));
    TypeInner::Array { base: intern(module, element), size, stride }
}

fn declare(
    module: &mut naga::Module,
    name: String,
    space: AddressSpace,
    at: Option<usize>,
    ty: TypeInner,
) -> Handle<GlobalVariable> {
    let ty = intern(module, ty);
    let binding = at.map(|at| ResourceBinding { group: 0, binding: at as u32 });
    let variable =
        GlobalVariable { name: Some(name), space, binding, ty, init: None, memory_decorations: Default::default() };
    module.global_variables.append(variable, Span::UNDEFINED)
}

impl Resources {
    pub fn declare(
        module: &mut naga::Module,
        func: &Function,
        interface: &KernelInterface,
        argument_room: u32,
    ) -> Resources {
        let kernel = &interface.name;
        let bound = interface.bound_buffers();
        let needs_atomics = |inst: &&Instruction| inst.atomic_op().is_some() || inst.is_volatile();
        let atomics: Vec<_> = func.instructions().filter(needs_atomics).map(Instruction::buffer).collect();
        let mut words = |name: &str, space, at, is_atomic, length| {
            let word = if is_atomic { TypeInner::Atomic(Scalar::U32) } else { TypeInner::Scalar(Scalar::U32) };
            let ty = array(module, word, 4, length);
            Words { variable: declare(module, format!("{kernel}_{name}"), space, at, ty), is_atomic, length }
        };
        let mut buffers = Vec::new();
        for (at, buffer) in bound.iter().enumerate() {
            let name = match buffer.source {
                BufferSource::Argument(index) => interface.arguments[index as usize].name.clone(),
                BufferSource::Input(input) => format!("{input:?}").to_lowercase(),
            };
            let access =
                if buffer.is_written { StorageAccess::LOAD | StorageAccess::STORE } else { StorageAccess::LOAD };
            let is_atomic = buffer.is_written && atomics.contains(&Some(buffer.source));
            buffers.push(words(&name, AddressSpace::Storage { access }, Some(at), is_atomic, None));
        }
        let has_local =
            func.instructions().any(|inst| matches!(inst.op, Op::LoadShared | Op::StoreShared | Op::SharedAtomic));
        let length = interface.local_memory_size.saturating_add(argument_room).div_ceil(4);
        let local =
            has_local.then(|| words("local", AddressSpace::WorkGroup, None, atomics.contains(&None), Some(length)));
        let block = (interface.push_constant_size > 0).then(|| {
            // The elements of a uniform array are 16 bytes apart.
            let quad = TypeInner::Vector { size: VectorSize::Quad, scalar: Scalar::U32 };
            let ty = array(module, quad, 16, Some(interface.push_constant_size.div_ceil(16)));
            declare(module, format!("{kernel}_arguments"), AddressSpace::Uniform, Some(bound.len()), ty)
        });
        let broadcast =
            Some(branches_to_broadcast(func, interface)).filter(|blocks| !blocks.is_empty()).map(|blocks| {
                let word = TypeInner::Scalar(Scalar::U32);
                (blocks, declare(module, format!("{kernel}_condition"), AddressSpace::WorkGroup, None, word))
            });
        Resources { buffers, local, block, broadcast }
    }

    pub fn broadcast_variable(&self, branch: Block) -> Option<Handle<GlobalVariable>> {
        self.broadcast.as_ref().filter(|(blocks, _)| blocks.contains(&branch)).map(|(_, variable)| *variable)
    }
}
