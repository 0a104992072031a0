//! Pixel formats, and OpenCL's conversions between a stored channel and a kernel's value ("Conversion Rules" in the
//! OpenCL C specification).

use std::fmt;

use super::srgb;
use crate::float::Format;
use crate::types::sign_extend;
use crate::{ElementType, Type};

/// The channels of a pixel, in the order of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChannelOrder {
    R = 0x10b0,
    A = 0x10b1,
    Rg = 0x10b2,
    Rgba = 0x10b5,
    Bgra = 0x10b6,
    Intensity = 0x10b8,
    Luminance = 0x10b9,
    Depth = 0x10bd,
    Srgba = 0x10c1,
    Sbgra = 0x10c2,
}

/// How a channel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChannelType {
    SnormInt8 = 0x10d0,
    SnormInt16 = 0x10d1,
    UnormInt8 = 0x10d2,
    UnormInt16 = 0x10d3,
    SignedInt8 = 0x10d7,
    SignedInt16 = 0x10d8,
    SignedInt32 = 0x10d9,
    UnsignedInt8 = 0x10da,
    UnsignedInt16 = 0x10db,
    UnsignedInt32 = 0x10dc,
    HalfFloat = 0x10dd,
    Float = 0x10de,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Snorm,
    Unorm,
    Signed,
    Unsigned,
    Float,
}

/// Stands for a component that no channel has. It reads as 0, or as 1 if it is alpha.
const NONE: Option<usize> = None;

/// Each with its name, and the stored channel that red, green, blue and alpha are read from.
const ORDERS: [(ChannelOrder, &str, [Option<usize>; 4]); 10] = [
    (ChannelOrder::R, "R", [Some(0), NONE, NONE, NONE]),
    (ChannelOrder::Rg, "RG", [Some(0), Some(1), NONE, NONE]),
    (ChannelOrder::Rgba, "RGBA", [Some(0), Some(1), Some(2), Some(3)]),
    (ChannelOrder::Bgra, "BGRA", [Some(2), Some(1), Some(0), Some(3)]),
    (ChannelOrder::A, "A", [NONE, NONE, NONE, Some(0)]),
    (ChannelOrder::Intensity, "INTENSITY", [Some(0), Some(0), Some(0), Some(0)]),
    (ChannelOrder::Luminance, "LUMINANCE", [Some(0), Some(0), Some(0), NONE]),
    (ChannelOrder::Depth, "DEPTH", [Some(0), NONE, NONE, NONE]),
    (ChannelOrder::Srgba, "sRGBA", [Some(0), Some(1), Some(2), Some(3)]),
    (ChannelOrder::Sbgra, "sBGRA", [Some(2), Some(1), Some(0), Some(3)]),
];

const TYPES: [(ChannelType, &str, Encoding, u32); 12] = [
    (ChannelType::SnormInt8, "SNORM_INT8", Encoding::Snorm, 8),
    (ChannelType::SnormInt16, "SNORM_INT16", Encoding::Snorm, 16),
    (ChannelType::UnormInt8, "UNORM_INT8", Encoding::Unorm, 8),
    (ChannelType::UnormInt16, "UNORM_INT16", Encoding::Unorm, 16),
    (ChannelType::SignedInt8, "SIGNED_INT8", Encoding::Signed, 8),
    (ChannelType::SignedInt16, "SIGNED_INT16", Encoding::Signed, 16),
    (ChannelType::SignedInt32, "SIGNED_INT32", Encoding::Signed, 32),
    (ChannelType::UnsignedInt8, "UNSIGNED_INT8", Encoding::Unsigned, 8),
    (ChannelType::UnsignedInt16, "UNSIGNED_INT16", Encoding::Unsigned, 16),
    (ChannelType::UnsignedInt32, "UNSIGNED_INT32", Encoding::Unsigned, 32),
    (ChannelType::HalfFloat, "HALF_FLOAT", Encoding::Float, 16),
    (ChannelType::Float, "FLOAT", Encoding::Float, 32),
];

impl ChannelOrder {
    pub fn all() -> impl Iterator<Item = ChannelOrder> {
        ORDERS.into_iter().map(|row| row.0)
    }

    fn row(self) -> &'static (ChannelOrder, &'static str, [Option<usize>; 4]) {
        ORDERS.iter().find(|row| row.0 == self).expect("every order has a row")
    }

    /// The stored channel that each of red, green, blue and alpha is read from, if any.
    pub fn sources(self) -> [Option<usize>; 4] {
        self.row().2
    }

    pub fn channels(self) -> usize {
        self.sources().into_iter().flatten().max().map_or(0, |last| last + 1)
    }

    /// Which of red, green, blue and alpha each stored channel is written from.
    pub fn components(self) -> impl Iterator<Item = usize> {
        let sources = self.sources();
        (0..self.channels()).filter_map(move |channel| sources.iter().position(|&source| source == Some(channel)))
    }

    pub fn is_srgb(self) -> bool {
        matches!(self, ChannelOrder::Srgba | ChannelOrder::Sbgra)
    }

    /// The order with the same bytes in which they are not sRGB's.
    pub fn linear(self) -> ChannelOrder {
        match self {
            ChannelOrder::Srgba => ChannelOrder::Rgba,
            ChannelOrder::Sbgra => ChannelOrder::Bgra,
            other => other,
        }
    }
}

impl ChannelType {
    fn row(self) -> (ChannelType, &'static str, Encoding, u32) {
        TYPES.into_iter().find(|row| row.0 == self).expect("every type has a row")
    }

    pub fn encoding(self) -> Encoding {
        self.row().2
    }

    pub fn bits(self) -> u32 {
        self.row().3
    }

    /// Whether a kernel sees floats, and not integers.
    pub fn is_float(self) -> bool {
        !matches!(self.encoding(), Encoding::Signed | Encoding::Unsigned)
    }

    /// The stored integer that stands for 1.0, if the type is normalized.
    pub fn scale(self) -> Option<f32> {
        let mask = Type::int(self.bits()).mask();
        match self.encoding() {
            Encoding::Snorm => Some((mask >> 1) as f32),
            Encoding::Unorm => Some(mask as f32),
            _ => None,
        }
    }

    /// The bits of the `float`, `int` or `uint` that a kernel reads from a stored channel.
    pub fn decode(self, stored: u64) -> u32 {
        let signed = sign_extend(stored, self.bits());
        match (self.encoding(), self.scale()) {
            (Encoding::Snorm, Some(scale)) => (signed as f32 / scale).max(-1.0).to_bits(),
            (_, Some(scale)) => (stored as f32 / scale).to_bits(),
            (Encoding::Signed, _) => signed as u32,
            (Encoding::Float, _) if self.bits() == 16 => (Format(16).decode(stored) as f32).to_bits(),
            _ => stored as u32,
        }
    }

    /// What is stored for the bits of a kernel's value.
    pub fn encode(self, value: u32) -> u64 {
        let float = f32::from_bits(value);
        let mask = Type::int(self.bits()).mask();
        let max = (mask >> 1) as i64;
        mask & match (self.encoding(), self.scale()) {
            // A cast makes a NaN 0.
            (Encoding::Snorm, Some(scale)) => (float.clamp(-1.0, 1.0) * scale).round_ties_even() as i64 as u64,
            (_, Some(scale)) => (float.clamp(0.0, 1.0) * scale).round_ties_even() as u64,
            (Encoding::Signed, _) => i64::from(value as i32).clamp(-max - 1, max) as u64,
            (Encoding::Float, _) if self.bits() == 16 => Format(16).encode(float.into()),
            _ => mask.min(value.into()),
        }
    }
}

/// How a pixel is stored. It displays by OpenCL's names, as in `RGBA UNORM_INT8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

impl ImageFormat {
    /// The size of a pixel.
    pub fn pixel_bytes(self) -> usize {
        self.order.channels() * self.channel_type.bits() as usize / 8
    }

    /// The pairs that OpenCL allows.
    pub fn all() -> impl Iterator<Item = ImageFormat> {
        let with_order = |order| TYPES.map(|(channel_type, ..)| ImageFormat { order, channel_type });
        ChannelOrder::all().flat_map(with_order).filter(|&ImageFormat { order, channel_type }| match order {
            ChannelOrder::Bgra => channel_type.bits() == 8,
            ChannelOrder::Intensity | ChannelOrder::Luminance => channel_type.is_float(),
            ChannelOrder::Depth => matches!(channel_type, ChannelType::UnormInt16 | ChannelType::Float),
            ChannelOrder::Srgba | ChannelOrder::Sbgra => channel_type == ChannelType::UnormInt8,
            _ => true,
        })
    }

    /// By OpenCL's names in any case, with no `CL_`.
    pub fn named(order: &str, channel_type: &str) -> Option<ImageFormat> {
        ImageFormat::all().find(|format| format.to_string().eq_ignore_ascii_case(&format!("{order} {channel_type}")))
    }

    /// The format of the Vulkan image with the same bytes. Kernels order the channels and convert sRGB, since a view that
    /// is written to cannot, and extend signs, which SPIR-V before 1.4 does not tell.
    pub fn on_device(self) -> ImageFormat {
        let order = match self.order.channels() {
            1 => ChannelOrder::R,
            2 => ChannelOrder::Rg,
            _ => ChannelOrder::Rgba,
        };
        let channel_type = match self.channel_type {
            ChannelType::SignedInt8 => ChannelType::UnsignedInt8,
            ChannelType::SignedInt16 => ChannelType::UnsignedInt16,
            ChannelType::SignedInt32 => ChannelType::UnsignedInt32,
            other => other,
        };
        ImageFormat { order, channel_type }
    }

    /// A stored pixel as a vector of numbers.
    pub fn element(self) -> ElementType {
        let encoding = self.channel_type.encoding();
        let bits = self.channel_type.bits();
        let lane = if encoding == Encoding::Float { Type::float(bits) } else { Type::int(bits) };
        let signed = !matches!(encoding, Encoding::Unorm | Encoding::Unsigned);
        ElementType { ty: lane.with_lanes(self.order.channels()), signed }
    }

    /// The stored bytes for a kernel's red, green, blue and alpha.
    pub fn encode(self, color: [u32; 4]) -> Vec<u8> {
        let size = self.channel_type.bits() as usize / 8;
        let channel = |component: usize| {
            let stored = self.channel_type.encode(self.compress(component, color[component]));
            stored.to_le_bytes().into_iter().take(size)
        };
        self.order.components().flat_map(channel).collect()
    }

    /// Whether a component is stored along sRGB's curve. Alpha never is.
    pub fn is_curved(self, component: usize) -> bool {
        self.order.is_srgb() && component < 3
    }

    /// The bits of the value that a component's channel is given for a kernel's.
    pub fn compress(self, component: usize, bits: u32) -> u32 {
        if self.is_curved(component) { (srgb::from_linear(f32::from_bits(bits).into()) as f32).to_bits() } else { bits }
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.order.row().1, self.channel_type.row().1)
    }
}
