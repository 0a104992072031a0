//! The `OpGroupNonUniform` instructions, which act among the active work-items of a sub-group.

use rspirv::spirv::{self, GroupOperation, Op as Spv};
use vulclan_ir::ops::{Group, Reduction};
use vulclan_ir::{Op, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, one};
use super::collectives::{each_lane, scan_op};
use super::unsupported;
use crate::Result;

/// By the direction that `OpGroupNonUniformQuadSwap` names.
pub const QUAD_SWAPS: [Op; 3] = [Op::QuadSwapHorizontal, Op::QuadSwapVertical, Op::QuadSwapDiagonal];

pub fn reduction(op: Spv) -> Option<Reduction> {
    Some(match op {
        Spv::GroupNonUniformIAdd => Reduction::IAdd,
        Spv::GroupNonUniformFAdd => Reduction::FAdd,
        Spv::GroupNonUniformIMul => Reduction::IMul,
        Spv::GroupNonUniformFMul => Reduction::FMul,
        Spv::GroupNonUniformSMin => Reduction::IMin,
        Spv::GroupNonUniformUMin => Reduction::UMin,
        Spv::GroupNonUniformFMin => Reduction::FMin,
        Spv::GroupNonUniformSMax => Reduction::IMax,
        Spv::GroupNonUniformUMax => Reduction::UMax,
        Spv::GroupNonUniformFMax => Reduction::FMax,
        Spv::GroupNonUniformBitwiseAnd | Spv::GroupNonUniformLogicalAnd => Reduction::IAnd,
        Spv::GroupNonUniformBitwiseOr | Spv::GroupNonUniformLogicalOr => Reduction::IOr,
        Spv::GroupNonUniformBitwiseXor | Spv::GroupNonUniformLogicalXor => Reduction::IXor,
        _ => return None,
    })
}

/// The op whose sources are the instruction's operands after the scope.
pub fn plain_op(op: Spv) -> Option<Op> {
    Some(match op {
        Spv::GroupNonUniformElect => Op::Elect,
        Spv::GroupNonUniformAll => Op::VoteAll,
        Spv::GroupNonUniformAny => Op::VoteAny,
        Spv::GroupNonUniformBroadcast => Op::ReadInvocation,
        Spv::GroupNonUniformBroadcastFirst => Op::ReadFirstInvocation,
        Spv::GroupNonUniformShuffle => Op::Shuffle,
        Spv::GroupNonUniformShuffleXor => Op::ShuffleXor,
        Spv::GroupNonUniformShuffleUp => Op::ShuffleUp,
        Spv::GroupNonUniformShuffleDown => Op::ShuffleDown,
        Spv::GroupNonUniformQuadBroadcast => Op::QuadBroadcast,
        Spv::GroupNonUniformBallot => Op::Ballot,
        Spv::GroupNonUniformBallotBitExtract => Op::BallotBit,
        Spv::GroupNonUniformBallotFindLSB => Op::BallotFindLsb,
        Spv::GroupNonUniformBallotFindMSB => Op::BallotFindMsb,
        _ => return None,
    })
}

pub fn ballot_count(operation: GroupOperation) -> Option<Op> {
    match operation {
        GroupOperation::Reduce => Some(Op::BallotCount),
        GroupOperation::InclusiveScan => Some(Op::BallotCountInclusive),
        GroupOperation::ExclusiveScan => Some(Op::BallotCountExclusive),
        _ => None,
    }
}

impl Body<'_, '_, '_> {
    pub fn non_uniform(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let core = Spv::GroupNonUniformElect as u32..=Spv::GroupNonUniformQuadSwap as u32;
        if !core.contains(&(inst.op as u32)) && inst.op != Spv::GroupNonUniformRotateKHR {
            return Ok(None);
        }
        if self.known(inst, 0)? != Some(spirv::Scope::Subgroup as u32) {
            return unsupported(format!("Op{:?} for other than a sub-group", inst.op));
        }
        let b = self.b;
        let inst = &inst.skip(1);
        self.t.uses_quads |= matches!(inst.op, Spv::GroupNonUniformQuadBroadcast | Spv::GroupNonUniformQuadSwap);
        one(match (inst.op, plain_op(inst.op)) {
            (_, Some(Op::Elect)) => b.elect(),
            (_, Some(Op::VoteAll)) => b.vote_all(self.typed(inst, 0, Type::BOOL)?),
            (_, Some(Op::VoteAny)) => b.vote_any(self.typed(inst, 0, Type::BOOL)?),
            (_, Some(Op::Ballot)) => b.ballot(Type::BALLOT, self.typed(inst, 0, Type::BOOL)?),
            (_, Some(op)) if op.is_shuffle() => self.shuffle(inst, op, 0)?,
            (Spv::GroupNonUniformRotateKHR, _) => {
                let cluster_size = if inst.operands.len() > 2 { self.cluster_size(inst, 2)? } else { 0 };
                self.shuffle(inst, Op::Rotate, cluster_size)?
            }
            (Spv::GroupNonUniformQuadSwap, _) => match self.known(inst, 1)? {
                Some(direction @ 0..3) => self.shuffle(inst, QUAD_SWAPS[direction as usize], 0)?,
                _ => return inst.malformed("has a direction that is not a constant from 0 to 2"),
            },
            (Spv::GroupNonUniformAllEqual, _) => self.all_equal(inst)?,
            (op, _) => match reduction(op) {
                Some(reduction) => self.arithmetic_in_subgroup(inst, reduction)?,
                None => self.read_ballot(inst)?,
            },
        })
    }

    pub fn shared_value(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        self.value_where(inst, index, |ty| ty.is_number() || ty.is_bool())
    }

    pub fn word_operand(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        Ok(self.b.u2u(32, self.scalar_int(inst, index)?))
    }

    fn cluster_size(&mut self, inst: &Inst, index: usize) -> Result<u32> {
        match self.known(inst, index)? {
            Some(size) if size.is_power_of_two() => Ok(size),
            _ => inst.malformed("has a cluster size that is not a constant power of two"),
        }
    }

    fn shuffle(&mut self, inst: &Inst, op: Op, cluster_size: u32) -> Result<Value> {
        let selector = (op.info().sources.len() > 1).then(|| self.word_operand(inst, 1)).transpose()?;
        Ok(each_lane(self.b, op, self.shared_value(inst, 0)?, selector, [cluster_size, 0, 0]))
    }

    fn all_equal(&mut self, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let vote = |lane: Value| match b.ty(lane) {
            Type::BOOL => b.vote_ieq(b.b2i(32, lane)),
            ty if ty.is_float() => b.vote_feq(lane),
            _ => b.vote_ieq(lane),
        };
        let lanes = b.lanes(self.shared_value(inst, 0)?);
        Ok(lanes[1..].iter().fold(vote(lanes[0]), |all, &lane| b.iand(all, vote(lane))))
    }

    fn arithmetic_in_subgroup(&mut self, inst: &Inst, reduction: Reduction) -> Result<Value> {
        let value = self.value_where(inst, 1, |ty| reduction.op().info().sources[0].accepts(ty))?;
        let (op, second_index) = match inst.word(0)? == GroupOperation::ClusteredReduce as u32 {
            true => (Op::ClusteredReduce, self.cluster_size(inst, 2)?),
            false => (scan_op(inst.word(0)?)?, Group::Subgroup as u32),
        };
        Ok(each_lane(self.b, op, value, None, [reduction as u32, second_index, 0]))
    }

    fn read_ballot(&mut self, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let is_count = inst.op == Spv::GroupNonUniformBallotBitCount;
        let ballot = self.typed(inst, usize::from(is_count), Type::BALLOT)?;
        let op = match inst.op {
            Spv::GroupNonUniformInverseBallot => {
                return Ok(b.ballot_bitfield_extract(ballot, b.load_subgroup_invocation()));
            }
            Spv::GroupNonUniformBallotBitExtract => {
                return Ok(b.ballot_bitfield_extract(ballot, self.word_operand(inst, 1)?));
            }
            _ if is_count => GroupOperation::from_u32(inst.word(0)?).and_then(ballot_count),
            op => plain_op(op),
        };
        let Some(op) = op else { return inst.malformed("is neither a reduction nor a scan") };
        Ok(b.u2u(self.result_where(inst, Type::is_int)?.bits(), b.emit(op, &[ballot], [0; 3], &[Type::I32])[0]))
    }
}
