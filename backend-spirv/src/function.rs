//! One entry point: its declaration, its variables, and its structured blocks.

use std::collections::BTreeSet;

use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, LoopControl, Op as Spv,
    SelectionControl, StorageClass, Word,
};
use rustc_hash::FxHashMap;
use vulclan_ir::analysis::Cfg;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::target::Capabilities;
use vulclan_ir::usage::Access;
use vulclan_ir::{Block, Def, Flow, Function, Merge, Op, SecondaryMap, Terminator, Type, Unroll, Value};

use crate::NotLowered;
use crate::writer::{Sharing, Writer, ids, literal, orders_memory};

/// A variable that is declared when it is first used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resource {
    PushConstants,
    /// With elements of this type.
    LocalMemory(Type),
    /// A storage buffer with its binding, as an array of this type.
    Buffer(u32, Type),
    Input(BuiltIn),
    Image {
        binding: u32,
        ty: Word,
        access: Access,
    },
}

pub struct Emitter<'a> {
    pub w: &'a mut Writer,
    pub func: &'a Function,
    pub interface: &'a KernelInterface,
    values: SecondaryMap<Value, Word>,
    labels: SecondaryMap<Block, Word>,
    resources: FxHashMap<Resource, Word>,
    pub scratch: Word,
}

pub fn emit_entry_point(
    w: &mut Writer,
    func: &Function,
    interface: &KernelInterface,
    capabilities: &Capabilities,
) -> Result<(), NotLowered> {
    let void = w.intern(Spv::TypeVoid, None, Vec::new());
    let id = w.id();
    let signature = w.intern(Spv::TypeFunction, None, ids(&[void]));
    let (values, labels, resources) = Default::default();
    let mut emitter = Emitter { w, func, interface, values, labels, resources, scratch: 0 };
    emitter.write(Spv::Function, Some((void, id)), vec![FunctionControl::NONE.into(), Operand::IdRef(signature)]);
    let cfg = Cfg::new(func);
    structured_order(func).into_iter().try_for_each(|block| emitter.block(block, &cfg))?;
    emitter.write(Spv::FunctionEnd, None, Vec::new());

    // Before SPIR-V 1.4, an entry point lists only its inputs.
    let is_listed = |resource: &Resource| !emitter.w.is_portable || matches!(resource, Resource::Input(_));
    let variables: BTreeSet<Word> =
        emitter.resources.iter().filter(|(resource, _)| is_listed(resource)).map(|(_, &id)| id).collect();
    let mut operands = vec![ExecutionModel::GLCompute.into(), Operand::IdRef(id), interface.name.as_str().into()];
    operands.extend(variables.into_iter().map(Operand::IdRef));
    w.module.entry_points.push(Instruction::new(Spv::EntryPoint, None, None, operands));
    // The `WorkgroupSize` constant overrides this, but some tools want it all the same.
    execution_mode(w, id, ExecutionMode::LocalSize, &[1, 1, 1]);
    request_float_controls(w, id, func, capabilities);
    Ok(())
}

fn execution_mode(w: &mut Writer, entry: Word, mode: ExecutionMode, values: &[u32]) {
    let operands = [Operand::IdRef(entry), mode.into()]
        .into_iter()
        .chain(values.iter().map(|&value| Operand::LiteralBit32(value)));
    w.module.execution_modes.push(Instruction::new(Spv::ExecutionMode, None, None, operands.collect()));
}

/// Without these, Vulkan leaves open how a result is rounded, and may assume that no value is a NaN or infinite.
fn request_float_controls(w: &mut Writer, entry: Word, func: &Function, capabilities: &Capabilities) {
    let widths: BTreeSet<u32> =
        func.uses().map(|value| func.ty(value)).filter(|ty| ty.is_float()).map(Type::bits).collect();
    for bits in widths {
        let width = bits.ilog2() as usize - 4;
        if w.has_float_controls2 {
            w.require_extension("SPV_KHR_float_controls2");
            w.require(Capability::FloatControls2, Some("shaderFloatControls2"));
            let mode = vec![Operand::IdRef(entry), ExecutionMode::FPFastMathDefault.into()];
            let no_liberties = ids(&[w.ty(Type::float(bits)), w.word(0)]);
            w.module.execution_modes.push(Instruction::new(
                Spv::ExecutionModeId,
                None,
                None,
                [mode, no_liberties].concat(),
            ));
        }
        let mut request = |offered: bool, mode, capability, properties: [&'static str; 3]| {
            if offered {
                w.require(capability, Some(properties[width]));
                execution_mode(w, entry, mode, &[bits]);
            }
        };
        let properties =
            ["shaderRoundingModeRTEFloat16", "shaderRoundingModeRTEFloat32", "shaderRoundingModeRTEFloat64"];
        let offered = capabilities.round_to_even.of(bits);
        request(offered, ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE, properties);
        let properties = [
            "shaderSignedZeroInfNanPreserveFloat16",
            "shaderSignedZeroInfNanPreserveFloat32",
            "shaderSignedZeroInfNanPreserveFloat64",
        ];
        // The default above says this already, and may not stand beside it.
        let offered = capabilities.preserve_special_values.of(bits) && !capabilities.float_controls2;
        request(offered, ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve, properties);
        let properties = ["shaderDenormPreserveFloat16", "shaderDenormPreserveFloat32", "shaderDenormPreserveFloat64"];
        // OpenCL lets singles lose theirs, which is faster on many GPUs.
        let offered = bits != 32 && capabilities.preserve_denormals.of(bits);
        request(offered, ExecutionMode::DenormPreserve, Capability::DenormPreserve, properties);
    }
}

/// The blocks with each construct in one run, ahead of its merge.
fn structured_order(func: &Function) -> Vec<Block> {
    let mut claimed = SecondaryMap::<Block, bool>::new();
    let mut order = Vec::new();
    let mut stack = vec![Function::ENTRY];
    while let Some(block) = stack.pop() {
        order.push(block);
        let terminator = &func[block].terminator;
        let closers = match terminator.merge {
            None => [None, None],
            Some(Merge::Selection(merge)) => [Some(merge), None],
            Some(Merge::Loop { merge, latch, .. }) => [Some(merge), Some(latch)],
        };
        let next = closers.into_iter().flatten().chain(terminator.successors().rev());
        stack.extend(next.filter(|&next| !std::mem::replace(&mut claimed[next], true)));
    }
    order
}

impl Emitter<'_> {
    /// Writes an instruction, with its result's type and ID if it has one.
    pub fn write(&mut self, op: Spv, result: Option<(Word, Word)>, operands: Vec<Operand>) {
        Instruction::new(op, result.map(|result| result.0), result.map(|result| result.1), operands)
            .assemble_into(&mut self.w.code);
    }

    /// Writes an instruction whose result is no IR value.
    pub fn temporary(&mut self, op: Spv, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.w.id();
        self.write(op, Some((ty, id)), operands);
        id
    }

    /// Writes the instruction that defines `value`.
    pub fn define(&mut self, value: Value, op: Spv, operands: Vec<Operand>) {
        let result = (self.w.ty(self.func.ty(value)), self.id(value));
        self.write(op, Some(result), operands);
    }

    pub fn id(&mut self, value: Value) -> Word {
        if self.values[value] == 0 {
            self.values[value] = match self.func.def(value) {
                Def::Constant(bits) => self.w.constant(self.func.ty(value), bits),
                _ => self.w.id(),
            };
        }
        self.values[value]
    }

    pub fn operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| Operand::IdRef(self.id(value))).collect()
    }

    fn label(&mut self, block: Block) -> Operand {
        if self.labels[block] == 0 {
            self.labels[block] = self.w.id();
        }
        Operand::IdRef(self.labels[block])
    }

    pub fn resource(&mut self, resource: Resource) -> Word {
        if let Some(&known) = self.resources.get(&resource) {
            return known;
        }
        let w = &mut *self.w;
        let word = w.ty(Type::I32);
        let (class, ty) = match resource {
            Resource::PushConstants => {
                let slot = if w.is_portable { Type::I32 } else { Type::I64 };
                let member = w.ty(slot);
                let size = slot.bytes() as u32;
                (StorageClass::PushConstant, w.block(member, self.interface.push_constant_size / size, size))
            }
            Resource::LocalMemory(element) => (StorageClass::Workgroup, self.local_array_type(element)),
            Resource::Buffer(_, element) => {
                let stride = Operand::LiteralBit32(element.bytes() as u32);
                let element = w.ty(element);
                let array = w.declare(Spv::TypeRuntimeArray, None, ids(&[element]));
                w.decorate(array, Decoration::ArrayStride, [stride]);
                let coherent = !w.uses_vulkan_memory_model && self.func.instructions().any(orders_memory);
                (
                    StorageClass::StorageBuffer,
                    w.buffer_block(array, if coherent { Sharing::Coherent } else { Sharing::Plain }),
                )
            }
            Resource::Input(BuiltIn::LocalInvocationId | BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups) => {
                (StorageClass::Input, w.ty(Type::I32.with_lanes(3)))
            }
            Resource::Input(_) => (StorageClass::Input, word),
            Resource::Image { ty, .. } => (StorageClass::UniformConstant, ty),
        };
        let w = &mut *self.w;
        let pointer = w.pointer(class, ty);
        let variable = w.declare(Spv::Variable, Some(pointer), vec![class.into()]);
        match resource {
            Resource::Input(builtin) => w.decorate(variable, Decoration::BuiltIn, [builtin.into()]),
            Resource::Buffer(binding, _) => {
                w.decorate(variable, Decoration::Aliased, []);
                self.decorate_binding(variable, binding)
            }
            Resource::LocalMemory(_) if self.interface.has_local_views => w.decorate(variable, Decoration::Aliased, []),
            Resource::Image { binding, access, .. } => self.decorate_image(variable, binding, access),
            _ => {}
        }
        self.resources.insert(resource, variable);
        variable
    }

    fn declare_scratch(&mut self) {
        if self.func.instructions().any(|inst| matches!(inst.op, Op::LoadScratchWord | Op::StoreScratchWord)) {
            let word = self.w.ty(Type::I32);
            let length = self.w.word(self.interface.scratch_size.div_ceil(4).max(1));
            let array = self.w.intern(Spv::TypeArray, None, ids(&[word, length]));
            let pointer = self.w.pointer(StorageClass::Function, array);
            self.scratch = self.temporary(Spv::Variable, pointer, vec![StorageClass::Function.into()]);
        }
    }

    fn block(&mut self, block: Block, cfg: &Cfg) -> Result<(), NotLowered> {
        let func = self.func;
        let is_lowered = |value: Value| {
            let ty = func.ty(value);
            (ty.is_number() || ty.is_bool()) && ty.lanes <= 4
        };
        if let Some(value) = func.uses_in(block).find(|&value| !is_lowered(value)) {
            return Err(NotLowered(format!("a value of type {}", func.ty(value))));
        }
        Instruction::new(Spv::Label, None, Some(self.label(block).unwrap_id_ref()), Vec::new())
            .assemble_into(&mut self.w.code);
        if block == Function::ENTRY {
            self.declare_scratch();
        }
        for (position, &param) in func[block].params.iter().enumerate() {
            let mut incoming = Vec::new();
            for &(from, edge) in &cfg.incoming[block] {
                incoming.extend([
                    Operand::IdRef(self.id(func[from].terminator.edges[edge].args[position])),
                    self.label(from),
                ]);
            }
            self.define(param, Spv::Phi, incoming);
        }
        for inst in func.body(block) {
            let emitted = if inst.op.info().is_alu { self.alu(inst) } else { self.intrinsic(inst) };
            emitted.ok_or_else(|| NotLowered(format!("the op {}", inst.op.name())))?;
        }
        self.terminator(&func[block].terminator, func[block].unroll);
        Ok(())
    }

    fn terminator(&mut self, terminator: &Terminator, unroll: Option<Unroll>) {
        match terminator.merge {
            None => {}
            Some(Merge::Selection(merge)) => {
                let operands = vec![self.label(merge), SelectionControl::NONE.into()];
                self.write(Spv::SelectionMerge, None, operands);
            }
            Some(Merge::Loop { merge, latch }) => {
                let control = match unroll {
                    Some(Unroll::Never) => LoopControl::DONT_UNROLL,
                    Some(Unroll::Fully) => LoopControl::UNROLL,
                    Some(Unroll::By(_)) | None => LoopControl::NONE,
                };
                let operands = vec![self.label(merge), self.label(latch), control.into()];
                self.write(Spv::LoopMerge, None, operands);
            }
        }
        let mut operands = self.operands(&terminator.args);
        let labels: Vec<Operand> = terminator.successors().map(|target| self.label(target)).collect();
        let op = match &terminator.flow {
            Flow::Jump => Spv::Branch,
            Flow::Branch => Spv::BranchConditional,
            Flow::Switch(_) => Spv::Switch,
            Flow::Return => Spv::Return,
            Flow::Unreachable => Spv::Unreachable,
        };
        if let Flow::Switch(cases) = &terminator.flow {
            let ty = self.func.ty(terminator.args[0]);
            operands.push(labels[0].clone());
            operands.extend(cases.iter().flat_map(|&(label, edge)| [literal(ty, label), labels[edge].clone()]));
        } else {
            operands.extend(labels);
        }
        self.write(op, None, operands);
    }
}
