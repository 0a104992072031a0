//! What lowering establishes step by step, beyond what [`crate::verify`] asks of all IR.

use crate::analysis::Cfg;
use crate::{Block, Def, Flow, Function, Instruction, Merge, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invariant {
    /// There is no call.
    Inlined,
    /// Memory is only loaded, stored and updated atomically: there is no copy, and no value is an image or a sampler.
    PlainAccesses,
    /// No arithmetic is on vectors, but for pairs of halves.
    Scalar,
    /// No op needs the maths library.
    NoLibraryMaths,
    /// Arguments and IDs come from the argument block and from Vulkan's built-in values.
    NoParameters,
    /// Private memory is SSA values or scratch.
    NoPrivateVariables,
    /// Each float op is one that Vulkan has.
    VulkanFloats,
    /// Addresses are integers and indices.
    NoPointers,
    /// Each integer op is one that Vulkan has.
    VulkanIntegers,
    /// Every branch heads a construct or leaves a loop, and every cycle goes through a loop's latch.
    Structured,
    /// Every argument and hidden input has its place.
    Placed,
}

impl Invariant {
    /// Says what breaks it, if anything does.
    pub fn check(self, func: &Function) -> Result<(), String> {
        let broken = |what: String| Err(format!("{what} breaks the invariant {self:?}"));
        if let Some(inst) = func.instructions().find(|inst| !self.allows_instruction(func, inst)) {
            return broken(format!("the op {}", inst.op.name()));
        }
        if let Some(value) = func.uses().find(|&value| !self.allows_value(func, value)) {
            return broken(format!("a value of type {}", func.ty(value)));
        }
        if self == Invariant::Structured && !is_structured(func) {
            return broken("the control flow".to_owned());
        }
        Ok(())
    }

    fn allows_instruction(self, func: &Function, inst: &Instruction) -> bool {
        use Op::*;
        let op = inst.op;
        match self {
            Self::Inlined => op != Call,
            Self::PlainAccesses => !matches!(op, Copy | ImageRead | ImageWrite | ImageQuery),
            Self::Scalar if op.info().is_alu => {
                let ty = func.ty(inst.result());
                !ty.is_vector() || ty == Type::F16.with_lanes(2)
            }
            Self::NoLibraryMaths => !op.info().is_library,
            Self::NoParameters => !matches!(
                op,
                GlobalId | LocalId | GroupId | GroupSize | EnqueuedGroupSize | GroupCount | GlobalSize | GlobalOffset
            ),
            Self::VulkanFloats => {
                !matches!(op, FCopySign | NextAfter | FSat | FSign | FRound | F2ISat | F2USat)
                    && !matches!(op, I2FRtz | I2FRu | I2FRd | U2FRtz | U2FRu | F2FRtz | F2FRu | F2FRd)
            }
            Self::NoPointers => !matches!(op, LoadScratch | StoreScratch),
            // The list is of what may stay, so an op that is expanded needs no entry.
            Self::VulkanIntegers if is_integer_arithmetic(op) => {
                matches!(op, IAdd | ISub | IMul | INeg | IAbs | IDiv | UDiv | UMod | IMulHigh | UMulHigh | I2I | U2U)
                    || matches!(op, IMin | IMax | UMin | UMax | IEq | INe | ILt | IGe | ULt | UGe)
                    || matches!(op, IAnd | IOr | IXor | INot | IShl | IShr | UShr)
                    || matches!(op, BitCount | UFindMsb | FindLsb | BitfieldReverse)
                    || matches!(op, SDot4x8 | UDot4x8 | SUDot4x8 | SDot4x8Sat | UDot4x8Sat | SUDot4x8Sat)
            }
            Self::Placed => !matches!(op, LoadInput | LoadArgument | Opaque),
            Self::Scalar | Self::NoPrivateVariables | Self::VulkanIntegers | Self::Structured => true,
        }
    }

    fn allows_value(self, func: &Function, value: Value) -> bool {
        let ty = func.ty(value);
        match self {
            Self::PlainAccesses => ty != Type::IMAGE && ty != Type::SAMPLER,
            Self::NoParameters => func.def(value) != Def::Param(Function::ENTRY),
            Self::NoPrivateVariables => !matches!(func.def(value), Def::Variable(_)),
            Self::NoPointers => ty.space().is_none(),
            _ => true,
        }
    }
}

/// Whether it is an ALU op that can neither take nor give a float.
fn is_integer_arithmetic(op: Op) -> bool {
    let info = op.info();
    info.is_alu && !info.sources.iter().chain([&info.result]).any(|class| class.accepts(Type::F32))
}

fn is_structured(func: &Function) -> bool {
    let cfg = Cfg::new(func);
    let mut ends_loop = crate::SecondaryMap::<Block, bool>::new();
    for &block in &cfg.order {
        if let Some(Merge::Loop { merge, .. }) = func[block].terminator.merge {
            ends_loop[merge] = true;
        }
    }
    cfg.order.iter().all(|&block| {
        let terminator = &func[block].terminator;
        let chooses = matches!(terminator.flow, Flow::Branch | Flow::Switch(_));
        let leaves_loop = terminator.successors().any(|target| ends_loop[target]);
        let is_orderly = |target: Block| {
            cfg.position[target] > cfg.position[block]
                || matches!(func[target].terminator.merge, Some(Merge::Loop { latch, .. }) if latch == block)
        };
        (!chooses || terminator.merge.is_some() || leaves_loop) && terminator.successors().all(is_orderly)
    })
}
