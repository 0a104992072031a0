//! `SPV_INTEL_subgroups`, which DPC++ uses for SYCL's shuffles and for a sub-group's loads and stores.

use rspirv::spirv::Op as Spv;
use vulclan_ir::{Op, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, nothing, one};
use super::collectives::each_lane;
use crate::Result;

impl Body<'_, '_, '_> {
    pub fn intel_subgroup(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        match inst.op {
            Spv::SubgroupShuffleINTEL | Spv::SubgroupShuffleXorINTEL => {
                let op = if inst.op == Spv::SubgroupShuffleINTEL { Op::Shuffle } else { Op::ShuffleXor };
                let selector = self.word_operand(inst, 1)?;
                one(each_lane(b, op, self.shared_value(inst, 0)?, Some(selector), [0; 3]))
            }
            Spv::SubgroupShuffleDownINTEL | Spv::SubgroupShuffleUpINTEL => one(self.shuffle_across_two(inst)?),
            Spv::SubgroupBlockReadINTEL => {
                let ty = self.result_where(inst, Type::is_number)?;
                let load = |address| b.load(ty.lane(), address, ty.lane_bytes() as u32, 0);
                one(b.vec(&self.block_addresses(inst, ty)?.into_iter().map(load).collect::<Values>()))
            }
            Spv::SubgroupBlockWriteINTEL => {
                let value = self.value_where(inst, 1, Type::is_number)?;
                let ty = b.ty(value);
                for (address, lane) in self.block_addresses(inst, ty)?.into_iter().zip(b.lanes(value)) {
                    b.store(address, lane, ty.lane_bytes() as u32, 0);
                }
                nothing()
            }
            _ => Ok(None),
        }
    }

    /// The two operands stand for a row of values that is twice as long as a sub-group. Shuffling down starts from a
    /// work-item's place in the first half, and shuffling up from its place in the second.
    fn shuffle_across_two(&mut self, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let first = self.shared_value(inst, 0)?;
        let second = self.typed(inst, 1, b.ty(first))?;
        let distance = self.word_operand(inst, 2)?;
        let own = b.load_subgroup_invocation();
        let size = b.load_max_subgroup_size();
        let place = match inst.op {
            Spv::SubgroupShuffleDownINTEL => b.iadd(own, distance),
            _ => b.isub(b.iadd(own, size), distance),
        };
        let item = b.iand(place, b.isub(size, 1));
        let from = |half| each_lane(b, Op::Shuffle, half, Some(item), [0; 3]);
        Ok(if first == second { from(first) } else { b.bcsel(b.ult(place, size), from(first), from(second)) })
    }

    /// Where each of a work-item's lanes is. The sub-group's first lanes come first, and then its second ones.
    fn block_addresses(&mut self, inst: &Inst, ty: Type) -> Result<Values> {
        let b = self.b;
        let start = self.pointer(inst, 0)?;
        let index = |lane: u32| b.iadd(b.imul(b.load_max_subgroup_size(), lane), b.load_subgroup_invocation());
        Ok((0..ty.lanes() as u32).map(|lane| self.index_pointer(start, index(lane), ty.lane_bytes())).collect())
    }
}
