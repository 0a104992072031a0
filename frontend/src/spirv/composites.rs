//! Builds, takes apart and chooses between vectors, arrays and structs.

use std::ops::Range;

use rspirv::spirv::Op;
use smallvec::smallvec;
use vulclan_ir::{Type, Value, Values};

use super::Id;
use super::binary::Inst;
use super::body::{Body, one};
use super::type_info::Shape;
use super::work_items::{in_dimension, query_of};
use crate::Result;

/// The component of `OpVectorShuffle` that takes no source.
const UNDEFINED_LANE: u32 = u32::MAX;

impl Body<'_, '_, '_> {
    pub fn composite(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        match inst.op {
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.leaves(inst.word(0)?).map(Some),
            Op::CompositeConstruct | Op::SampledImage => self.construct(inst).map(Some),
            Op::CompositeExtract => {
                let leaves = self.leaves(inst.word(0)?)?;
                if let (&[vector], &[dim @ (3..)]) = (&leaves[..], inst.words_from(1))
                    && let Some(op) = query_of(b, vector)
                {
                    return one(in_dimension(b, op, b.constant(Type::I32, dim)));
                }
                match self.locate(inst, inst.word(0)?, inst.words_from(1))? {
                    (range, Some(lane)) => one(b.lane(leaves[range.start], lane)),
                    (range, None) => Ok(Some(leaves[range].into())),
                }
            }
            Op::CompositeInsert => {
                let part = self.leaves(inst.word(0)?)?;
                let mut leaves = self.leaves(inst.word(1)?)?;
                match (self.locate(inst, inst.word(1)?, inst.words_from(2))?, &part[..]) {
                    ((range, Some(lane)), &[scalar]) if b.ty(scalar) == b.ty(leaves[range.start]).lane() => {
                        let mut lanes = b.lanes(leaves[range.start]);
                        lanes[lane] = scalar;
                        leaves[range.start] = b.vec(&lanes);
                    }
                    ((range, None), part) if range.len() == part.len() => leaves[range].copy_from_slice(part),
                    _ => return inst.malformed("inserts a value of the wrong type"),
                }
                Ok(Some(leaves))
            }
            Op::VectorShuffle => {
                let ty = self.result_where(inst, |ty| ty.lanes() == inst.words_from(2).len())?;
                let mut sources = b.lanes(self.value(inst, 0)?);
                sources.extend(b.lanes(self.value(inst, 1)?));
                let lane = |&component: &u32| match sources.get(component as usize) {
                    Some(&lane) => Ok(lane),
                    None if component == UNDEFINED_LANE => Ok(b.constant(ty.lane(), 0)),
                    None => inst.malformed("takes a lane that does not exist"),
                };
                one(b.vec(&inst.words_from(2).iter().map(lane).collect::<Result<Values>>()?))
            }
            Op::VectorExtractDynamic => {
                let vector = self.value(inst, 0)?;
                let index = self.scalar_int(inst, 1)?;
                // llvm-spirv writes `get_global_size(n)` like this, though OpenCL defines it for every `n`.
                one(query_of(b, vector)
                    .map_or_else(|| b.pick(&b.lanes(vector), index), |op| in_dimension(b, op, index)))
            }
            Op::VectorInsertDynamic => {
                let vector = self.value(inst, 0)?;
                let scalar = self.value(inst, 1)?;
                let index = self.scalar_int(inst, 2)?;
                let lanes = b.lanes(vector).into_iter().zip(0u32..);
                one(b.vec(
                    &lanes.map(|(lane, position)| b.bcsel(b.ieq(index, position), scalar, lane)).collect::<Values>(),
                ))
            }
            Op::Select => {
                let condition = self.value_where(inst, 0, Type::is_bool)?;
                let select = |(x, y): (Value, Value)| match b.ty(condition).is_vector() {
                    true => b.bcsel(condition, x, y),
                    false => b.bcsel(b.splat(condition, b.ty(x).lanes()), x, y),
                };
                Ok(Some(self.leaves(inst.word(1)?)?.into_iter().zip(self.leaves(inst.word(2)?)?).map(select).collect()))
            }
            _ => Ok(None),
        }
    }

    /// The composite whose parts are the instruction's operands.
    pub fn construct(&mut self, inst: &Inst) -> Result<Values> {
        let info = self.t.type_info(inst.result_type)?;
        let mut leaves = Values::new();
        for (index, &part) in (0..).zip(inst.operands) {
            match info.part(index).ok().and_then(|part| part.ty.as_value()) {
                Some(ty) if self.is_null(part)? => leaves.push(self.b.constant(ty, 0)),
                _ => leaves.extend(self.leaves(part)?),
            }
        }
        let Some(ty) = info.as_value() else { return Ok(leaves) };
        let lanes: Values = leaves.into_iter().flat_map(|part| self.b.lanes(part)).collect();
        if lanes.len() == ty.lanes() {
            Ok(smallvec![self.b.vec(&lanes)])
        } else {
            inst.malformed("has the wrong number of lanes")
        }
    }

    /// The leaves of `composite` that `path` leads to, and the lane if it ends inside a vector.
    fn locate(&mut self, inst: &Inst, composite: Id, path: &[u32]) -> Result<(Range<usize>, Option<usize>)> {
        let mut current = self.t.type_of(composite)?;
        let mut first = 0;
        for (position, &index) in path.iter().enumerate() {
            if let Shape::Value(ty) = current.shape {
                let is_lane = position + 1 == path.len() && index < ty.lanes.into();
                return if is_lane {
                    Ok((first..first + 1, Some(index as usize)))
                } else {
                    inst.malformed("names no lane")
                };
            }
            let part = current.part(index.into())?;
            first += part.first_leaf as usize;
            current = part.ty.clone();
        }
        Ok((first..first + current.leaf_count as usize, None))
    }
}
