//! Access to buffers and push constants, in the layout that they state.

use rspirv::spirv::{Decoration, Op};
use vulclan_ir::interface::Input;
use vulclan_ir::ops::access;
use vulclan_ir::{Space, Type, Value, Values};

use super::layout::Field;
use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::body::{Body, nothing, one};
use crate::spirv::buffer_place::Place;
use crate::spirv::memory::memory_operands;
use crate::spirv::unsupported;

impl Body<'_, '_, '_> {
    pub(super) fn buffer_access(&mut self, inst: &Inst) -> Result<Option<Values>> {
        match inst.op {
            Op::Load if self.points_to_buffer(inst, 0)? => {
                self.load_from_buffer(inst, 0, memory_operands(inst, 1)?.0.flags).map(Some)
            }
            Op::Store if self.points_to_buffer(inst, 0)? => {
                let leaves = self.leaves(inst.word(1)?)?;
                self.store_to_buffer(inst, &leaves, memory_operands(inst, 2)?.0.flags)
            }
            Op::CopyMemory if self.points_to_buffer(inst, 0)? || self.points_to_buffer(inst, 1)? => self.copy(inst),
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject if self.points_to_buffer(inst, 0)? => {
                one(self.buffer_chain(inst)?)
            }
            Op::ArrayLength => one(self.array_length(inst)?),
            _ => Ok(None),
        }
    }

    fn points_to_buffer(&mut self, inst: &Inst, index: usize) -> Result<bool> {
        let space = self.t.type_of(inst.word(index)?)?.as_value().and_then(Type::space);
        Ok(matches!(space, Some(Space::Global | Space::Constant)))
    }

    fn buffer_pointer(&mut self, inst: &Inst, index: usize) -> Result<(Value, Place)> {
        let id = inst.word(index)?;
        if let Some((&place, leaves)) = self.places.get(&id).zip(self.values.get(&id)) {
            return Ok((leaves[0], place));
        }
        let mut place = Place::of(self.t.spirv.pointee_type(id)?);
        if self.t.spirv.is_decorated(id, Decoration::Volatile) {
            place.access = access::VOLATILE;
        }
        Ok((self.pointer(inst, index)?, place))
    }

    fn buffer_chain(&mut self, inst: &Inst) -> Result<Value> {
        let (mut pointer, mut place) = self.buffer_pointer(inst, 0)?;
        for position in 1..inst.operands.len() {
            (pointer, place) = if self.t.spirv.definition(place.ty)?.op == Op::TypeStruct {
                let Some(index) = self.known(inst, position)? else {
                    return inst.malformed("picks a member at run time");
                };
                let (member, offset) = self.t.spirv.member(place, index)?;
                (self.b.offset(pointer, offset), member)
            } else {
                let (element, stride) = self.t.element(place)?;
                let index = self.scalar_int(inst, position)?;
                (self.index_pointer(pointer, index, stride), element)
            };
        }
        self.places.insert(inst.result, place);
        Ok(pointer)
    }

    /// A vector is only taken to be aligned as its lanes are, which is all that the scalar layout promises.
    fn load_from_buffer(&mut self, inst: &Inst, index: usize, flags: u32) -> Result<Values> {
        let b = self.b;
        let (pointer, place) = self.buffer_pointer(inst, index)?;
        let load = |field: &Field| {
            let at =
                |ty: Type, offset| b.load(ty, b.offset(pointer, offset), ty.lane_bytes() as u32, flags | field.access);
            match field.lane_stride {
                None => at(field.ty, field.offset),
                Some(_) => b.vec(
                    &(0..field.ty.lanes()).map(|lane| at(field.ty.lane(), field.lane_offset(lane))).collect::<Values>(),
                ),
            }
        };
        Ok(self.t.fields(place)?.iter().map(load).collect())
    }

    fn store_to_buffer(&mut self, inst: &Inst, leaves: &[Value], flags: u32) -> Result<Option<Values>> {
        let b = self.b;
        let (pointer, place) = self.buffer_pointer(inst, 0)?;
        let fields = self.t.fields(place)?;
        if !fields.iter().map(|field| field.ty).eq(leaves.iter().map(|&leaf| b.ty(leaf))) {
            return inst.malformed("stores a value of the wrong type");
        }
        for (field, &leaf) in fields.iter().zip(leaves) {
            let parts = if field.lane_stride.is_some() { b.lanes(leaf) } else { [leaf][..].into() };
            for (lane, part) in parts.into_iter().enumerate() {
                let address = b.offset(pointer, field.lane_offset(lane));
                b.store(address, part, field.ty.lane_bytes() as u32, flags | field.access);
            }
        }
        nothing()
    }

    /// The two sides may have different layouts.
    fn copy(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let flags = memory_operands(inst, 2)?.0.flags;
        let info = self.t.pointee_of(inst.word(1)?)?.1;
        let align = info.memory.align() as u32;
        let source = self.points_to_buffer(inst, 1)?;
        let leaves = if source {
            self.load_from_buffer(inst, 1, flags)?
        } else {
            let pointer = self.pointer(inst, 1)?;
            self.load_leaves(pointer, &info, align, flags)?
        };
        if self.points_to_buffer(inst, 0)? {
            return self.store_to_buffer(inst, &leaves, flags);
        }
        let pointer = self.pointer(inst, 0)?;
        self.store_leaves(pointer, leaves, &info, align, flags).and(nothing())
    }

    /// The whole elements that the bound buffer has room for.
    fn array_length(&mut self, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let block = inst.word(0)?;
        let Some(&argument) = self.t.context.arguments.get(&block) else {
            return unsupported("the length of an array through a pointer that is not the buffer's own variable");
        };
        let (array, offset) = self.t.spirv.member(Place::of(self.t.spirv.pointee_type(block)?), inst.word(1)?)?;
        let size = b.u2u(32, b.load_input(Input::BufferSize(argument as u8)));
        Ok(b.udiv(b.usub_sat(size, offset), self.t.element(array)?.1))
    }
}
