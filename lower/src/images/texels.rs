//! Access to one texel, with the part of the format's conversion that the device does not do.

use vulclan_ir::image::{ChannelType, ImageKind};
use vulclan_ir::{Builder, Type, Value, Values};

use super::channels::Order;

/// An image argument, as one of its descriptors shows it.
pub struct Image<'b, 'f> {
    pub b: &'b Builder<'f>,
    pub kind: ImageKind,
    pub binding: u32,
    pub is_float: bool,
    pub size: [Value; 3],
    /// In pixels, for a 2D image that lies in a buffer.
    pub row_pitch: Option<Value>,
    pub order: Order<'b, 'f>,
    pub channel_type: Value,
}

impl Image<'_, '_> {
    /// The texel nearest to `place`, since Vulkan leaves a fetch outside the image undefined.
    pub fn fetch(&self, place: &[Value]) -> Value {
        let b = self.b;
        let inside = |(&index, size): (&Value, Value)| b.imax(b.imin(index, b.isub(size, 1)), 0);
        let ty = if self.is_float { Type::F32 } else { Type::I32 }.with_lanes(4);
        let place: Values = place.iter().zip(self.size).map(inside).collect();
        let texel = b.texel_fetch(ty, self.in_descriptor(&place), self.binding);
        if self.is_float { self.order.decode_srgb(texel) } else { texel }
    }

    fn in_descriptor(&self, place: &[Value]) -> Value {
        let b = self.b;
        self.row_pitch.map_or_else(|| b.vec(place), |pitch| b.iadd(b.imul(place[1], pitch), place[0]))
    }

    pub fn contains(&self, place: &[Value]) -> Value {
        let b = self.b;
        let inside = place.iter().zip(self.size).map(|(&index, size)| b.ult(index, size));
        inside.fold(b.constant(Type::BOOL, true), |all, this| b.iand(all, this))
    }

    /// The texel of a pixel of zeros.
    pub fn border(&self) -> Value {
        let b = self.b;
        let alpha = b.b2i(32, self.order.is(|order| order.channels() < 4));
        let alpha = if self.is_float { b.u2f(32, alpha) } else { alpha };
        let zero = b.constant(b.ty(alpha), 0);
        b.vec(&[zero, zero, zero, alpha])
    }

    pub fn convert_read(&self, texel: Value) -> Value {
        let b = self.b;
        if self.is_float {
            return self.order.to_color(texel);
        }
        let shift = b.splat(b.bcsel(self.is_signed(), self.spare_bits(), 0), 4);
        self.order.to_color(b.ishr(b.ishl(texel, shift), shift))
    }

    /// A write outside the image is dropped.
    pub fn write(&self, place: &[Value], color: Value) {
        let b = self.b;
        let color = if self.is_float { self.order.encode_srgb(self.without_nans(color)) } else { self.saturate(color) };
        let texel = self.order.to_texel(color);
        let store = || {
            b.texel_store(self.in_descriptor(place), texel, self.binding);
            Values::new()
        };
        b.if_else(self.contains(place), store, Values::new);
    }

    /// OpenCL stores a NaN in a normalized channel as 0, and lavapipe as the largest value.
    fn without_nans(&self, color: Value) -> Value {
        let b = self.b;
        let is_normalized = b.splat(b.ult(self.channel_type, ChannelType::HalfFloat as u32), 4);
        b.bcsel(b.iand(is_normalized, b.is_nan(color)), 0.0, color)
    }

    /// Vulkan leaves the store of an integer that does not fit undefined.
    fn saturate(&self, color: Value) -> Value {
        let b = self.b;
        let mask = b.splat(b.ushr(b.constant(Type::I32, -1), self.spare_bits()), 4);
        let max = b.ushr(mask, 1);
        let signed = b.iand(b.imax(b.imin(color, max), b.inot(max)), mask);
        b.bcsel(b.splat(self.is_signed(), 4), signed, b.umin(color, mask))
    }

    fn is_signed(&self) -> Value {
        self.b.ult(self.channel_type, ChannelType::UnsignedInt8 as u32)
    }

    /// How much narrower than 32 bits an integer channel is.
    fn spare_bits(&self) -> Value {
        let b = self.b;
        let is_either = |types: [ChannelType; 2]| {
            b.ior(b.ieq(self.channel_type, types[0] as u32), b.ieq(self.channel_type, types[1] as u32))
        };
        let wider =
            b.bcsel(is_either([ChannelType::SignedInt16, ChannelType::UnsignedInt16]), b.constant(Type::I32, 16), 0);
        b.bcsel(is_either([ChannelType::SignedInt8, ChannelType::UnsignedInt8]), 24, wider)
    }
}
