//! The types of SSA values, and the declared types of memory.

use std::fmt;
use std::sync::Arc;

/// An OpenCL address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

impl Space {
    pub const ALL: [Space; 5] = [Space::Private, Space::Local, Space::Global, Space::Constant, Space::Generic];

    /// Where private memory starts. The top three bits of an address tell the spaces apart: device addresses have
    /// them all clear or all set. So a generic pointer needs no other tag, and no object has address 0.
    pub const PRIVATE_BASE: u64 = 1 << Self::TAG_SHIFT;
    /// Where local memory starts.
    pub const LOCAL_BASE: u64 = 2 << Self::TAG_SHIFT;
    pub const TAG_SHIFT: u32 = 61;

    pub fn name(self) -> &'static str {
        match self {
            Space::Private => "private",
            Space::Local => "local",
            Space::Global => "global",
            Space::Constant => "constant",
            Space::Generic => "generic",
        }
    }
}

/// One lane of a value. Integers have no sign: the op supplies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Int(u8),
    Float(u8),
    Pointer(Space),
    Image,
    Sampler,
}

/// The type of an SSA value: a scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Type {
    pub const BOOL: Type = Type::of(Scalar::Bool);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const F16: Type = Type::float(16);
    pub const F32: Type = Type::float(32);
    pub const F64: Type = Type::float(64);
    /// One bit for each work-item of a sub-group.
    pub const BALLOT: Type = Type { lanes: 4, ..Type::I32 };
    pub const IMAGE: Type = Type::of(Scalar::Image);
    pub const SAMPLER: Type = Type::of(Scalar::Sampler);
    pub const MAX_LANES: usize = 16;

    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    pub const fn int(bits: u32) -> Type {
        Type::of(Scalar::Int(bits as u8))
    }

    pub const fn float(bits: u32) -> Type {
        Type::of(Scalar::Float(bits as u8))
    }

    pub const fn pointer(space: Space) -> Type {
        Type::of(Scalar::Pointer(space))
    }

    #[inline]
    pub fn lanes(self) -> usize {
        self.lanes.into()
    }

    pub fn with_lanes(self, lanes: usize) -> Type {
        Type { lanes: lanes as u8, ..self }
    }

    /// The same number of lanes, each of type `lane`.
    pub fn with_lane(self, lane: Type) -> Type {
        Type { scalar: lane.scalar, ..self }
    }

    /// The same kind of number and the same lanes, at another width.
    pub fn with_bits(self, bits: u32) -> Type {
        self.with_lane(if self.is_float() { Type::float(bits) } else { Type::int(bits) })
    }

    /// Integers of the same width and lanes.
    pub fn as_int(self) -> Type {
        self.with_lane(Type::int(self.bits()))
    }

    pub fn lane(self) -> Type {
        Type::of(self.scalar)
    }

    /// The width of one lane.
    #[inline]
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Bool => 1,
            Scalar::Int(bits) | Scalar::Float(bits) => bits.into(),
            Scalar::Pointer(_) | Scalar::Image | Scalar::Sampler => 64,
        }
    }

    /// All the bits of one lane.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The top bit of one lane.
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bytes that one lane takes in memory. A boolean is stored as 32 bits.
    #[inline]
    pub fn lane_bytes(self) -> u64 {
        if self.is_bool() { 4 } else { u64::from(self.bits() / 8) }
    }

    /// The bytes that a load or a store touches.
    #[inline]
    pub fn bytes(self) -> u64 {
        self.lane_bytes() * u64::from(self.lanes)
    }

    /// The size and the alignment in OpenCL C, where three lanes take the room of four.
    pub fn padded_bytes(self) -> u64 {
        self.bytes().next_power_of_two()
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    #[inline]
    pub fn is_bool(self) -> bool {
        self.scalar == Scalar::Bool
    }

    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    pub fn is_number(self) -> bool {
        self.is_int() || self.is_float()
    }

    /// The address space, if this is a pointer.
    #[inline]
    pub fn space(self) -> Option<Space> {
        match self.scalar {
            Scalar::Pointer(space) => Some(space),
            _ => None,
        }
    }

    pub fn is_valid(self) -> bool {
        match self.scalar {
            _ if !(1..=Self::MAX_LANES).contains(&self.lanes()) => false,
            Scalar::Bool => true,
            Scalar::Int(bits) => matches!(bits, 8 | 16 | 32 | 64),
            Scalar::Float(bits) => matches!(bits, 16 | 32 | 64),
            Scalar::Pointer(_) | Scalar::Image | Scalar::Sampler => self.lanes == 1,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.scalar {
            Scalar::Bool => write!(f, "bool"),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Float(bits) => write!(f, "f{bits}"),
            Scalar::Pointer(space) => write!(f, "ptr.{}", space.name()),
            Scalar::Image => write!(f, "image"),
            Scalar::Sampler => write!(f, "sampler"),
        }?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

/// The declared type of a variable, laid out as in OpenCL C. It only advises: any access may reinterpret the bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MemType {
    Value(Type),
    Array { element: Arc<MemType>, length: u64 },
    Struct { fields: Arc<[Field]>, size: u64, align: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: u64,
    pub ty: MemType,
}

impl MemType {
    /// The largest object that a module may declare.
    pub const MAX_SIZE: u64 = 1 << 30;
    /// How deeply arrays and structs may nest.
    pub const MAX_DEPTH: usize = 128;

    pub fn array(element: MemType, length: u64) -> MemType {
        MemType::Array { element: Arc::new(element), length }
    }

    /// Lays `members` out in order, with padding unless `packed`.
    pub fn structure(members: impl IntoIterator<Item = MemType>, packed: bool) -> MemType {
        let mut size = 0u64;
        let mut align = 1;
        let place = |ty: MemType| {
            let member_align = if packed { 1 } else { ty.align() };
            let offset = size.next_multiple_of(member_align);
            size = offset + ty.size();
            align = align.max(member_align);
            Field { offset, ty }
        };
        let fields = members.into_iter().map(place).collect();
        MemType::Struct { fields, size: size.next_multiple_of(align), align }
    }

    pub fn size(&self) -> u64 {
        match self {
            MemType::Value(ty) => ty.padded_bytes(),
            MemType::Array { element, length } => element.size().saturating_mul(*length),
            MemType::Struct { size, .. } => *size,
        }
    }

    pub fn align(&self) -> u64 {
        match self {
            MemType::Value(ty) => ty.padded_bytes(),
            MemType::Array { element, .. } => element.align(),
            MemType::Struct { align, .. } => *align,
        }
    }

    /// The offset and the type of the scalar or vector that holds byte `offset`, unless that byte is padding.
    pub fn leaf_at(&self, offset: u64) -> Option<(u64, Type)> {
        let (start, inner) = match self {
            _ if offset >= self.size() => return None,
            MemType::Value(ty) => return Some((0, *ty)),
            MemType::Array { element, .. } => (offset - offset % element.size(), &**element),
            MemType::Struct { fields, .. } => {
                let field = fields[..fields.partition_point(|field| field.offset <= offset)].last()?;
                (field.offset, &field.ty)
            }
        };
        inner.leaf_at(offset - start).map(|(inner_start, ty)| (start + inner_start, ty))
    }
}

impl fmt::Display for MemType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            MemType::Value(ty) => write!(f, "{ty}"),
            MemType::Array { element, length } => write!(f, "[{length} x {element}]"),
            MemType::Struct { fields, align, .. } => {
                let members: Vec<_> = fields.iter().map(|field| field.ty.to_string()).collect();
                let packed = fields.iter().any(|field| field.ty.align() > *align);
                write!(f, "{}{{{}}}", if packed { "packed " } else { "" }, members.join(", "))
            }
        }
    }
}

/// The bits of a scalar of up to eight bytes, as memory holds it.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The signed number that the low `width` bits hold.
#[inline]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}
