//! Translates `printf` to stores of a record, as [`vulclan_ir::printf`] lays one out.

use rspirv::spirv::{Decoration, Op as Spv};
use smallvec::smallvec;
use vulclan_ir::interface::Input;
use vulclan_ir::ops::{AtomicOp, Order, Scope};
use vulclan_ir::printf::{BUFFER_BYTES, Piece, SLOT, number_header, parse_format};
use vulclan_ir::{Builder, Space, Type, Value, Values, little_endian};

use super::Id;
use super::binary::{Inst, is_untyped_chain};
use super::body::Body;
use crate::Result;

/// The letters that end a conversion.
const INTEGER_KINDS: &str = "diouxXcp";
const FLOAT_KINDS: &str = "fFeEgGaA";
const STRING_KINDS: &str = "s";

enum Item {
    Slot(Value),
    /// A slot that is only there if the condition holds.
    SlotIf(Value, Value),
    /// A pointer to it, and its length.
    String(Value, Value),
}

impl Body<'_, '_, '_> {
    /// C leaves it undefined what a call does whose arguments do not fit its format, and such a call may never be
    /// reached. So it is not refused: it prints the format as it is written, and gives -1.
    pub fn printf(&mut self, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let format = self.pointer(inst, 0)?;
        let is_printable = |ty: Type| ty.is_number() || ty.space().is_some();
        let mut arguments = Vec::new();
        for index in 1..inst.operands.len() {
            let argument = self.leaves(inst.word(index)?)?;
            let is_plain = self.t.type_of(inst.word(index)?)?.odd_bits.is_none();
            match argument[..] {
                [value] if is_plain && is_printable(b.ty(value)) => arguments.push(value),
                // What follows cannot be matched to its conversion either.
                _ => break,
            }
        }
        if let Some(text) = self.literal_string(inst.word(0)?)? {
            return Ok(print(b, &text, &arguments).unwrap_or_else(|| misfit(b, format)));
        }
        let (items, fits) = items_at_run_time(b, format, &arguments);
        Ok(b.if_else(fits, || smallvec![write_record(b, &items)], || smallvec![misfit(b, format)])[0])
    }

    /// The text of the constant variable that `pointer` points to the start of, if that is known.
    fn literal_string(&mut self, mut pointer: Id) -> Result<Option<String>> {
        const MAX_CASTS: usize = 8;
        for _ in 0..MAX_CASTS {
            let inst = self.t.spirv.definition(pointer)?;
            let (op, inst) = if inst.op == Spv::SpecConstantOp {
                (Spv::from_u32(inst.word(0)?), inst.skip(1))
            } else {
                (Some(inst.op), inst)
            };
            let inst = inst.skip(usize::from(op.is_some_and(is_untyped_chain)));
            let stays =
                inst.words_from(1).iter().all(|&index| self.t.spirv.integer(index).is_ok_and(|index| index == 0));
            match op {
                _ if inst.is_variable() && inst.initializer().is_some() => {
                    let (space, pointee) = self.t.pointee_of(pointer)?;
                    if space != Space::Constant && !self.t.spirv.is_decorated(pointer, Decoration::Constant) {
                        break;
                    }
                    let bytes = self.t.initializer(inst.initializer(), pointee.memory.size())?.bytes;
                    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
                    return Ok(Some(String::from_utf8_lossy(text).into_owned()));
                }
                Some(Spv::Bitcast | Spv::PtrCastToGeneric | Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain)
                    if stays =>
                {
                    pointer = inst.word(0)?
                }
                Some(op) if is_untyped_chain(op) && stays => pointer = inst.word(0)?,
                _ => break,
            }
        }
        Ok(None)
    }
}

/// Gives `printf`'s result, or nothing if the arguments do not fit the format.
pub fn print(b: &Builder, format: &str, arguments: &[Value]) -> Option<Value> {
    literal_items(b, format, arguments).map(|items| write_record(b, &items))
}

fn text_items(b: &Builder, text: &str) -> Vec<Item> {
    let slots = [text.len() as u64].into_iter().chain(text.as_bytes().chunks(SLOT as usize).map(little_endian));
    slots.map(|bits| Item::Slot(b.constant(Type::I64, bits))).collect()
}

fn string_items(b: &Builder, string: Value) -> [Item; 2] {
    let length = string_length(b, string);
    [Item::Slot(length), Item::String(string, length)]
}

fn number_items(b: &Builder, value: Value) -> Vec<Item> {
    let number = if b.ty(value).space().is_some() { b.ptr_to_int(value) } else { value };
    let header = b.constant(Type::I64, number_header(b.ty(number)));
    [header].into_iter().chain(b.lanes(b.u2u(64, b.to_bits(number)))).map(Item::Slot).collect()
}

fn kinds_that_fit(ty: Type) -> &'static [&'static str] {
    match ty.space() {
        Some(_) => &[INTEGER_KINDS, STRING_KINDS],
        None if ty.is_float() => &[FLOAT_KINDS],
        None => &[INTEGER_KINDS],
    }
}

/// The record for a format that is known, if the arguments fit it.
fn literal_items(b: &Builder, format: &str, arguments: &[Value]) -> Option<Vec<Item>> {
    let mut items = text_items(b, format);
    let mut arguments = arguments.iter().copied();
    for piece in parse_format(format).ok()? {
        let Piece::Conversion(conversion) = piece else { continue };
        let argument = arguments.next()?;
        kinds_that_fit(b.ty(argument)).iter().find(|kinds| kinds.contains(conversion.kind))?;
        match conversion.kind {
            's' => items.extend(string_items(b, argument)),
            _ => items.extend(number_items(b, argument)),
        }
    }
    Some(items)
}

/// The record for a format that the kernel has to read itself, and whether the arguments fit that.
fn items_at_run_time(b: &Builder, format: Value, arguments: &[Value]) -> (Vec<Item>, Value) {
    let mut items = Vec::from(string_items(b, format));
    let mut fits = b.constant(Type::BOOL, true);
    let mut position = b.constant(Type::I64, 0);
    for &argument in arguments {
        let kind;
        (kind, position) = next_conversion(b, format, position);
        let is_spare = b.ieq(kind, 0);
        fits = b.iand(fits, b.ior(is_spare, is_among(b, kind, kinds_that_fit(b.ty(argument)))));
        if b.ty(argument).space().is_none() {
            items.extend(number_items(b, argument));
            continue;
        }
        let is_string = is_among(b, kind, &[STRING_KINDS]);
        let length =
            b.if_else(is_string, || smallvec![string_length(b, argument)], || smallvec![b.constant(Type::I64, 0)])[0];
        items.push(Item::Slot(b.bcsel(is_string, length, number_header(Type::I64))));
        items.push(Item::String(argument, length));
        items.push(Item::SlotIf(b.inot(is_string), b.ptr_to_int(argument)));
    }
    (items, b.iand(fits, b.ieq(next_conversion(b, format, position).0, 0)))
}

/// Whether a character of 32 bits is one of the letters.
fn is_among(b: &Builder, character: Value, letters: &[&str]) -> Value {
    let letters = letters.iter().flat_map(|letters| letters.bytes());
    letters.fold(b.constant(Type::BOOL, false), |found, letter| b.ior(found, b.ieq(character, u32::from(letter))))
}

/// The letter that ends the first conversion from `start` on, or 0 at the end of the format, and where to go on.
fn next_conversion(b: &Builder, format: Value, start: Value) -> (Value, Value) {
    // The state is twice the position, plus one inside a conversion.
    let character = |state| b.u2u(32, b.load(Type::I8, b.ptr_add(format, b.ushr(state, 1)), 1, 0));
    let goes_on = |state| {
        let character = character(state);
        let is_inside = b.ine(b.iand(state, 1), 0);
        let ends = b.iand(is_inside, is_among(b, character, &[INTEGER_KINDS, FLOAT_KINDS, STRING_KINDS]));
        b.iand(b.ine(character, 0), b.inot(ends))
    };
    let step = |state| b.iadd(b.ixor(state, b.b2i(64, b.ieq(character(state), u32::from(b'%')))), 2);
    let end = b.while_loop(b.iadd(start, start), goes_on, step);
    let kind = character(end);
    (kind, b.iadd(b.ushr(end, 1), b.b2i(64, b.ine(kind, 0))))
}

fn misfit(b: &Builder, format: Value) -> Value {
    write_record(b, &text_items(b, "%s").into_iter().chain(string_items(b, format)).collect::<Vec<_>>());
    b.constant(Type::I32, -1)
}

fn string_length(b: &Builder, string: Value) -> Value {
    let goes_on = |length| b.ine(b.load(Type::I8, b.ptr_add(string, length), 1, 0), 0);
    b.while_loop(b.constant(Type::I64, 0), goes_on, |length| b.iadd(length, 1))
}

fn size_of_item(b: &Builder, item: &Item) -> Value {
    match *item {
        Item::Slot(_) => b.constant(Type::I64, SLOT),
        Item::SlotIf(is_there, _) => b.bcsel(is_there, b.constant(Type::I64, SLOT), 0),
        Item::String(_, length) => b.iand(b.iadd(length, SLOT - 1), !(SLOT - 1)),
    }
}

/// Gives `printf`'s result: 0, or -1 if the buffer is full.
fn write_record(b: &Builder, items: &[Item]) -> Value {
    let size = items.iter().fold(b.constant(Type::I64, SLOT), |size, item| b.iadd(size, size_of_item(b, item)));
    let counter = b.int_to_ptr(Type::pointer(Space::Global), b.load_input(Input::Printf));
    let add = |bytes: Value| b.atomic(counter, bytes, 0, AtomicOp::IAdd, Scope::Device, Order::Relaxed);
    let room = b.iadd(b.u2u(64, b.load(Type::I32, b.offset(counter, 4), 4, 0)), BUFFER_BYTES);
    // A full buffer's count stays where it is, so that it cannot wrap.
    let has_room = b.ult(b.u2u(64, add(b.constant(Type::I32, 0))), room);
    let start = b.iadd(b.u2u(64, add(b.bcsel(has_room, b.u2u(32, size), 0))), SLOT);
    let record = b.ptr_add(counter, start);
    let fits = b.uge(room, b.iadd(start, size));
    let when = |condition, build: &dyn Fn()| {
        let built = || {
            build();
            Values::new()
        };
        b.if_else(condition, built, Values::new);
    };
    // The size of the first record that does not fit tells the host where to stop.
    when(b.ult(start, room), &|| b.store(record, size, 8, 0));
    when(fits, &|| {
        let mut place = b.offset(record, SLOT);
        for item in items {
            match *item {
                Item::Slot(value) => b.store(place, value, 8, 0),
                Item::SlotIf(is_there, value) => when(is_there, &|| b.store(place, value, 8, 0)),
                Item::String(string, length) => b.copy(place, string, length, 8, 1, 0),
            }
            place = b.ptr_add(place, size_of_item(b, item));
        }
    });
    b.bcsel(fits, b.constant(Type::I32, 0), -1)
}
