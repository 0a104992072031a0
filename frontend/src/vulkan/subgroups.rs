//! The op for each `OpGroupNonUniform` instruction.

use rspirv::spirv::{GroupOperation, Op as Spv};
use vulclan_ir::Op;
use vulclan_ir::ops::Group;

use super::Reader;
use super::instructions::Call;
use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::non_uniform::{QUAD_SWAPS, ballot_count, plain_op, reduction};

impl Reader<'_, '_> {
    pub(super) fn subgroup_call(&self, inst: &Inst) -> Result<Option<Call>> {
        // The first operand is the scope.
        let call = |op: Option<Op>, sources: &[u32], indices| {
            op.map(|op| Ok((op, self.values(sources)?, indices))).transpose()
        };
        let operation = || inst.word(1).map(GroupOperation::from_u32);
        if let Some(reduction) = reduction(inst.op) {
            let (op, second) = match operation()? {
                Some(GroupOperation::Reduce) => (Op::Reduce, Group::Subgroup as u32),
                Some(GroupOperation::InclusiveScan) => (Op::InclusiveScan, Group::Subgroup as u32),
                Some(GroupOperation::ExclusiveScan) => (Op::ExclusiveScan, Group::Subgroup as u32),
                _ => (Op::ClusteredReduce, self.constant(inst.word(3)?)?),
            };
            return call(Some(op), &[inst.word(2)?], [reduction as u32, second, 0]);
        }
        match inst.op {
            Spv::GroupNonUniformAllEqual => call(Some(Op::VoteIEq), inst.words_from(1), [0; 3]),
            Spv::GroupNonUniformBallotBitCount => call(operation()?.and_then(ballot_count), inst.words_from(2), [0; 3]),
            Spv::GroupNonUniformQuadSwap => {
                call(QUAD_SWAPS.get(self.constant(inst.word(2)?)? as usize).copied(), &[inst.word(1)?], [0; 3])
            }
            Spv::GroupNonUniformRotateKHR => {
                let cluster_size = inst.operands.get(3).map_or(Ok(0), |&size| self.constant(size))?;
                call(Some(Op::Rotate), &[inst.word(1)?, inst.word(2)?], [cluster_size, 0, 0])
            }
            op => call(plain_op(op), inst.words_from(1), [0; 3]),
        }
    }
}
