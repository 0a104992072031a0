//! Picks, replaces and shuffles the lanes of vectors. An index out of range gives poison, so any lane will do for it.

use rspirv::spirv::Op;

use super::body::Body;
use super::value::Val;
use crate::llvm::{ConstantId, ConstantKind, TypeId, Value};
use crate::{Result, malformed};

/// The component of `OpVectorShuffle` that takes no source.
const UNDEFINED_LANE: u32 = u32::MAX;

impl Body<'_, '_> {
    fn known_lane(&self, vector: Val, index: Value) -> Option<u32> {
        let last = self.types.lanes(vector.ty)? - 1;
        self.w.module.number(index).map(|index| index.min(last.into()) as u32)
    }

    fn lane_index(&self, index: Value) -> Result<Val> {
        Ok(self.resize(self.value(index)?, TypeId::I32, false))
    }

    fn is_lane(&self, index: Val, lane: u64) -> Val {
        self.test(Op::IEqual, index, self.int(index.ty, lane))
    }

    pub fn extract_element(&self, vector: Val, index: Value) -> Result<Val> {
        let ty = self.types.lane(vector.ty);
        if let Some(lane) = self.known_lane(vector, index) {
            return Ok(self.raw(Op::CompositeExtract, ty, &[vector.id, lane]));
        }
        let index = self.lane_index(index)?;
        if !self.w.is_split(vector.ty) {
            return Ok(self.op(Op::VectorExtractDynamic, ty, &[vector, index]));
        }
        let lanes = self.parts(vector);
        let pick = |picked, (lane, &value)| self.select(self.is_lane(index, lane), value, picked);
        Ok((1..).zip(&lanes[1..]).fold(lanes[0], pick))
    }

    pub fn insert_element(&self, vector: Val, element: Val, index: Value) -> Result<Val> {
        if let Some(lane) = self.known_lane(vector, index) {
            return Ok(self.raw(Op::CompositeInsert, vector.ty, &[element.id, vector.id, lane]));
        }
        let index = self.lane_index(index)?;
        if !self.w.is_split(vector.ty) {
            return Ok(self.op(Op::VectorInsertDynamic, vector.ty, &[vector, element, index]));
        }
        let replace = |(lane, value)| self.select(self.is_lane(index, lane), element, value);
        Ok(self.construct(vector.ty, &(0..).zip(self.parts(vector)).map(replace).collect::<Vec<_>>()))
    }

    pub fn shuffle(&self, first: Val, second: Val, mask: ConstantId, ty: TypeId) -> Result<Val> {
        let sources = 2 * u64::from(self.types.lanes(first.ty).unwrap_or(0));
        let component = |lane: ConstantId| match self.w.module.number(Value::Constant(lane)) {
            Some(source) if source < sources => Ok(source as u32),
            None if matches!(self.w.module[lane].kind, ConstantKind::Undefined) => Ok(UNDEFINED_LANE),
            _ => malformed("a shuffle takes a lane that does not exist"),
        };
        let count = self.types.lanes(ty).unwrap_or(0) as usize;
        let components: Vec<u32> = match &self.w.module[mask].kind {
            ConstantKind::Parts(lanes) => lanes.iter().copied().map(component).collect::<Result<_>>()?,
            &ConstantKind::Splat(lane) => vec![component(lane)?; count],
            _ => vec![component(mask)?; count],
        };
        if !self.w.is_split(ty) && !self.w.is_split(first.ty) {
            return Ok(self.raw(Op::VectorShuffle, ty, &[&[first.id, second.id], &components[..]].concat()));
        }
        let sources = [self.parts(first), self.parts(second)].concat();
        let lane = |source: u32| sources.get(source as usize).copied().unwrap_or_else(|| self.undefined(sources[0].ty));
        Ok(self.construct(ty, &components.into_iter().map(lane).collect::<Vec<_>>()))
    }
}
