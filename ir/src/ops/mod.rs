//! The ops. One row of [`table`] gives an op its variant, name, type rule, effects, builder method and meaning.

mod classes;
mod define;
mod indices;
mod lookup;
mod meaning;
mod table;
mod typing;

pub use classes::Class;
pub use indices::{AtomicOp, Group, ImageProperty, Index, IndexValue, Order, Reduction, Scope, access, modes};
pub use lookup::{BuiltinCall, builtin_name, resolve_builtin, split_mangled};
pub use table::{Op, Operands};
pub use typing::check_types;

pub use crate::types::sign_extend;
use crate::{Instruction, Type};

/// A set of SPIR-V instructions that say more to the sanitizer. Any other reader may ignore them.
pub const ANNOTATION_SET: &str = "NonSemantic.Vulclan.1";
/// Its instruction for [`Op::RequireIndex`].
pub const REQUIRE_INDEX_NUMBER: u32 = 1;
/// The operand of `async_wait` that stands for every copy.
pub const ALL_EVENTS: u64 = u64::MAX;

/// What running an op does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The result depends on the operands and the work-item alone.
    None,
    Reads,
    Writes,
    /// Orders memory between work-items, and may read and write any of it.
    Synchronizes,
}

/// Everything that a row states, apart from its meaning.
#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub sources: &'static [Class],
    pub result: Class,
    pub indices: &'static [Index],
    pub effect: Effect,
    /// Works lane by lane, and has a meaning in [`Op::evaluate`].
    pub is_alu: bool,
    /// The first two sources can be swapped.
    pub is_commutative: bool,
    /// Lowered to a call into libclc.
    pub is_library: bool,
    /// The error that OpenCL allows, in ULP, for singles and for doubles. 0 means correctly rounded.
    pub ulp: [f64; 2],
    /// An absolute error that is allowed as well.
    pub absolute_error: f64,
}

impl OpInfo {
    const fn new(name: &'static str, sources: &'static [Class], result: Class, indices: &'static [Index]) -> Self {
        OpInfo {
            name,
            sources,
            result,
            indices,
            effect: Effect::None,
            is_alu: false,
            is_commutative: false,
            is_library: false,
            ulp: [0.0; 2],
            absolute_error: 0.0,
        }
    }

    const fn alu(self) -> Self {
        OpInfo { is_alu: true, ..self }
    }

    const fn commutative(self) -> Self {
        OpInfo { is_commutative: true, ..self }
    }

    const fn ulp(self, single: f64, double: f64) -> Self {
        OpInfo { ulp: [single, double], ..self }
    }

    const fn library(self, ulp: f64) -> Self {
        OpInfo { is_library: true, ..self.ulp(ulp, ulp) }
    }

    /// OpenCL leaves the accuracy of `native_*` to the device. These are the bounds of `half_*`, and of Vulkan's sine.
    const fn native(self) -> Self {
        OpInfo { absolute_error: 1.0 / 2048.0, ..self.ulp(8192.0, 8192.0) }
    }

    const fn absolute(self, absolute_error: f64) -> Self {
        OpInfo { absolute_error, ..self }
    }

    const fn reads(self) -> Self {
        OpInfo { effect: Effect::Reads, ..self }
    }

    const fn writes(self) -> Self {
        OpInfo { effect: Effect::Writes, ..self }
    }

    const fn synchronizes(self) -> Self {
        OpInfo { effect: Effect::Synchronizes, ..self }
    }

    /// Whether every device must give the same bits.
    pub fn is_exact(&self) -> bool {
        self.ulp == [0.0; 2]
    }

    /// Where an instruction holds `index`.
    #[inline]
    pub fn position(&self, index: Index) -> Option<usize> {
        self.indices.iter().position(|&own| own == index)
    }
}

/// The widths at which an ALU op runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    /// That of the unsized sources.
    pub source: u32,
    pub result: u32,
}

impl Op {
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn named(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    /// Whether only lowering makes it. The table has those last.
    pub fn is_lowered(self) -> bool {
        self.is_between(Op::LoadScratch, Op::DispatchGroupCount)
    }

    /// Whether the work-items of a group take part in it together, so that its result depends on which are active.
    pub fn is_collective(self) -> bool {
        self.is_between(Op::Reduce, Op::QuadSwapDiagonal)
    }

    /// Whether it gives a work-item the first source of another in its sub-group.
    pub fn is_shuffle(self) -> bool {
        self.is_between(Op::Shuffle, Op::QuadSwapDiagonal)
    }

    pub fn reads_ballot(self) -> bool {
        self.is_between(Op::BallotBit, Op::BallotFindMsb)
    }

    fn is_between(self, first: Op, last: Op) -> bool {
        (first as usize..=last as usize).contains(&(self as usize))
    }

    /// The position of the first source whose width the op does not fix, or else 0.
    pub fn unsized_source(self) -> usize {
        self.info().sources.iter().position(|class| class.is_unsized()).unwrap_or(0)
    }

    pub fn widths(self, sources: &[Type], result: Type) -> Widths {
        Widths { source: sources[self.unsized_source()].bits(), result: result.bits() }
    }

    /// The meaning of an ALU op for one lane.
    pub fn evaluate_one(self, widths: Widths, sources: &[u64]) -> u64 {
        let mut result = [0];
        let source = |index: usize| sources.get(index..=index).unwrap_or(&[0]);
        self.evaluate(widths, [source(0), source(1), source(2)], &mut result);
        result[0]
    }
}

impl Instruction {
    /// The work-items among which it acts, or whose ballot it reads.
    pub fn acts_among(&self) -> Option<Group> {
        match self.op {
            Op::WorkgroupBroadcast => Some(Group::Workgroup),
            op if op.is_collective() || op.reads_ballot() => Some(self.group().unwrap_or(Group::Subgroup)),
            _ => None,
        }
    }
}

impl AtomicOp {
    /// The op that makes the new value from the old one and the operand, if there is one.
    pub fn combiner(self) -> Option<Op> {
        use AtomicOp::*;
        let ops = [(IAdd, Op::IAdd), (IMin, Op::IMin), (UMin, Op::UMin), (IMax, Op::IMax), (UMax, Op::UMax)];
        let logic = [(IAnd, Op::IAnd), (IOr, Op::IOr), (IXor, Op::IXor)];
        let floats = [(FAdd, Op::FAdd), (FMin, Op::FMin), (FMax, Op::FMax)];
        ops.into_iter().chain(logic).chain(floats).find(|pair| pair.0 == self).map(|pair| pair.1)
    }
}

impl Reduction {
    pub fn op(self) -> Op {
        Op::named(Self::NAMES[self as usize]).expect("a reduction has the name of its op")
    }
}
