//! A sampler's addressing and filtering, by the formulas of "Image Addressing and Filtering" in the OpenCL C
//! specification. A literal sampler folds to the code of its own modes.

use smallvec::smallvec;
use vulclan_ir::image::{Addressing, sampler_bits};
use vulclan_ir::{Builder, Type, Value, Values};

use super::texels::Image;

struct Sampling<'i, 'b, 'f> {
    b: &'b Builder<'f>,
    image: &'i Image<'b, 'f>,
    sampler: Value,
    /// The layer of an image array. The sampler does not affect it.
    layer: Option<Value>,
}

pub fn sample(image: &Image, sampler: Value, coordinates: &[Value]) -> Value {
    let b = image.b;
    let (coordinates, layer) = coordinates.split_at(image.kind.dimensions());
    let are_floats = b.ty(coordinates[0]).is_float();
    let layer = layer.first().map(|&layer| if are_floats { to_index(b, b.fround_even(layer)) } else { layer });
    let sampling = Sampling { b, image, sampler, layer };
    if !are_floats {
        return sampling.texel(coordinates);
    }
    let places: Values = coordinates.iter().zip(image.size).map(|(&s, size)| sampling.in_pixels(s, size)).collect();
    // OpenCL does not filter integers.
    if !image.is_float {
        return sampling.nearest(&places);
    }
    let is_linear = b.ine(b.iand(sampler, sampler_bits::LINEAR), 0);
    b.if_else(is_linear, || smallvec![sampling.linear(&places)], || smallvec![sampling.nearest(&places)])[0]
}

/// Converts a whole number to an index. It is clamped so that the conversion is defined, but no more tightly than
/// leaves it and its neighbours outside every image.
fn to_index(b: &Builder, whole: Value) -> Value {
    b.f2i(32, b.fmin(b.fmax(whole, -2.0), 2f64.powi(30)))
}

impl Sampling<'_, '_, '_> {
    fn has(&self, addressing: Addressing) -> Value {
        self.b.ieq(self.b.iand(self.sampler, sampler_bits::ADDRESSING), addressing as u32)
    }

    fn in_pixels(&self, s: Value, size: Value) -> Value {
        let b = self.b;
        let nearest_even = b.fmul(b.fround_even(b.fmul(s, 0.5)), 2.0);
        let mirrored = b.fabs(b.fsub(s, nearest_even));
        let wrapped = b.bcsel(self.has(Addressing::MirroredRepeat), mirrored, s);
        let wrapped = b.bcsel(self.has(Addressing::Repeat), b.fsub(s, b.ffloor(s)), wrapped);
        let is_normalized = b.ine(b.iand(self.sampler, sampler_bits::NORMALIZED), 0);
        b.bcsel(is_normalized, b.fmul(wrapped, b.u2f(32, size)), s)
    }

    /// Applies repeating addressing to an index that is at most one past either end.
    fn wrap(&self, index: Value, size: Value) -> Value {
        let b = self.b;
        let is_before_start = b.ilt(index, 0);
        let last = b.isub(size, 1);
        let inside = b.bcsel(is_before_start, last, b.bcsel(b.ilt(index, size), index, 0));
        b.bcsel(self.has(Addressing::Repeat), inside, index)
    }

    fn texel(&self, place: &[Value]) -> Value {
        let b = self.b;
        let image = self.image;
        let is_border = b.iand(self.has(Addressing::Clamp), b.inot(image.contains(place)));
        let fetched = image.fetch(&place.iter().copied().chain(self.layer).collect::<Values>());
        b.bcsel(b.splat(is_border, 4), image.border(), fetched)
    }

    fn nearest(&self, places: &[Value]) -> Value {
        let index = |(&u, size)| self.wrap(to_index(self.b, self.b.ffloor(u)), size);
        self.texel(&places.iter().zip(self.image.size).map(index).collect::<Values>())
    }

    fn linear(&self, places: &[Value]) -> Value {
        let b = self.b;
        // For each axis: the two neighbours, each with its weight.
        let axes: Vec<[(Value, Value); 2]> = (places.iter().zip(self.image.size))
            .map(|(&u, size)| {
                let centered = b.fsub(u, 0.5);
                let whole = b.ffloor(centered);
                let low = to_index(b, whole);
                let weight = b.fsub(centered, whole);
                [(self.wrap(low, size), b.fsub(1.0, weight)), (self.wrap(b.iadd(low, 1), size), weight)]
            })
            .collect();
        let weighted = |corner: usize| {
            let (place, weights): (Values, Values) =
                axes.iter().enumerate().map(|(axis, sides)| sides[corner >> axis & 1]).unzip();
            let weight = weights.into_iter().fold(b.constant(Type::F32, 1.0), |product, this| b.fmul(product, this));
            b.fmul(self.texel(&place), b.splat(weight, 4))
        };
        (1..1 << axes.len()).fold(weighted(0), |sum, corner| b.fadd(sum, weighted(corner)))
    }
}
