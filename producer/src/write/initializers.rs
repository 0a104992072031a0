//! Initializers, as the bytes and addresses that the data layout makes of them.
//!
//! A variable's type means nothing to those who use it, so its initializer may have any type of the right size. It is a
//! packed struct of arrays, nested so that no instruction outgrows SPIR-V's limits however long a table is.

use rspirv::spirv::Op;
use vulclan_ir::little_endian;
use vulclan_ir::ops::sign_extend;

use super::types::MAX_MEMBERS;
use super::{Id, Writer};
use crate::llvm::{
    Binary, Cast, ConstantId, ConstantKind, Definition, GlobalId, MAX_DEPTH, Operation, Type, TypeId, Value,
};
use crate::{Error, Result, malformed, unsupported};

/// Fewer zeros than this are written out among the bytes around them.
const LONG_GAP: u64 = 256;
/// From this size on, bytes are written eight at a time, which halves the IDs that they take.
const LARGE_TABLE: usize = 1 << 20;
const MAX_ELEMENTS: usize = 1 << 15;
const ADDRESS_BYTES: u64 = 8;

/// A number, or that many bytes past the start of a variable.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Option<GlobalId>,
    pub offset: u64,
}

enum Piece {
    Bytes(Vec<u8>),
    Zeros(u64),
    Address(GlobalId, u64),
}

/// What a variable starts as. It grows from the lowest address up.
#[derive(Default)]
pub struct Content {
    pieces: Vec<Piece>,
    size: u64,
}

impl Content {
    pub fn targets(&self) -> impl Iterator<Item = GlobalId> {
        self.pieces.iter().filter_map(|piece| if let &Piece::Address(target, _) = piece { Some(target) } else { None })
    }

    pub fn is_zero(&self) -> bool {
        self.pieces.iter().all(|piece| match piece {
            Piece::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            Piece::Zeros(_) => true,
            Piece::Address(..) => false,
        })
    }

    fn pad_to(&mut self, offset: u64) {
        match offset - self.size {
            0 => {}
            gap @ LONG_GAP.. => self.pieces.push(Piece::Zeros(gap)),
            gap => self.extend(&[0; LONG_GAP as usize][..gap as usize]),
        }
        self.size = offset;
    }

    fn extend(&mut self, bytes: &[u8]) {
        match self.pieces.last_mut() {
            Some(Piece::Bytes(last)) => last.extend_from_slice(bytes),
            _ => self.pieces.push(Piece::Bytes(bytes.to_vec())),
        }
        self.size += bytes.len() as u64;
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) {
        self.pad_to(offset);
        self.extend(bytes);
    }
}

impl Writer<'_> {
    pub fn content(&self, constant: ConstantId) -> Result<Content> {
        let size = self.module.layout(self.module[constant].ty)?.size;
        let mut content = Content::default();
        self.place(constant, 0, &mut content)?;
        content.pad_to(size);
        Ok(content)
    }

    fn place(&self, id: ConstantId, offset: u64, content: &mut Content) -> Result<()> {
        let constant = &self.module[id];
        let bytes = self.types.total_bits(constant.ty).div_ceil(8) as usize;
        match (&constant.kind, self.types.get(constant.ty)) {
            (ConstantKind::Zero | ConstantKind::Undefined, _) => {}
            (ConstantKind::Number(limbs), _) => {
                content.put(offset, &limbs.iter().flat_map(|limb| limb.to_le_bytes()).collect::<Vec<_>>()[..bytes]);
            }
            (ConstantKind::Data(data), Type::Array { element, .. }) => {
                let stride = self.module.layout(element)?.size;
                let size = self.types.lane_bits(element) as usize / 8;
                let run = if stride == size as u64 { data.len().max(1) } else { size };
                (0..).zip(data.chunks(run)).for_each(|(index, run)| content.put(offset + index * stride, run));
            }
            (ConstantKind::Parts(_) | ConstantKind::Splat(_), Type::Vector { lanes, .. }) => {
                self.check_value_type(constant.ty)?;
                let lanes = match &constant.kind {
                    ConstantKind::Parts(lanes) => lanes.clone(),
                    &ConstantKind::Splat(lane) => vec![lane; lanes as usize],
                    _ => Vec::new(),
                };
                self.place_lanes(&lanes, self.types.lane_bits(constant.ty).into(), offset, content)?;
            }
            (ConstantKind::Parts(elements), Type::Array { element, .. }) => {
                let stride = self.module.layout(element)?.size;
                for (index, &element) in (0..).zip(elements) {
                    self.place(element, offset + index * stride, content)?;
                }
            }
            (ConstantKind::Parts(members), _) => {
                for (&member, start) in members.iter().zip(self.module.layout(constant.ty)?.offsets.iter()) {
                    self.place(member, offset + start, content)?;
                }
            }
            _ => match self.evaluate(id, 0)? {
                Address { base: Some(target), offset: addend } => {
                    content.pad_to(offset);
                    content.pieces.push(Piece::Address(target, addend));
                    content.size += ADDRESS_BYTES;
                }
                Address { base: None, offset: number } => content.put(offset, &number.to_le_bytes()[..bytes]),
            },
        }
        Ok(())
    }

    /// The lanes of a vector lie bit to bit.
    fn place_lanes(&self, lanes: &[ConstantId], bits: u64, offset: u64, content: &mut Content) -> Result<()> {
        if bits.is_multiple_of(8) {
            return (0..)
                .zip(lanes)
                .try_for_each(|(index, &lane)| self.place(lane, offset + index * bits / 8, content));
        }
        let bits = bits as usize;
        let mut packed = vec![0u8; (lanes.len() * bits).div_ceil(8)];
        for (index, &lane) in lanes.iter().enumerate() {
            let limbs = match &self.module[lane].kind {
                ConstantKind::Number(limbs) => limbs.clone(),
                ConstantKind::Zero | ConstantKind::Undefined => continue,
                _ => [self.evaluate(lane, 0)?.offset][..].into(),
            };
            for bit in (0..bits).filter(|bit| limbs[bit / 64] >> (bit % 64) & 1 == 1) {
                let place = index * bits + bit;
                packed[place / 8] |= 1 << (place % 8);
            }
        }
        content.put(offset, &packed);
        Ok(())
    }

    /// The value of a scalar constant of up to 64 bits. `depth` counts the aliases and expressions around it.
    pub fn evaluate(&self, id: ConstantId, depth: usize) -> Result<Address> {
        let constant = &self.module[id];
        let bits = self.types.lane_bits(constant.ty);
        if let ConstantKind::Unsupported(what) = &constant.kind {
            return unsupported(what);
        } else if depth > 2 * MAX_DEPTH {
            return Err(Error::Limit(format!("aliases and constants nest more than {MAX_DEPTH} deep")));
        } else if !(1..=64).contains(&bits) || self.types.lanes(constant.ty).is_some() {
            return unsupported(format!("a constant expression of {}", self.types.describe(constant.ty)));
        }
        let value = match &constant.kind {
            &ConstantKind::Address(global) => match self.module[global].definition {
                Definition::Variable(_) => Address { base: Some(global), offset: 0 },
                Definition::Alias(target) => self.evaluate_alias(global, target, depth)?,
                _ => Address { base: None, offset: self.function_address(global) },
            },
            ConstantKind::Expression(operation) => self.evaluate_operation(operation, bits, depth + 1)?,
            _ => Address { base: None, offset: self.module.number(Value::Constant(id)).unwrap_or(0) },
        };
        if value.base.is_some() && bits < 64 {
            return unsupported("part of an address as a constant");
        }
        Ok(Address { offset: value.offset & u64::MAX >> (64 - bits), ..value })
    }

    /// Each alias is evaluated once, since a chain of them could otherwise take exponential time.
    fn evaluate_alias(&self, alias: GlobalId, target: ConstantId, depth: usize) -> Result<Address> {
        if let Some(&known) = self.aliases.borrow().get(&alias) {
            return Ok(known);
        }
        let address = self.evaluate(target, depth + 1)?;
        self.aliases.borrow_mut().insert(alias, address);
        Ok(address)
    }

    fn evaluate_operation(&self, operation: &Operation, bits: u32, depth: usize) -> Result<Address> {
        let refuse = || unsupported("this kind of constant expression in an initializer");
        let number = |offset| Ok(Address { base: None, offset });
        let operand = |value: Value| match value {
            Value::Constant(id) => Ok((self.evaluate(id, depth)?, self.types.lane_bits(self.module[id].ty))),
            Value::Local(_) => malformed("a constant depends on a variable"),
        };
        match *operation {
            Operation::Cast(Cast::SignExtend, value) => {
                operand(value).and_then(|(value, from)| number(sign_extend(value.offset, from) as u64))
            }
            Operation::Cast(
                Cast::Bits
                | Cast::AddressSpace
                | Cast::PointerToInt
                | Cast::IntToPointer
                | Cast::Truncate
                | Cast::ZeroExtend,
                value,
            ) => Ok(operand(value)?.0),
            Operation::ElementAddress { element, base, ref indices } => {
                let mut address = operand(base)?.0;
                let (offset, scaled) = self.element_offset(element, indices, |index| match index {
                    Value::Constant(id) => self.module[id].ty,
                    Value::Local(_) => TypeId::I64,
                })?;
                address.offset = address.offset.wrapping_add(offset);
                for (index, stride) in scaled {
                    let (Address { base: None, offset: index }, bits) = operand(index)? else { return refuse() };
                    address.offset =
                        address.offset.wrapping_add((sign_extend(index, bits) as u64).wrapping_mul(stride));
                }
                Ok(address)
            }
            Operation::Binary(binary, left, right) => {
                let Address { base: left_base, offset: x } = operand(left)?.0;
                let Address { base: right_base, offset: y } = operand(right)?.0;
                match (binary, left_base, right_base) {
                    (Binary::Add, base, None) | (Binary::Add, None, base) => {
                        Ok(Address { base, offset: x.wrapping_add(y) })
                    }
                    (Binary::Sub, base, None) => Ok(Address { base, offset: x.wrapping_sub(y) }),
                    (Binary::Sub, ..) if left_base == right_base => number(x.wrapping_sub(y)),
                    (Binary::Mul, None, None) => number(x.wrapping_mul(y)),
                    (Binary::And, None, None) => number(x & y),
                    (Binary::Or, None, None) => number(x | y),
                    (Binary::Xor, None, None) => number(x ^ y),
                    (Binary::Shl, None, None) => number(x.wrapping_shl(y as u32)),
                    (Binary::LShr, None, None) => number(x.wrapping_shr(y as u32)),
                    (Binary::AShr, None, None) => number(sign_extend(x, bits).wrapping_shr(y as u32) as u64),
                    _ => refuse(),
                }
            }
            _ => refuse(),
        }
    }

    /// The constant for content that is not empty, with its type.
    pub fn initializer(&self, content: &Content) -> Result<(Id, TypeId)> {
        let mut members = Vec::new();
        for piece in &content.pieces {
            match *piece {
                Piece::Bytes(ref bytes) => {
                    let unit = if bytes.len() >= LARGE_TABLE { 8 } else { 4 };
                    let (words, rest) = bytes.split_at(bytes.len() - bytes.len() % unit);
                    for chunk in words.chunks(MAX_ELEMENTS * unit) {
                        members.push(self.array_constant(chunk, unit));
                        self.binary.check_size()?;
                    }
                    members.extend((!rest.is_empty()).then(|| self.array_constant(rest, 1)));
                }
                Piece::Zeros(size) => {
                    let ty = self.types.array(size, TypeId::I8);
                    members.push((self.null(ty), ty));
                }
                Piece::Address(target, offset) => members.push((self.address_constant(target, offset), TypeId::I64)),
            }
        }
        // An address is no plain constant, and neither is what holds one.
        let op = if content.targets().next().is_some() { Op::SpecConstantComposite } else { Op::ConstantComposite };
        while members.len() > 1 {
            let join = |group: &[(Id, TypeId)]| {
                let (ids, types): (Vec<Id>, Vec<TypeId>) = group.iter().copied().unzip();
                let ty = self.types.structure(&types, true);
                (self.binary.declare_distinct(op, Some(self.type_id(ty)), &ids), ty)
            };
            members = members.chunks(MAX_MEMBERS).map(join).collect();
        }
        Ok(members[0])
    }

    fn array_constant(&self, bytes: &[u8], unit: usize) -> (Id, TypeId) {
        let element = self.types.int(unit as u32 * 8);
        let elements: Vec<Id> = bytes.chunks(unit).map(|bytes| self.number(element, &[little_endian(bytes)])).collect();
        let ty = self.types.array(elements.len() as u64, element);
        (self.binary.declare_distinct(Op::ConstantComposite, Some(self.type_id(ty)), &elements), ty)
    }

    fn address_constant(&self, target: GlobalId, offset: u64) -> Id {
        let ty = Some(self.type_id(TypeId::I64));
        let start = self.binary.declare(Op::SpecConstantOp, ty, &[Op::ConvertPtrToU as u32, self.ids[target.0]]);
        if offset == 0 {
            return start;
        }
        self.binary.declare(Op::SpecConstantOp, ty, &[Op::IAdd as u32, start, self.number(TypeId::I64, &[offset])])
    }
}
