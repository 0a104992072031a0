//! Translates `printf` to stores of a record, as [`vulclan_ir::printf`] lays one out.

use rspirv::spirv::Op as Spv;
use vulclan_ir::interface::Input;
use vulclan_ir::ops::{AtomicOp, Order, Scope};
use vulclan_ir::printf::{BUFFER_BYTES, Piece, SLOT, number_header, parse_format};
use vulclan_ir::{Builder, Space, Type, Value, Values, little_endian};

use super::binary::Inst;
use super::body::Body;
use super::{Id, unsupported};
use crate::Result;

enum Item {
    Slot(Value),
    /// A pointer to it, and its length.
    String(Value, Value),
}

impl Body<'_, '_, '_> {
    pub fn printf(&mut self, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let format = self.literal_string(inst.word(0)?)?;
        let constant = |bits: u64| Item::Slot(b.constant(Type::I64, bits));
        let mut items = vec![constant(format.len() as u64)];
        items.extend(format.as_bytes().chunks(SLOT as usize).map(|chunk| constant(little_endian(chunk))));
        let pieces = parse_format(&format).or_else(|rest| unsupported(format!("the printf conversion at {rest:?}")))?;
        let conversions = pieces
            .into_iter()
            .filter_map(|piece| if let Piece::Conversion(conversion) = piece { Some(conversion) } else { None });
        for (conversion, index) in conversions.zip(1..) {
            let value = (index < inst.operands.len()).then(|| self.value(inst, index)).transpose()?;
            let number = match value.map(|value| (value, b.ty(value))) {
                Some((string, ty)) if conversion.kind == 's' && ty.space().is_some() => {
                    let length = string_length(b, string);
                    items.extend([Item::Slot(length), Item::String(string, length)]);
                    continue;
                }
                Some((pointer, ty)) if ty.space().is_some() && !conversion.takes_float() => b.ptr_to_int(pointer),
                Some((number, ty))
                    if ty.is_number() && conversion.kind != 's' && ty.is_float() == conversion.takes_float() =>
                {
                    number
                }
                _ => {
                    return unsupported(format!(
                        "printf with no argument of the right type for %{} in {format:?}",
                        conversion.kind
                    ));
                }
            };
            items.push(constant(number_header(b.ty(number))));
            items.extend(b.lanes(b.u2u(64, b.to_bits(number))).into_iter().map(Item::Slot));
        }
        Ok(write_record(b, &items))
    }

    /// The text of the constant variable that `pointer` points to the start of.
    fn literal_string(&mut self, mut pointer: Id) -> Result<String> {
        const MAX_CASTS: usize = 8;
        for _ in 0..MAX_CASTS {
            let inst = self.t.spirv.definition(pointer)?;
            let (op, inst) = if inst.op == Spv::SpecConstantOp {
                (Spv::from_u32(inst.word(0)?), inst.skip(1))
            } else {
                (Some(inst.op), inst)
            };
            let stays =
                inst.words_from(1).iter().all(|&index| self.t.spirv.integer(index).is_ok_and(|index| index == 0));
            match op {
                Some(Spv::Variable) if self.t.pointee_of(pointer)?.0 == Space::Constant => {
                    let size = self.t.pointee_of(pointer)?.1.memory.size();
                    let bytes = self.t.initializer(inst.operands.get(1).copied(), size)?.bytes;
                    return Ok(
                        String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
                    );
                }
                Some(Spv::Bitcast | Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain) if stays => {
                    pointer = inst.word(0)?
                }
                _ => break,
            }
        }
        unsupported("a printf format that is not a string literal")
    }
}

fn string_length(b: &Builder, string: Value) -> Value {
    let goes_on = |length| b.ine(b.load(Type::I8, b.ptr_add(string, length), 1, 0), 0);
    b.while_loop(b.constant(Type::I64, 0), goes_on, |length| b.iadd(length, 1))
}

fn size_of_item(b: &Builder, item: &Item) -> Value {
    match *item {
        Item::Slot(_) => b.constant(Type::I64, SLOT),
        Item::String(_, length) => b.iand(b.iadd(length, SLOT - 1), !(SLOT - 1)),
    }
}

/// Gives `printf`'s result: 0, or -1 if the buffer is full.
fn write_record(b: &Builder, items: &[Item]) -> Value {
    let size = items.iter().fold(b.constant(Type::I64, SLOT), |size, item| b.iadd(size, size_of_item(b, item)));
    let counter = b.int_to_ptr(Type::pointer(Space::Global), b.load_input(Input::Printf.index()));
    let add =
        |bytes: Value| b.atomic(counter, bytes, 0, AtomicOp::IAdd as u32, Scope::Device as u32, Order::Relaxed as u32);
    // A full buffer's count stays where it is, so that it cannot wrap.
    let has_room = b.ult(add(b.constant(Type::I32, 0)), BUFFER_BYTES);
    let start = b.iadd(b.u2u(64, add(b.bcsel(has_room, b.u2u(32, size), 0))), SLOT);
    let (record, fits) = (b.ptr_add(counter, start), b.uge(BUFFER_BYTES, b.iadd(start, size)));
    let when = |condition, build: &dyn Fn()| {
        let built = || {
            build();
            Values::new()
        };
        b.if_else(condition, built, Values::new);
    };
    // The size of the first record that does not fit tells the host where to stop.
    when(b.ult(start, BUFFER_BYTES), &|| b.store(record, size, 8, 0));
    when(fits, &|| {
        let mut place = b.offset(record, SLOT);
        for item in items {
            match *item {
                Item::Slot(value) => b.store(place, value, 8, 0),
                Item::String(string, length) => b.copy(place, string, length, 8, 1, 0),
            }
            place = b.ptr_add(place, size_of_item(b, item));
        }
    });
    b.bcsel(fits, b.constant(Type::I32, 0), -1)
}
