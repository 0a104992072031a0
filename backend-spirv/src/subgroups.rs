//! The instructions for what a sub-group does together.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GroupOperation, Op as Spv, Scope};
use vulclan_ir::ops::Reduction;
use vulclan_ir::{Instruction, Op, Type};

use crate::function::Emitter;

fn combination(reduction: Reduction) -> Spv {
    match reduction {
        Reduction::IAdd => Spv::GroupNonUniformIAdd,
        Reduction::IMul => Spv::GroupNonUniformIMul,
        Reduction::IMin => Spv::GroupNonUniformSMin,
        Reduction::UMin => Spv::GroupNonUniformUMin,
        Reduction::IMax => Spv::GroupNonUniformSMax,
        Reduction::UMax => Spv::GroupNonUniformUMax,
        Reduction::IAnd => Spv::GroupNonUniformBitwiseAnd,
        Reduction::IOr => Spv::GroupNonUniformBitwiseOr,
        Reduction::IXor => Spv::GroupNonUniformBitwiseXor,
        Reduction::FAdd => Spv::GroupNonUniformFAdd,
        Reduction::FMul => Spv::GroupNonUniformFMul,
        Reduction::FMin => Spv::GroupNonUniformFMin,
        Reduction::FMax => Spv::GroupNonUniformFMax,
    }
}

fn instruction(inst: &Instruction) -> Option<(Spv, Capability)> {
    use Capability as Needs;
    let combining = || inst.reduction_op().map(combination);
    Some(match inst.op {
        Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => (combining()?, Needs::GroupNonUniformArithmetic),
        Op::ClusteredReduce => (combining()?, Needs::GroupNonUniformClustered),
        Op::Elect => (Spv::GroupNonUniformElect, Needs::GroupNonUniform),
        Op::VoteAll => (Spv::GroupNonUniformAll, Needs::GroupNonUniformVote),
        Op::VoteAny => (Spv::GroupNonUniformAny, Needs::GroupNonUniformVote),
        Op::VoteIEq => (Spv::GroupNonUniformAllEqual, Needs::GroupNonUniformVote),
        Op::ReadInvocation => (Spv::GroupNonUniformBroadcast, Needs::GroupNonUniformBallot),
        Op::ReadFirstInvocation => (Spv::GroupNonUniformBroadcastFirst, Needs::GroupNonUniformBallot),
        Op::Shuffle => (Spv::GroupNonUniformShuffle, Needs::GroupNonUniformShuffle),
        Op::ShuffleXor => (Spv::GroupNonUniformShuffleXor, Needs::GroupNonUniformShuffle),
        Op::ShuffleUp => (Spv::GroupNonUniformShuffleUp, Needs::GroupNonUniformShuffleRelative),
        Op::ShuffleDown => (Spv::GroupNonUniformShuffleDown, Needs::GroupNonUniformShuffleRelative),
        Op::Rotate => (Spv::GroupNonUniformRotateKHR, Needs::GroupNonUniformRotateKHR),
        Op::QuadBroadcast => (Spv::GroupNonUniformQuadBroadcast, Needs::GroupNonUniformQuad),
        Op::QuadSwapHorizontal | Op::QuadSwapVertical | Op::QuadSwapDiagonal => {
            (Spv::GroupNonUniformQuadSwap, Needs::GroupNonUniformQuad)
        }
        Op::Ballot => (Spv::GroupNonUniformBallot, Needs::GroupNonUniformBallot),
        Op::BallotBit => (Spv::GroupNonUniformBallotBitExtract, Needs::GroupNonUniformBallot),
        Op::BallotCount | Op::BallotCountInclusive | Op::BallotCountExclusive => {
            (Spv::GroupNonUniformBallotBitCount, Needs::GroupNonUniformBallot)
        }
        Op::BallotFindLsb => (Spv::GroupNonUniformBallotFindLSB, Needs::GroupNonUniformBallot),
        Op::BallotFindMsb => (Spv::GroupNonUniformBallotFindMSB, Needs::GroupNonUniformBallot),
        _ => return None,
    })
}

fn group_operation(op: Op) -> Option<GroupOperation> {
    match op {
        Op::Reduce | Op::BallotCount => Some(GroupOperation::Reduce),
        Op::InclusiveScan | Op::BallotCountInclusive => Some(GroupOperation::InclusiveScan),
        Op::ExclusiveScan | Op::BallotCountExclusive => Some(GroupOperation::ExclusiveScan),
        Op::ClusteredReduce => Some(GroupOperation::ClusteredReduce),
        _ => None,
    }
}

/// The constant that follows the sources.
fn last_operand(inst: &Instruction) -> Option<u32> {
    match inst.op {
        Op::QuadSwapHorizontal => Some(0),
        Op::QuadSwapVertical => Some(1),
        Op::QuadSwapDiagonal => Some(2),
        _ => inst.cluster_size().filter(|&size| size > 0),
    }
}

impl Emitter<'_> {
    pub fn subgroup_op(&mut self, inst: &Instruction) -> Option<()> {
        let (instruction, capability) = instruction(inst)?;
        let is_extended = inst.args.first().is_some_and(|&value| self.func.ty(value) == Type::I64);
        self.w.require(Capability::GroupNonUniform, None);
        self.w.require(capability, is_extended.then_some("shaderSubgroupExtendedTypes"));
        let last = last_operand(inst);
        if inst.op == Op::Rotate {
            self.w.require_extension("SPV_KHR_subgroup_rotate");
            self.w.requirements.insert("shaderSubgroupRotate");
            self.w.requirements.extend(last.map(|_| "shaderSubgroupRotateClustered"));
        }
        let mut operands = vec![Operand::IdScope(self.w.word(Scope::Subgroup as u32))];
        operands.extend(group_operation(inst.op).map(Operand::from));
        operands.extend(self.operands(&inst.args));
        operands.extend(last.map(|constant| Operand::IdRef(self.w.word(constant))));
        self.define(inst.result(), instruction, operands);
        Some(())
    }
}
