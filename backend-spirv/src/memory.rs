//! The instructions for intrinsics: memory and its ordering, and built-in values.
//!
//! Under the Vulkan memory model, an access that barriers must order is marked non-private, and each barrier makes
//! such writes available and visible. Without that model, such accesses go through `Coherent` blocks.

use rspirv::dr::Operand;
use rspirv::spirv::{self, BuiltIn, Capability, MemoryAccess, MemorySemantics, Op as Spv, StorageClass, Word};
use vulclan_ir::ops::{AtomicOp, Order, Scope, modes};
use vulclan_ir::{Instruction, Op, Type, Value};

use crate::function::{Emitter, Resource};
use crate::writer::{Sharing, ids};

/// The capability for each width, the extension, and the feature for each width in buffers and in local memory.
type FloatAtomic = ([Capability; 3], &'static str, [[&'static str; 3]; 2]);

const FLOAT_ADD: FloatAtomic = (
    [Capability::AtomicFloat16AddEXT, Capability::AtomicFloat32AddEXT, Capability::AtomicFloat64AddEXT],
    "SPV_EXT_shader_atomic_float_add",
    [
        ["shaderBufferFloat16AtomicAdd", "shaderBufferFloat32AtomicAdd", "shaderBufferFloat64AtomicAdd"],
        ["shaderSharedFloat16AtomicAdd", "shaderSharedFloat32AtomicAdd", "shaderSharedFloat64AtomicAdd"],
    ],
);
const FLOAT_MIN_MAX: FloatAtomic = (
    [Capability::AtomicFloat16MinMaxEXT, Capability::AtomicFloat32MinMaxEXT, Capability::AtomicFloat64MinMaxEXT],
    "SPV_EXT_shader_atomic_float_min_max",
    [
        ["shaderBufferFloat16AtomicMinMax", "shaderBufferFloat32AtomicMinMax", "shaderBufferFloat64AtomicMinMax"],
        ["shaderSharedFloat16AtomicMinMax", "shaderSharedFloat32AtomicMinMax", "shaderSharedFloat64AtomicMinMax"],
    ],
);

impl Emitter<'_> {
    pub fn intrinsic(&mut self, inst: &Instruction) -> Option<()> {
        let mut operands = self.operands(&inst.args);
        match inst.op {
            Op::Vec => self.define(inst.result(), Spv::CompositeConstruct, operands),
            Op::Bitcast => self.define(inst.result(), Spv::Bitcast, operands),
            Op::Extract => {
                operands.push(Operand::LiteralBit32(inst.lane()?));
                self.define(inst.result(), Spv::CompositeExtract, operands);
            }
            Op::LoadSpecConstant => {
                self.define(inst.result(), Spv::CopyObject, ids(&[self.w.spec_constants[inst.spec_id()? as usize]]))
            }
            Op::GlobalAtomic | Op::BufferAtomic | Op::SharedAtomic => self.atomic(inst)?,
            Op::TexelFetch | Op::TexelStore => self.texel_access(inst)?,
            _ if inst.acts_among().is_some() => self.subgroup_op(inst)?,
            Op::MemoryBarrier | Op::ControlBarrier | Op::SubgroupBarrier => {
                self.barrier(inst.op, inst.modes()? & self.orderable_modes(), inst.scope()?)
            }
            _ => {
                let pointer = Operand::IdRef(self.pointer(inst)?);
                let memory_operands = self.memory_operands(inst);
                match inst.results.first() {
                    Some(&result) => self.define(result, Spv::Load, [vec![pointer], memory_operands].concat()),
                    None => self.write(Spv::Store, None, [vec![pointer, operands.pop()?], memory_operands].concat()),
                }
            }
        }
        Some(())
    }

    /// What an instruction loads from or stores to.
    fn pointer(&mut self, inst: &Instruction) -> Option<Word> {
        let ty = self.func.ty(*inst.results.first().or(inst.args.get(1))?);
        let element = self.w.ty(ty);
        let mut builtin = |builtin| self.resource(Resource::Input(builtin));
        let (class, base) = match inst.op {
            // A group is one row, and lavapipe is slow to work out `LocalInvocationIndex`.
            Op::LocalIndex => (StorageClass::Input, builtin(BuiltIn::LocalInvocationId)),
            Op::SubgroupInvocation | Op::SubgroupId | Op::SubgroupCount | Op::SubgroupMaxSize => {
                let variable = builtin(match inst.op {
                    Op::SubgroupInvocation => BuiltIn::SubgroupLocalInvocationId,
                    Op::SubgroupId => BuiltIn::SubgroupId,
                    Op::SubgroupCount => BuiltIn::NumSubgroups,
                    _ => BuiltIn::SubgroupSize,
                });
                self.w.require(Capability::GroupNonUniform, None);
                return Some(variable);
            }
            Op::DispatchGroupId => (StorageClass::Input, builtin(BuiltIn::WorkgroupId)),
            Op::DispatchGroupCount => (StorageClass::Input, builtin(BuiltIn::NumWorkgroups)),
            Op::LoadPushConstant | Op::LoadPushWord => {
                (StorageClass::PushConstant, self.resource(Resource::PushConstants))
            }
            Op::LoadShared | Op::StoreShared | Op::SharedAtomic => {
                return Some(self.local_element(ty, inst.args[0]));
            }
            Op::LoadScratchWord | Op::StoreScratchWord => (StorageClass::Function, self.scratch),
            Op::LoadBuffer | Op::StoreBuffer | Op::BufferAtomic => {
                let binding = self.interface.binding_of(inst.buffer()?)?;
                let index = self.id(inst.args[0]);
                return Some(self.element_of(binding, ty, index));
            }
            Op::LoadGlobal | Op::StoreGlobal | Op::GlobalAtomic => {
                match ty.bits() {
                    8 => self.w.require(Capability::StorageBuffer8BitAccess, Some("storageBuffer8BitAccess")),
                    16 => self.w.require(Capability::StorageBuffer16BitAccess, Some("storageBuffer16BitAccess")),
                    _ => {}
                }
                if self.interface.binds_memory {
                    return Some(self.bound_element(inst.args[0], ty));
                }
                let sharing = match inst.is_coherent() {
                    true if !self.w.uses_vulkan_memory_model => Sharing::Coherent,
                    false if inst.is_read_only() && inst.op == Op::LoadGlobal => Sharing::ReadOnly,
                    _ => Sharing::Plain,
                };
                let block = self.w.buffer_block(element, sharing);
                let pointer = self.w.pointer(StorageClass::PhysicalStorageBuffer, block);
                let address = self.id(inst.args[0]);
                (StorageClass::PhysicalStorageBuffer, self.temporary(Spv::ConvertUToPtr, pointer, ids(&[address])))
            }
            _ => return None,
        };
        let index = match (class, inst.args.first()) {
            (StorageClass::PhysicalStorageBuffer, _) => self.w.word(0),
            (_, Some(&index)) => self.id(index),
            (_, None) => self.w.word(inst.dim().or(inst.slot()).or(inst.word()).unwrap_or(0)),
        };
        let pointer = self.w.pointer(class, element);
        Some(self.temporary(Spv::AccessChain, pointer, ids(&[base, index])))
    }

    fn bound_element(&mut self, address: Value, ty: Type) -> Word {
        let word = self.w.ty(Type::I32);
        let address = self.id(address);
        let offset = self.temporary(Spv::UConvert, word, ids(&[address]));
        let shift = self.w.word(ty.bytes().ilog2());
        let index = self.temporary(Spv::ShiftRightLogical, word, ids(&[offset, shift]));
        self.element_of(self.interface.descriptors.len() as u32, ty, index)
    }

    fn element_of(&mut self, binding: u32, ty: Type, index: Word) -> Word {
        let buffer = self.resource(Resource::Buffer(binding, ty));
        let element = self.w.ty(ty);
        let pointer = self.w.pointer(StorageClass::StorageBuffer, element);
        let member = self.w.word(0);
        self.temporary(Spv::AccessChain, pointer, ids(&[buffer, member, index]))
    }

    fn memory_operands(&mut self, inst: &Instruction) -> Vec<Operand> {
        let mut mask = MemoryAccess::NONE;
        let mut values = Vec::new();
        if let Some(align) = inst.align() {
            mask |= MemoryAccess::ALIGNED;
            values.push(Operand::LiteralBit32(align));
        }
        mask.set(MemoryAccess::VOLATILE, inst.is_volatile());
        mask.set(MemoryAccess::NON_PRIVATE_POINTER, inst.is_coherent() && self.w.uses_vulkan_memory_model);
        if inst.is_volatile() && self.w.uses_vulkan_memory_model {
            // Programs expect a volatile access to reach other work-items with no barrier.
            mask |= if inst.results.is_empty() {
                MemoryAccess::MAKE_POINTER_AVAILABLE
            } else {
                MemoryAccess::MAKE_POINTER_VISIBLE
            };
            let is_local = matches!(inst.op, Op::LoadShared | Op::StoreShared);
            values.push(Operand::IdScope(self.scope(if is_local { Scope::Workgroup } else { Scope::Device })));
        }
        (mask != MemoryAccess::NONE).then_some(mask.into()).into_iter().chain(values).collect()
    }

    fn scope(&mut self, scope: Scope) -> Word {
        self.w.word(match scope {
            Scope::Workgroup => spirv::Scope::Workgroup,
            // All our work is on one queue, and the device's own scope would need one more feature.
            Scope::Device if self.w.uses_vulkan_memory_model => spirv::Scope::QueueFamily,
            Scope::Device => spirv::Scope::Device,
        } as u32)
    }

    /// Only an image that is both read and written can pass values between work-items.
    fn orderable_modes(&self) -> u32 {
        if self.interface.has_read_write_images() { modes::ALL } else { modes::LOCAL | modes::GLOBAL }
    }

    fn semantics(&mut self, order: Order, ordered: u32) -> Word {
        use MemorySemantics as Bits;
        let (ordering, flushes) = match order {
            Order::Relaxed => return self.w.word(0),
            Order::Acquire => (Bits::ACQUIRE, Bits::MAKE_VISIBLE),
            Order::Release => (Bits::RELEASE, Bits::MAKE_AVAILABLE),
            Order::AcquireRelease => (Bits::ACQUIRE_RELEASE, Bits::MAKE_AVAILABLE | Bits::MAKE_VISIBLE),
        };
        let mut semantics = if self.w.uses_vulkan_memory_model { ordering | flushes } else { ordering };
        semantics.set(Bits::WORKGROUP_MEMORY, ordered & modes::LOCAL != 0);
        // Vulkan ignores `CrossWorkgroupMemory`. Buffers are its uniform memory.
        semantics.set(Bits::UNIFORM_MEMORY, ordered & modes::GLOBAL != 0);
        semantics.set(Bits::IMAGE_MEMORY, ordered & modes::IMAGE != 0);
        self.w.word(semantics.bits())
    }

    /// Lavapipe 22.3 ignores the execution scope. It waits wherever memory is ordered at the scope of the work-group or
    /// the device, and nowhere else. So a work-group barrier always orders memory at that scope, and nothing else does.
    fn barrier(&mut self, op: Op, ordered: u32, scope: Scope) {
        let waiting = match op {
            Op::ControlBarrier => spirv::Scope::Workgroup,
            Op::SubgroupBarrier if !self.w.has_lockstep_subgroups => spirv::Scope::Subgroup,
            _ => return self.fence(ordered),
        };
        let fenced = if op == Op::ControlBarrier && scope == Scope::Workgroup { 0 } else { ordered };
        let semantics = self.semantics(Order::AcquireRelease, if ordered == 0 { modes::LOCAL } else { ordered });
        let waiting = self.w.word(waiting as u32);
        self.fence(fenced);
        self.write(Spv::ControlBarrier, None, ids(&[waiting, waiting, semantics]));
        self.fence(fenced);
    }

    fn fence(&mut self, ordered: u32) {
        if ordered != 0 && !self.w.has_implicit_fences {
            let operands = [self.scope(Scope::Device), self.semantics(Order::AcquireRelease, ordered)];
            self.write(Spv::MemoryBarrier, None, ids(&operands));
        }
    }

    fn atomic(&mut self, inst: &Instruction) -> Option<()> {
        let op = inst.atomic_op()?;
        let order = if self.w.has_implicit_fences { Order::Relaxed } else { inst.order()? };
        // An order is a fence, and so has the scope of one.
        let scope = inst.scope().filter(|_| order == Order::Relaxed).unwrap_or(Scope::Device);
        if self.func.ty(inst.result()) == Type::I64 {
            let feature =
                if inst.op == Op::SharedAtomic { "shaderSharedInt64Atomics" } else { "shaderBufferInt64Atomics" };
            self.w.require(Capability::Int64Atomics, Some(feature));
        }
        if op.is_float() {
            self.require_float_atomic(inst, op);
        }
        let read_order =
            if matches!(order, Order::Acquire | Order::AcquireRelease) { Order::Acquire } else { Order::Relaxed };
        let [full, reading] = [order, read_order].map(|order| self.semantics(order, self.orderable_modes()));
        let [value, expected] = [1, 2].map(|source| self.id(inst.args[source]));
        let update = |instruction| (instruction, vec![full, value]);
        let (instruction, rest) = match op {
            AtomicOp::Load => (Spv::AtomicLoad, vec![reading]),
            AtomicOp::CompareExchange => (Spv::AtomicCompareExchange, vec![full, reading, value, expected]),
            AtomicOp::Exchange | AtomicOp::Store => update(Spv::AtomicExchange),
            AtomicOp::IAdd => update(Spv::AtomicIAdd),
            AtomicOp::IMin => update(Spv::AtomicSMin),
            AtomicOp::UMin => update(Spv::AtomicUMin),
            AtomicOp::IMax => update(Spv::AtomicSMax),
            AtomicOp::UMax => update(Spv::AtomicUMax),
            AtomicOp::IAnd => update(Spv::AtomicAnd),
            AtomicOp::IOr => update(Spv::AtomicOr),
            AtomicOp::IXor => update(Spv::AtomicXor),
            AtomicOp::FAdd => update(Spv::AtomicFAddEXT),
            AtomicOp::FMin => update(Spv::AtomicFMinEXT),
            AtomicOp::FMax => update(Spv::AtomicFMaxEXT),
        };
        let operands = [vec![self.pointer(inst)?, self.scope(scope)], rest].concat();
        self.define(inst.result(), instruction, ids(&operands));
        Some(())
    }

    fn require_float_atomic(&mut self, inst: &Instruction, op: AtomicOp) {
        let bits = self.func.ty(inst.result()).bits();
        let (capabilities, extension, features) = if op == AtomicOp::FAdd { FLOAT_ADD } else { FLOAT_MIN_MAX };
        let width = bits.ilog2() as usize - 4;
        self.w.require(capabilities[width], Some(features[usize::from(inst.op == Op::SharedAtomic)][width]));
        self.w.require_extension(extension);
        if op == AtomicOp::FAdd && bits == 16 {
            self.w.require_extension("SPV_EXT_shader_atomic_float16_add");
        }
    }
}
