//! OpenCL C's scalar and vector types by name. Unlike the IR's, their integers have a sign.

use std::fmt;

use crate::Type;
use crate::float::Format;
use crate::types::sign_extend;

const LANES: [(&str, Type, bool); 11] = [
    ("char", Type::I8, true),
    ("uchar", Type::I8, false),
    ("short", Type::I16, true),
    ("ushort", Type::I16, false),
    ("int", Type::I32, true),
    ("uint", Type::I32, false),
    ("long", Type::I64, true),
    ("ulong", Type::I64, false),
    ("half", Type::F16, true),
    ("float", Type::F32, true),
    ("double", Type::F64, true),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementType {
    /// A scalar or a vector of numbers.
    pub ty: Type,
    /// Always set for floats.
    pub signed: bool,
}

impl ElementType {
    pub fn named(name: &str) -> Option<ElementType> {
        let lane = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let &(_, ty, signed) = LANES.iter().find(|known| known.0 == lane)?;
        let lanes = match &name[lane.len()..] {
            "" => 1,
            count @ ("2" | "3" | "4" | "8" | "16") => count.parse().ok()?,
            _ => return None,
        };
        Some(ElementType { ty: ty.with_lanes(lanes), signed })
    }

    pub fn lane(self) -> ElementType {
        ElementType { ty: self.ty.lane(), ..self }
    }

    /// The bytes from one element of an array to the next.
    pub fn stride(self) -> usize {
        self.ty.padded_bytes() as usize
    }

    pub fn lane_bytes(self) -> usize {
        self.ty.lane_bytes() as usize
    }

    /// The number that an integer lane holds.
    pub fn integer(self, bits: u64) -> i128 {
        if self.signed { sign_extend(bits, self.ty.bits()).into() } else { bits.into() }
    }

    /// One lane as text that reads back as the same number.
    pub fn show(self, bits: u64) -> String {
        match self.ty.lane() {
            Type::F64 => format!("{:?}", f64::from_bits(bits)),
            ty if ty.is_float() => format!("{:?}", Format(ty.bits()).decode(bits) as f32),
            _ => self.integer(bits).to_string(),
        }
    }

    /// The place of the lane at a byte offset in an array of this type, such as `[3]` or `[3].s1`.
    pub fn place(self, offset: usize) -> String {
        let index = offset / self.stride();
        let lane = offset % self.stride() / self.lane_bytes();
        if self.ty.is_vector() { format!("[{index}].s{lane:x}") } else { format!("[{index}]") }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lane = LANES.iter().find(|&&(_, ty, signed)| ty == self.ty.lane() && signed == self.signed);
        f.write_str(lane.map_or("?", |lane| lane.0))?;
        if self.ty.is_vector() { write!(f, "{}", self.ty.lanes) } else { Ok(()) }
    }
}
