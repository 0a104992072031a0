//! Where the parts of a buffer lie, by the decorations `Offset`, `ArrayStride`, `MatrixStride` and `RowMajor`.

use rspirv::spirv::{Decoration, Op};
use vulclan_ir::Type;
use vulclan_ir::ops::access;

use crate::Result;
use crate::spirv::buffer_place::Place;
use crate::spirv::translator::Translator;
use crate::spirv::type_info::Shape;
use crate::spirv::{Id, SpirvModule};

/// A scalar or a vector in a buffer.
pub struct Field {
    pub ty: Type,
    pub offset: u64,
    pub lane_stride: Option<u32>,
    pub access: u32,
}

impl Field {
    pub fn lane_offset(&self, lane: usize) -> u64 {
        self.offset + lane as u64 * self.lane_stride.map_or(self.ty.lane_bytes(), u64::from)
    }

    pub fn end(&self) -> u64 {
        self.lane_offset(self.ty.lanes() - 1) + self.ty.lane_bytes()
    }
}

impl SpirvModule {
    /// The ID of the type that the pointer `id` points to.
    pub(in crate::spirv) fn pointee_type(&self, id: Id) -> Result<Id> {
        let ty = self.definition(self.definition(id)?.result_type)?;
        if ty.op == Op::TypePointer { ty.word(1) } else { ty.malformed("is used as the type of a pointer") }
    }

    /// A member of a struct, and its offset.
    pub(super) fn member(&self, place: Place, index: u32) -> Result<(Place, u64)> {
        let inst = self.definition(place.ty)?;
        let decoration = |kind| self.member_decoration(place.ty, index, kind);
        let value = |kind| decoration(kind).and_then(|operands| operands.first().copied());
        let (Op::TypeStruct, Some(offset)) = (inst.op, value(Decoration::Offset)) else {
            return inst.malformed(&format!("lies in a buffer, and has no member {index} with an offset"));
        };
        let member = Place {
            matrix_stride: value(Decoration::MatrixStride),
            is_row_major: decoration(Decoration::RowMajor).is_some(),
            access: place.access | decoration(Decoration::Volatile).map_or(0, |_| access::VOLATILE),
            ..Place::of(inst.word(index as usize)?)
        };
        Ok((member, offset.into()))
    }
}

impl Translator<'_> {
    /// An element of an array, a column of a matrix or a lane of a vector, and the distance to the next.
    pub(super) fn element(&mut self, place: Place) -> Result<(Place, u64)> {
        let inst = self.spirv.definition(place.ty)?;
        let mut element = Place { ty: inst.word(0)?, lane_stride: None, ..place };
        let mut lane_bytes = || Result::Ok(self.type_info(element.ty)?.as_value().map(|ty| ty.lane_bytes() as u32));
        let stride = match inst.op {
            Op::TypeArray | Op::TypeRuntimeArray => self.spirv.decoration_value(place.ty, Decoration::ArrayStride),
            Op::TypeMatrix if place.is_row_major => {
                let stride = place.matrix_stride.and(lane_bytes()?);
                element.lane_stride = place.matrix_stride;
                stride
            }
            Op::TypeMatrix => place.matrix_stride,
            Op::TypeVector => place.lane_stride.or(lane_bytes()?),
            _ => return inst.malformed("is indexed, and has no parts"),
        };
        match stride {
            Some(stride @ 1..) => Ok((element, stride.into())),
            _ => inst.malformed("lies in a buffer, and has no known stride"),
        }
    }

    /// Where each leaf of a value lies.
    pub(super) fn fields(&mut self, place: Place) -> Result<Vec<Field>> {
        let mut fields = Vec::with_capacity(self.type_info(place.ty)?.leaves()?.len());
        self.collect_fields(place, 0, &mut fields).map(|()| fields)
    }

    fn collect_fields(&mut self, place: Place, offset: u64, fields: &mut Vec<Field>) -> Result<()> {
        let info = self.type_info(place.ty)?;
        self.spend(1)?;
        match info.shape {
            _ if info.leaf_count == 0 => {}
            Shape::Value(ty) if ty.is_number() && info.odd_bits.is_none() => {
                fields.push(Field { ty, offset, lane_stride: place.lane_stride, access: place.access })
            }
            Shape::Array { length, .. } => {
                let (element, stride) = self.element(place)?;
                (0..length).try_for_each(|index| self.collect_fields(element, offset + index * stride, fields))?;
            }
            Shape::Struct(ref members) => {
                for index in 0..members.len() as u32 {
                    let (member, start) = self.spirv.member(place, index)?;
                    self.collect_fields(member, offset + start, fields)?;
                }
            }
            _ => return self.spirv.definition(place.ty)?.malformed("cannot lie in a buffer"),
        }
        Ok(())
    }
}
