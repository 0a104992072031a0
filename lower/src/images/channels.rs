//! What depends on an image's channel order, which is known only at run time. The device shows the channels in the order
//! of memory, then zeros, and an alpha of 1 if there are fewer than four.

use smallvec::smallvec;
use vulclan_ir::image::{ChannelOrder, srgb};
use vulclan_ir::{Builder, Type, Value, Values};

#[derive(Clone, Copy)]
pub struct Order<'b, 'f> {
    pub b: &'b Builder<'f>,
    pub code: Value,
    pub may_be_srgb: bool,
}

impl Order<'_, '_> {
    /// Whether it is one of those that pass the test.
    pub fn is(self, test: impl Fn(ChannelOrder) -> bool) -> Value {
        let b = self.b;
        // The orders that pass form a set of 32 bits. The shift takes the code modulo 32, which differs for each order.
        let passing: u32 = ChannelOrder::all().filter(|&order| test(order)).map(|order| 1 << (order as u32 % 32)).sum();
        b.ine(b.iand(b.ushr(b.constant(Type::I32, passing), self.code), 1), 0)
    }

    /// Each lane becomes the one that `source` names for the order, or zero if it names none.
    fn permute(self, vector: Value, source: impl Fn(ChannelOrder, usize) -> Option<usize>) -> Value {
        let b = self.b;
        let lanes = b.lanes(vector);
        let zero = b.constant(b.ty(lanes[0]), 0);
        let permuted = |lane: usize| {
            let others = (0..4).filter(|&other| other != lane).map(Some).chain([None]);
            let used = others.filter(|&other| ChannelOrder::all().any(|order| source(order, lane) == other));
            used.fold(lanes[lane], |so_far, other| {
                b.bcsel(self.is(|order| source(order, lane) == other), other.map_or(zero, |other| lanes[other]), so_far)
            })
        };
        b.vec(&(0..4).map(permuted).collect::<Values>())
    }

    pub fn to_color(self, texel: Value) -> Value {
        // In the lanes after an image's channels, the device already gives what OpenCL wants for a missing component.
        self.permute(texel, |order, lane| order.sources()[lane].or((lane >= order.channels()).then_some(lane)))
    }

    pub fn to_texel(self, color: Value) -> Value {
        self.permute(color, |order, lane| order.components().nth(lane).or(Some(lane)))
    }

    pub fn decode_srgb(self, texel: Value) -> Value {
        let b = self.b;
        self.along_curve(texel, |stored| {
            let base = b.fmul(b.fadd(stored, srgb::OFFSET), 1.0 / (1.0 + srgb::OFFSET));
            let is_below_one = b.flt(stored, 1.0);
            let power = b.fexp2(b.fmul(b.flog2(base), srgb::POWER));
            let curved = b.bcsel(is_below_one, power, 1.0);
            b.bcsel(b.fge(srgb::STORED_KNEE, stored), b.fmul(stored, 1.0 / srgb::SLOPE), curved)
        })
    }

    /// The colour has no NaN.
    pub fn encode_srgb(self, color: Value) -> Value {
        let b = self.b;
        self.along_curve(color, |light| {
            let power = b.fexp2(b.fmul(b.flog2(b.fmin(light, 1.0)), 1.0 / srgb::POWER));
            let curved = b.fsub(b.fmul(power, 1.0 + srgb::OFFSET), srgb::OFFSET);
            b.bcsel(b.flt(light, srgb::LINEAR_KNEE), b.fmul(light, srgb::SLOPE), curved)
        })
    }

    /// Converts all but alpha, if the order is sRGB's.
    fn along_curve(self, vector: Value, convert: impl Fn(Value) -> Value) -> Value {
        let b = self.b;
        if !self.may_be_srgb {
            return vector;
        }
        let converted = || {
            let mut lanes = b.lanes(vector);
            lanes[..3].iter_mut().for_each(|lane| *lane = convert(*lane));
            smallvec![b.vec(&lanes)]
        };
        b.if_else(self.is(ChannelOrder::is_srgb), converted, || smallvec![vector])[0]
    }
}
