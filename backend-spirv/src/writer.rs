//! The parts of a SPIR-V module outside its functions. Types and constants are interned here, since rspirv's builder
//! searches for types linearly and shares no constants.

use std::collections::BTreeSet;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Op, StorageClass, Word};
use rustc_hash::FxHashMap;
use vulclan_ir::interface::spec;
use vulclan_ir::{Scalar, Target, Type};

use crate::Binary;

/// The work-group size of a host that sets no specialization constant.
const DEFAULT_GROUP_SIZE: u32 = 64;

/// What others do with the memory behind a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sharing {
    Plain,
    Coherent,
    /// Nothing writes to it, through this pointer or any other.
    ReadOnly,
}

pub struct Writer {
    pub module: dr::Module,
    /// Every function's instructions, already assembled.
    pub code: Vec<u32>,
    pub uses_vulkan_memory_model: bool,
    /// Each entry point forbids all liberties with floats, so that no instruction has to.
    pub has_float_controls2: bool,
    pub has_implicit_fences: bool,
    pub has_lockstep_subgroups: bool,
    /// The module is SPIR-V 1.3, for Vulkan 1.1.
    pub is_portable: bool,
    pub glsl: Word,
    pub spec_constants: [Word; spec::COUNT as usize],
    next_id: Word,
    capabilities: BTreeSet<Capability>,
    pub requirements: BTreeSet<&'static str>,
    interned: FxHashMap<Vec<Word>, Word>,
    buffer_blocks: FxHashMap<(Word, Sharing), Word>,
}

pub fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().map(|&id| Operand::IdRef(id)).collect()
}

impl Writer {
    pub fn new(target: &Target, local_words: u32, has_addresses: bool, orders_memory: bool) -> Writer {
        let uses_vulkan_memory_model = orders_memory && target.capabilities.vulkan_memory_model;
        let mut writer = Writer {
            module: dr::Module::new(),
            code: Vec::new(),
            uses_vulkan_memory_model,
            has_float_controls2: target.capabilities.float_controls2,
            has_implicit_fences: target.workarounds.implicit_fences,
            has_lockstep_subgroups: target.workarounds.lockstep_subgroups,
            is_portable: !target.capabilities.device_addresses,
            glsl: 1,
            spec_constants: Default::default(),
            next_id: 2,
            capabilities: BTreeSet::new(),
            requirements: BTreeSet::new(),
            interned: FxHashMap::default(),
            buffer_blocks: FxHashMap::default(),
        };
        let import = Instruction::new(Op::ExtInstImport, None, Some(writer.glsl), vec!["GLSL.std.450".into()]);
        writer.module.ext_inst_imports.push(import);
        writer.require(Capability::Shader, None);
        let addressing =
            if has_addresses { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
        if has_addresses {
            writer.require(Capability::PhysicalStorageBufferAddresses, Some("bufferDeviceAddress"));
        }
        if uses_vulkan_memory_model {
            writer.require(Capability::VulkanMemoryModel, Some("vulkanMemoryModel"));
        }
        let model = if uses_vulkan_memory_model { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        let operands = vec![addressing.into(), model.into()];
        writer.module.memory_model = Some(Instruction::new(Op::MemoryModel, None, None, operands));

        let word = writer.ty(Type::I32);
        let row = writer.ty(Type::I32.with_lanes(3));
        for (spec_id, default) in (0..).zip([DEFAULT_GROUP_SIZE, DEFAULT_GROUP_SIZE, 1, 1, local_words]) {
            let id = writer.declare(Op::SpecConstant, Some(word), vec![Operand::LiteralBit32(default)]);
            writer.decorate(id, Decoration::SpecId, [Operand::LiteralBit32(spec_id)]);
            writer.spec_constants[spec_id as usize] = id;
        }
        let invocations = writer.spec_constants[spec::INVOCATIONS as usize];
        let one = writer.word(1);
        let size = writer.declare(Op::SpecConstantComposite, Some(row), ids(&[invocations, one, one]));
        writer.decorate(size, Decoration::BuiltIn, [BuiltIn::WorkgroupSize.into()]);
        writer
    }

    pub fn finish(mut self) -> Binary {
        let mut header = dr::ModuleHeader::new(self.next_id);
        header.set_version(1, if self.is_portable { 3 } else { 5 });
        self.module.header = Some(header);
        let declare = |&capability: &Capability| Instruction::new(Op::Capability, None, None, vec![capability.into()]);
        self.module.capabilities = self.capabilities.iter().map(declare).collect();
        let mut words = self.module.assemble();
        words.extend(self.code);
        Binary { words, requirements: self.requirements.into_iter().collect() }
    }

    pub fn id(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Declares a capability, and the feature that a device needs for it.
    pub fn require(&mut self, capability: Capability, feature: Option<&'static str>) {
        self.capabilities.insert(capability);
        self.requirements.extend(feature);
    }

    pub fn require_extension(&mut self, name: &str) {
        let extension = Instruction::new(Op::Extension, None, None, vec![name.into()]);
        if !self.module.extensions.contains(&extension) {
            self.module.extensions.push(extension);
        }
    }

    /// A new type, constant or variable.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.id();
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    /// The one such type or constant.
    pub fn intern(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = Instruction::new(op, ty, None, operands.clone()).assemble();
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.declare(op, ty, operands);
        self.interned.insert(key, id);
        id
    }

    pub fn decorate<const N: usize>(&mut self, id: Word, decoration: Decoration, values: [Operand; N]) {
        let operands = [Operand::IdRef(id), decoration.into()].into_iter().chain(values).collect();
        self.module.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    fn decorate_member<const N: usize>(&mut self, id: Word, member: u32, decoration: Decoration, values: [Operand; N]) {
        let operands =
            [Operand::IdRef(id), Operand::LiteralBit32(member), decoration.into()].into_iter().chain(values).collect();
        self.module.annotations.push(Instruction::new(Op::MemberDecorate, None, None, operands));
    }

    /// Pointers and opaque types have been lowered, and are 64 bits wide like the integers that replaced them.
    pub fn ty(&mut self, ty: Type) -> Word {
        if ty.is_vector() {
            let lane = self.ty(ty.lane());
            return self.intern(
                Op::TypeVector,
                None,
                vec![Operand::IdRef(lane), Operand::LiteralBit32(ty.lanes.into())],
            );
        }
        match ty {
            Type::I8 => self.require(Capability::Int8, Some("shaderInt8")),
            Type::I16 => self.require(Capability::Int16, Some("shaderInt16")),
            Type::I64 => self.require(Capability::Int64, Some("shaderInt64")),
            Type::F16 => self.require(Capability::Float16, Some("shaderFloat16")),
            Type::F64 => self.require(Capability::Float64, Some("shaderFloat64")),
            _ => {}
        }
        let bits = Operand::LiteralBit32(ty.bits());
        match ty.scalar {
            Scalar::Bool => self.intern(Op::TypeBool, None, Vec::new()),
            Scalar::Float(_) => self.intern(Op::TypeFloat, None, vec![bits]),
            _ => self.intern(Op::TypeInt, None, vec![bits, Operand::LiteralBit32(0)]),
        }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.intern(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub fn block(&mut self, member: Word, count: u32, stride: u32) -> Word {
        let block = self.declare(Op::TypeStruct, None, ids(&vec![member; count as usize]));
        self.decorate(block, Decoration::Block, []);
        (0..count).for_each(|index| {
            self.decorate_member(block, index, Decoration::Offset, [Operand::LiteralBit32(index * stride)])
        });
        block
    }

    /// The block through which a device address is accessed.
    pub fn buffer_block(&mut self, member: Word, sharing: Sharing) -> Word {
        if let Some(&block) = self.buffer_blocks.get(&(member, sharing)) {
            return block;
        }
        let block = self.block(member, 1, 0);
        let decorations: &[Decoration] = match sharing {
            Sharing::Plain => &[],
            Sharing::Coherent => &[Decoration::Coherent],
            Sharing::ReadOnly => &[Decoration::NonWritable, Decoration::Restrict],
        };
        decorations.iter().for_each(|&decoration| self.decorate_member(block, 0, decoration, []));
        self.buffer_blocks.insert((member, sharing), block);
        block
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Word {
        let type_id = Some(self.ty(ty));
        match ty {
            Type::BOOL => {
                self.intern(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, type_id, Vec::new())
            }
            _ => self.intern(Op::Constant, type_id, vec![literal(ty, bits)]),
        }
    }

    pub fn word(&mut self, value: u32) -> Word {
        self.constant(Type::I32, value.into())
    }
}

pub fn literal(ty: Type, bits: u64) -> Operand {
    if ty.bits() == 64 { Operand::LiteralBit64(bits) } else { Operand::LiteralBit32(bits as u32) }
}

/// Whether an instruction depends on the memory model.
pub fn orders_memory(inst: &vulclan_ir::Instruction) -> bool {
    inst.op == vulclan_ir::Op::BufferAtomic || inst.scope().is_some() || inst.is_coherent()
}
