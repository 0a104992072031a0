//! Correctly rounded division and square roots of singles and doubles, from the device's approximations for singles.
//!
//! Each brings its operands close to 1, refines a guess until it is off by little more than half a ULP, and lets the
//! exact residual decide whether a neighbour is nearer. Most GPUs take 16 or more times as long over a double as over a
//! word, so all that concerns exponents, signs and the last bit is done on words.

use smallvec::smallvec;
use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Type, Value, Values};

/// Scaling by 2 to this power makes every denormal normal. It is even, for the roots.
const DENORMAL_SCALE: i32 = 64;
/// An infinity gets this exponent, and a zero its negative. It is so large that no quotient comes back into range.
const EXTREME_EXPONENT: i32 = 1 << 13;
/// The exponent that marks a quotient as a NaN.
const NAN_EXPONENT: i32 = 1 << 16;
/// Adding this to a single's bits, shifted right by three, gives the top word of the same number as a double.
const REBIAS: u32 = (1023 - 127) << 20;

/// A float type, seen through the word that holds its sign, its exponent and the top of its fraction.
#[derive(Clone, Copy)]
struct Floats<'a, 'f> {
    b: &'a Builder<'f>,
    ty: Type,
    format: Format,
}

impl<'a, 'f> Floats<'a, 'f> {
    fn like(b: &'a Builder<'f>, x: Value) -> Self {
        Floats { b, ty: b.ty(x), format: Format(b.ty(x).bits()) }
    }

    fn is_double(self) -> bool {
        self.ty == Type::F64
    }

    /// Where the exponent starts in the top word.
    fn shift(self) -> u32 {
        self.format.fraction_bits() % 32
    }

    /// The exponent field of infinities and NaNs.
    fn special_field(self) -> i32 {
        2 * self.format.bias() + 1
    }

    /// The top word of a positive power of two with this exponent field.
    fn word_for(self, field: i32) -> u32 {
        (field as u32) << self.shift()
    }

    fn quiet_nan(self) -> u32 {
        (self.format.quiet_nan() >> (self.format.0 - 32)) as u32
    }

    fn word(self, x: Value, position: u32) -> Value {
        self.b.extract(self.b.bitcast(Type::I32.with_lanes(2), x), position)
    }

    fn top(self, x: Value) -> Value {
        if self.is_double() { self.word(x, 1) } else { self.b.to_bits(x) }
    }

    /// `x` with its top word replaced. A double keeps its low word.
    fn with_top(self, x: Value, top: Value) -> Value {
        let b = self.b;
        b.bitcast(b.ty(x), if self.is_double() { b.vec(&[self.word(x, 0), top]) } else { top })
    }

    fn field(self, x: Value) -> Value {
        self.b.iand(self.b.ushr(self.top(x), self.shift()), self.special_field())
    }

    fn is_normal_field(self, field: Value) -> Value {
        self.b.ult(self.b.isub(field, 1), self.special_field() - 1)
    }

    fn is_nan(self, x: Value) -> Value {
        let b = self.b;
        let mut magnitude = b.iand(self.top(x), i32::MAX);
        if self.is_double() {
            magnitude = b.ior(magnitude, b.umin(self.word(x, 0), 1));
        }
        b.ult(self.word_for(self.special_field()), magnitude)
    }

    /// The magnitude of a normal number, scaled into [1, 2).
    fn significand(self, x: Value) -> Value {
        let fraction = self.b.iand(self.top(x), self.word_for(1) - 1);
        self.with_top(x, self.b.ior(fraction, self.word_for(self.format.bias())))
    }

    /// A number near 1 as a single. A double keeps 20 bits of its fraction.
    fn to_single(self, x: Value) -> Value {
        let b = self.b;
        if self.is_double() { b.bitcast(Type::F32, b.ishl(b.isub(self.top(x), REBIAS), 3)) } else { x }
    }

    /// The inverse of [`Self::to_single`]. It too keeps 20 bits of the fraction.
    fn widened(self, single: Value) -> Value {
        let b = self.b;
        if !self.is_double() {
            return single;
        }
        let top = b.iadd(b.ushr(b.to_bits(single), 3), REBIAS);
        b.bitcast(self.ty, b.vec(&[b.constant(Type::I32, 0), top]))
    }

    /// 1 or -1 as a word.
    fn sign(self, x: Value) -> Value {
        self.b.ior(self.b.ishr(self.top(x), 31), 1)
    }

    fn magnitude_bits(self, x: Value) -> Value {
        self.b.to_bits(self.with_top(x, self.b.iand(self.top(x), i32::MAX)))
    }

    /// The bits of `close`, or if `moves` is true, of its neighbour in the direction of the sign of `residual`.
    fn step_to_nearest(self, close: Value, moves: Value, residual: Value) -> Value {
        let b = self.b;
        b.iadd(b.to_bits(close), b.i2i(self.format.0, b.bcsel(moves, self.sign(residual), 0)))
    }
}

pub fn divide_exactly(b: &Builder, x: Value, y: Value) -> Value {
    let floats = Floats::like(b, x);
    let format = floats.format;
    let are_normal = b.iand(floats.is_normal_field(floats.field(x)), floats.is_normal_field(floats.field(y)));
    let difference = b.isub(floats.field(x), floats.field(y));
    let operands = b.if_else(are_normal, || smallvec![x, y, difference], || unusual_operands(floats, x, y));
    let dividend = floats.significand(operands[0]);
    let divisor = floats.significand(operands[1]);
    let exponent = operands[2];

    let mut reciprocal = floats.widened(b.frcp(floats.to_single(divisor)));
    if floats.is_double() {
        // Newton's step takes it from 18 bits to 37.
        reciprocal = b.fmad(reciprocal, b.fmad(b.fneg(divisor), reciprocal, 1.0), reciprocal);
    }
    let residual_of = |quotient| b.ffma(b.fneg(divisor), quotient, dividend);
    let rough = b.fmul(dividend, reciprocal);
    let close = b.fmad(residual_of(rough), reciprocal, rough);
    let residual = residual_of(close);

    // The neighbour is nearer if the residual exceeds the divisor times half a ULP. No quotient is an exact tie.
    let own_exponent = b.iand(floats.top(close), floats.word_for(floats.special_field()));
    let half_ulp = b.isub(own_exponent, floats.word_for(format.bias() + format.fraction_bits() as i32 + 1));
    let limit = floats.with_top(divisor, b.iadd(floats.top(divisor), half_ulp));
    let is_neighbour_nearer = b.ult(b.to_bits(limit), floats.magnitude_bits(residual));
    let nearest = floats.step_to_nearest(close, is_neighbour_nearer, residual);
    let scaled = floats.with_top(nearest, b.iadd(floats.top(nearest), b.ishl(exponent, floats.shift())));

    let field = b.iadd(floats.field(close), exponent);
    let out_of_range = || smallvec![unusual_quotient(floats, close, residual, field)];
    let magnitude = b.if_else(floats.is_normal_field(field), || smallvec![scaled], out_of_range)[0];
    let sign = b.iand(b.ixor(floats.top(x), floats.top(y)), i32::MIN);
    b.bitcast(floats.ty, floats.with_top(magnitude, b.ior(floats.top(magnitude), sign)))
}

/// The operands with denormals made normal, and the exponent of their quotient.
fn unusual_operands(floats: Floats, x: Value, y: Value) -> Values {
    let b = floats.b;
    let normalized = |operand: Value| {
        let is_small = b.ieq(floats.field(operand), 0);
        let scale = b.bcsel(is_small, b.constant(Type::I32, DENORMAL_SCALE), 0);
        let factor = b.ishl(b.iadd(scale, floats.format.bias()), floats.shift());
        // A device that takes a denormal for zero gives zero here.
        let scaled = b.fmul(operand, floats.with_top(b.constant(floats.ty, 0.0), factor));
        let field = floats.field(scaled);
        let finite = b.bcsel(b.ieq(field, 0), -EXTREME_EXPONENT, b.isub(field, scale));
        (scaled, b.bcsel(b.ieq(field, floats.special_field()), EXTREME_EXPONENT, finite))
    };
    let (x, x_exponent) = normalized(x);
    let (y, y_exponent) = normalized(y);
    let are_both_special = b.iand(b.ieq(x_exponent, y_exponent), b.ieq(b.iabs(x_exponent), EXTREME_EXPONENT));
    let is_undefined = b.ior(are_both_special, b.ior(floats.is_nan(x), floats.is_nan(y)));
    smallvec![x, y, b.bcsel(is_undefined, NAN_EXPONENT, b.isub(x_exponent, y_exponent))]
}

/// The bits of a quotient that is denormal, infinite or a NaN, as its exponent `field` shows.
fn unusual_quotient(floats: Floats, close: Value, residual: Value, field: Value) -> Value {
    let b = floats.b;
    let format = floats.format;
    // A spare bit says on which side the exact quotient lies, so that a denormal is rounded only once.
    let significand = b.ior(b.iand(b.to_bits(close), format.fraction_mask()), format.fraction_mask() + 1);
    let is_exact = b.ieq(b.iand(floats.top(residual), i32::MAX), 0);
    let extended = b.iadd(b.ishl(significand, 1), b.i2i(format.0, b.bcsel(is_exact, 0, floats.sign(residual))));
    let dropped = b.imin(b.isub(2, field), format.0 - 1);
    // Rounds ties to even: we add just under a half, and one more if the last bit that is kept is odd.
    let below_half = b.ushr(b.constant(floats.ty.as_int(), format.sign_bit() - 1), b.isub(format.0, dropped));
    let rounding_bias = b.iadd(below_half, b.iand(b.ushr(extended, dropped), 1));
    let denormal = b.ushr(b.iadd(extended, rounding_bias), dropped);

    let infinity = b.constant(Type::I32, floats.word_for(floats.special_field()));
    let special = b.bcsel(b.ilt(field, NAN_EXPONENT / 2), infinity, floats.quiet_nan());
    b.bcsel(b.ilt(field, 1), denormal, floats.with_top(b.constant(floats.ty.as_int(), 0), special))
}

/// A number as `square * 4^half`, with `square` in [1, 4).
struct Radicand {
    square: Value,
    /// Shifted to the position of the exponent in the top word.
    half: Value,
    /// Whether the number is positive, finite and not zero. The fields above mean nothing otherwise.
    is_ordinary: Value,
    /// The number itself if it is zero or positive infinity, and else a NaN.
    special: Value,
}

impl Radicand {
    fn of(floats: Floats, x: Value) -> Radicand {
        let b = floats.b;
        let least_normal = floats.word_for(1);
        let is_ordinary = |x| b.ult(b.isub(floats.top(x), least_normal), floats.word_for(floats.special_field() - 1));
        let is_usual = is_ordinary(x);
        // A denormal that the device takes for zero must not come through as it is.
        let normal = b.bcsel(is_usual, x, b.fmul(x, 2f64.powi(DENORMAL_SCALE)));
        let top = floats.top(normal);
        let unbiased_top = b.isub(top, floats.word_for(floats.format.bias()));
        let half = b.ishl(b.ishr(unbiased_top, floats.shift() + 1), floats.shift());
        let is_negative = b.ult(1u32 << 31, top);
        Radicand {
            square: floats.with_top(normal, b.isub(top, b.ishl(half, 1))),
            half: b.isub(half, b.bcsel(is_usual, b.constant(Type::I32, 0), floats.word_for(DENORMAL_SCALE / 2))),
            is_ordinary: is_ordinary(normal),
            special: floats.with_top(normal, b.bcsel(is_negative, floats.quiet_nan(), top)),
        }
    }
}

pub fn root_exactly(b: &Builder, x: Value) -> Value {
    let floats = Floats::like(b, x);
    let Radicand { square, half, is_ordinary, special } = Radicand::of(floats, x);
    let single = floats.to_single(square);
    let inverse = b.frsq(single);
    let half_inverse = floats.widened(b.fmul(inverse, 0.5));
    let residual_of = |root| b.ffma(b.fneg(root), root, square);
    let mut rough = floats.widened(b.fmul(single, inverse));
    if floats.is_double() {
        // `rough` has 21 bits, so its square is exact even without fusing. Each Newton step gains 18 good bits.
        rough = b.fmad(b.fmad(b.fneg(rough), rough, square), half_inverse, rough);
    }
    let close = b.fmad(residual_of(rough), half_inverse, rough);
    let residual = residual_of(close);

    // Moving the root by half a ULP changes its square by about the root times a ULP: a little more upwards, and a
    // little less downwards.
    let limit =
        floats.with_top(close, b.isub(floats.top(close), floats.word_for(floats.format.fraction_bits() as i32)));
    let residual_size = floats.magnitude_bits(residual);
    let residual_sign_bit = b.u2u(floats.format.0, b.ushr(floats.top(residual), 31));
    let distance = b.iadd(residual_size, residual_sign_bit);
    let is_neighbour_nearer = b.ult(b.to_bits(limit), distance);
    let nearest = b.bitcast(floats.ty, floats.step_to_nearest(close, is_neighbour_nearer, residual));
    b.bcsel(is_ordinary, floats.with_top(nearest, b.iadd(floats.top(nearest), half)), special)
}

/// For doubles, within one ULP.
pub fn inverse_root(b: &Builder, x: Value) -> Value {
    let floats = Floats::like(b, x);
    let Radicand { square, half, is_ordinary, special } = Radicand::of(floats, x);
    let guess = floats.widened(b.frsq(floats.to_single(square)));
    // The guess has 21 bits, so its square is exact. Two terms of the series take 18 good bits to 56.
    let error = b.ffma(b.fneg(square), b.fmul(guess, guess), 1.0);
    let close = b.fmad(b.fmul(guess, error), b.fmad(error, 0.375, 0.5), guess);
    // The inverse root of a zero is infinite, and that of infinity is zero. Flipping the exponent field gives both.
    let swap = b.bcsel(floats.is_nan(special), b.constant(Type::I32, 0), floats.word_for(floats.special_field()));
    let special = floats.with_top(special, b.ixor(floats.top(special), swap));
    b.bcsel(is_ordinary, floats.with_top(close, b.isub(floats.top(close), half)), special)
}
