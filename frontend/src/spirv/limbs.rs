//! Arithmetic on integers of any width, made from the IR's integers of 8 to 64 bits.

use smallvec::smallvec;
use vulclan_ir::{Builder, Edge, Op, Terminator, Type, Value, Values};

/// An integer, or a vector of them, in limbs from the lowest up. Past `bits`, the top limb may hold anything, so
/// wrapping costs nothing and only the ops that look there extend it.
#[derive(Clone)]
pub struct Integer {
    pub limbs: Values,
    pub bits: u32,
}

/// The width and the number of the limbs that carry `bits`.
pub fn limbs_for(bits: u32) -> (u32, usize) {
    (bits.next_power_of_two().clamp(8, 64), bits.div_ceil(64) as usize)
}

impl Integer {
    /// `value` is an integer of the IR, or a boolean.
    pub fn of(b: &Builder, value: Value) -> Integer {
        let ty = b.ty(value);
        Integer { limbs: smallvec![if ty.is_bool() { b.b2i(8, value) } else { value }], bits: ty.bits() }
    }

    fn with(&self, limbs: impl IntoIterator<Item = Value>) -> Integer {
        Integer { limbs: limbs.into_iter().collect(), bits: self.bits }
    }

    fn ty(&self, b: &Builder) -> Type {
        b.ty(self.limbs[0])
    }

    fn pairs(&self, other: &Integer) -> impl Iterator<Item = (Value, Value)> {
        self.limbs.clone().into_iter().zip(other.limbs.clone())
    }

    /// `number`, in the type of this integer.
    pub fn constant(&self, b: &Builder, number: u64) -> Integer {
        self.with((0..self.limbs.len()).map(|place| b.constant(self.ty(b), if place == 0 { number } else { 0 })))
    }

    /// The limbs, with the top one filled with the sign or with zeros.
    pub fn extended(&self, b: &Builder, signed: bool) -> Values {
        let mut limbs = self.limbs.clone();
        let ty = self.ty(b);
        let spare = ty.bits() * limbs.len() as u32 - self.bits;
        let top = limbs.len() - 1;
        limbs[top] = match signed {
            _ if spare == 0 => limbs[top],
            true => b.ishr(b.ishl(limbs[top], spare), spare),
            false => b.iand(limbs[top], ty.mask() >> spare),
        };
        limbs
    }

    /// The extended limbs, and what each limb above them would be.
    fn endless(&self, b: &Builder, signed: bool) -> (Values, Value) {
        let limbs = self.extended(b, signed);
        let ty = self.ty(b);
        let fill = if signed { b.ishr(limbs[limbs.len() - 1], ty.bits() - 1) } else { b.constant(ty, 0) };
        (limbs, fill)
    }

    pub fn resized(&self, b: &Builder, bits: u32, signed: bool) -> Integer {
        let (width, count) = limbs_for(bits);
        let (limbs, fill) = self.endless(b, signed);
        let limb = |place: usize| {
            let limb = limbs.get(place).copied().unwrap_or(fill);
            if signed { b.i2i(width, limb) } else { b.u2u(width, limb) }
        };
        Integer { limbs: (0..count).map(limb).collect(), bits }
    }

    pub fn lanes(&self, b: &Builder) -> Vec<Integer> {
        (0..self.ty(b).lanes()).map(|lane| self.with(self.limbs.iter().map(|&limb| b.lane(limb, lane)))).collect()
    }

    /// This integer where `condition` holds, and `other` elsewhere.
    pub fn or_else(&self, b: &Builder, condition: Value, other: &Integer) -> Integer {
        self.with(self.pairs(other).map(|(x, y)| b.bcsel(condition, x, y)))
    }

    pub fn bitwise(&self, b: &Builder, op: Op, other: &Integer) -> Integer {
        self.with(self.pairs(other).map(|(x, y)| b.alu(op, &[x, y])))
    }

    pub fn not(&self, b: &Builder) -> Integer {
        self.with(self.limbs.iter().map(|&limb| b.inot(limb)))
    }

    pub fn add(&self, b: &Builder, other: &Integer) -> Integer {
        let mut carry = b.constant(self.ty(b), 0);
        self.with(self.pairs(other).map(|(x, y)| {
            let partial = b.iadd(x, y);
            let sum = b.iadd(partial, carry);
            carry = b.ior(b.uadd_carry(x, y), b.uadd_carry(partial, carry));
            sum
        }))
    }

    pub fn sub(&self, b: &Builder, other: &Integer) -> Integer {
        self.not(b).add(b, other).not(b)
    }

    pub fn neg(&self, b: &Builder) -> Integer {
        self.constant(b, 0).sub(b, self)
    }

    pub fn abs(&self, b: &Builder) -> Integer {
        self.neg(b).or_else(b, self.is_negative(b), self)
    }

    pub fn mul(&self, b: &Builder, other: &Integer) -> Integer {
        let mut product = self.constant(b, 0);
        let count = self.limbs.len();
        for (place, &factor) in other.limbs.iter().enumerate() {
            for (op, shift) in [(Op::IMul, place), (Op::UMulHigh, place + 1)].into_iter().filter(|row| row.1 < count) {
                let zeros = std::iter::repeat_n(b.constant(self.ty(b), 0), shift);
                let row = zeros.chain(self.limbs.iter().map(|&limb| b.alu(op, &[limb, factor])));
                product = product.add(b, &self.with(row.take(count)));
            }
        }
        product
    }

    pub fn equals(&self, b: &Builder, other: &Integer) -> Value {
        let differences = self.bitwise(b, Op::IXor, other).extended(b, false);
        b.ieq(differences[1..].iter().fold(differences[0], |any, &limb| b.ior(any, limb)), 0)
    }

    pub fn is_less(&self, b: &Builder, other: &Integer, signed: bool) -> Value {
        let x = self.extended(b, signed);
        let y = other.extended(b, signed);
        let less =
            |place: usize| b.alu(if signed && place + 1 == x.len() { Op::ILt } else { Op::ULt }, &[x[place], y[place]]);
        (1..x.len()).fold(less(0), |lower, place| b.bcsel(b.ieq(x[place], y[place]), lower, less(place)))
    }

    pub fn is_negative(&self, b: &Builder) -> Value {
        b.ilt(self.extended(b, true)[self.limbs.len() - 1], 0)
    }

    /// The lesser of the two, or the greater.
    pub fn extreme(&self, b: &Builder, other: &Integer, signed: bool, greater: bool) -> Integer {
        let (if_less, otherwise) = if greater { (other, self) } else { (self, other) };
        if_less.or_else(b, self.is_less(b, other, signed), otherwise)
    }

    /// The nearest number that `bits` can hold, which are fewer than this integer has.
    pub fn saturated(&self, b: &Builder, bits: u32, signed: bool) -> Integer {
        let narrow = self.resized(b, bits, false);
        let ones = narrow.constant(b, 0).not(b);
        let most = if signed { ones.shifted(b, Op::UShr, &narrow.constant(b, 1)) } else { ones };
        narrow.or_else(b, self.fits(b, bits, signed), &most.not(b).or_else(b, self.is_negative(b), &most))
    }

    pub fn fits(&self, b: &Builder, bits: u32, signed: bool) -> Value {
        self.resized(b, bits, false).resized(b, self.bits, signed).equals(b, self)
    }

    /// `op` is a shift, and `count` is less than the width.
    pub fn shifted(&self, b: &Builder, op: Op, count: &Integer) -> Integer {
        let count = count.resized(b, 32, false).limbs[0];
        let (limbs, fill) = self.endless(b, op == Op::IShr);
        if let [only] = limbs[..] {
            return self.with([b.alu(op, &[only, count])]);
        }
        let whole = b.ushr(count, 6);
        let rest = b.inot(count);
        // The limb that whole limbs of the count bring to `place`.
        let moved = |place: i32| {
            limbs.iter().zip(0..).fold(fill, |found, (&limb, from)| {
                b.bcsel(b.ieq(whole, if op == Op::IShl { place - from } else { from - place }), limb, found)
            })
        };
        // Counts are taken modulo 64, so the neighbour's `64 - count` is two shifts.
        self.with((0..limbs.len() as i32).map(|place| match op {
            Op::IShl => b.ior(b.ishl(moved(place), count), b.ushr(b.ushr(moved(place - 1), 1), rest)),
            _ => b.ior(b.ushr(moved(place), count), b.ishl(b.ishl(moved(place + 1), 1), rest)),
        }))
    }

    /// The quotient, and the remainder with the sign of this integer. One of several limbs is a scalar.
    pub fn divided(&self, b: &Builder, divisor: &Integer, signed: bool) -> [Integer; 2] {
        if self.limbs.len() == 1 {
            let operands = [self, divisor].map(|integer| integer.extended(b, signed)[0]);
            let ops = if signed { [Op::IDiv, Op::IRem] } else { [Op::UDiv, Op::UMod] };
            return ops.map(|op| self.with([b.alu(op, &operands)]));
        }
        if !signed {
            return self.long_division(b, divisor);
        }
        let [quotient, rest] = self.abs(b).long_division(b, &divisor.abs(b));
        let differ = b.ine(self.is_negative(b), divisor.is_negative(b));
        [quotient.neg(b).or_else(b, differ, &quotient), rest.neg(b).or_else(b, self.is_negative(b), &rest)]
    }

    /// A loop that moves one bit a pass from the top of the dividend into the remainder.
    fn long_division(&self, b: &Builder, divisor: &Integer) -> [Integer; 2] {
        let count = self.limbs.len();
        let state = |passes, quotient: &Integer, rest: &Integer| [&[passes], &quotient.limbs[..], &rest.limbs].concat();
        let first = state(b.constant(Type::I32, self.bits), self, &self.constant(b, 0));
        let types = b.func().types(&first);
        let pass = b.add_block(&types);
        let exit = b.add_block(&[]);
        b.terminate(Terminator::jump(Edge::new(pass, &first)));
        b.switch_to(pass);
        let params = b.params(pass);
        let [dividend, rest] = [1, 1 + count].map(|start| self.with(params[start..start + count].iter().copied()));
        let doubled = |x: &Integer, bit: Value| x.add(b, x).add(b, &Integer::of(b, bit).resized(b, self.bits, false));
        // The remainder has no more bits than have been moved, so doubling it cannot wrap.
        let rest = doubled(&rest, dividend.is_negative(b));
        let goes_in = b.inot(rest.is_less(b, divisor, false));
        let quotient = doubled(&dividend, goes_in);
        let rest = rest.sub(b, divisor).or_else(b, goes_in, &rest);
        let passes = b.isub(params[0], 1);
        b.terminate(Terminator::branch(b.ine(passes, 0), Edge::new(pass, &state(passes, &quotient, &rest)), exit));
        b.switch_to(exit);
        [quotient, rest]
    }

    pub fn count_ones(&self, b: &Builder) -> Integer {
        let zero = b.constant(self.ty(b).with_bits(32), 0);
        let count = self.extended(b, false).into_iter().fold(zero, |sum, limb| b.iadd(sum, b.bit_count(limb)));
        Integer::of(b, count).resized(b, self.bits, false)
    }

    pub fn trailing_zeros(&self, b: &Builder) -> Integer {
        self.sub(b, &self.constant(b, 1)).bitwise(b, Op::IAnd, &self.not(b)).count_ones(b)
    }

    pub fn reversed(&self, b: &Builder) -> Integer {
        let bits = self.ty(b).bits() * self.limbs.len() as u32;
        let whole = Integer { limbs: self.limbs.iter().rev().map(|&limb| b.bitfield_reverse(limb)).collect(), bits };
        self.with(whole.shifted(b, Op::UShr, &whole.constant(b, (bits - self.bits).into())).limbs)
    }

    /// Its lanes and limbs as pieces for [`repack`].
    pub fn pieces(&self, b: &Builder) -> Vec<(Value, u32)> {
        let of_lane = |lane: Integer| lane.extended(b, false).into_iter().zip(piece_widths(self.bits));
        self.lanes(b).into_iter().flat_map(of_lane).collect()
    }

    /// Reads `lanes` integers of `bits` from the lowest bit of `pieces` on.
    pub fn from_pieces(b: &Builder, pieces: &[(Value, u32)], bits: u32, lanes: usize) -> Integer {
        let (width, count) = limbs_for(bits);
        let found = repack(b, pieces, (0..lanes).flat_map(|_| piece_widths(bits)));
        let limb = |place| b.vec(&found.chunks(count).map(|lane| b.u2u(width, lane[place])).collect::<Values>());
        Integer { limbs: (0..count).map(limb).collect(), bits }
    }
}

fn piece_widths(bits: u32) -> impl Iterator<Item = u32> {
    (0..bits).step_by(64).map(move |start| (bits - start).min(64))
}

/// Joins zero-extended scalars of the given widths, lowest first, and cuts the bits up at other widths. Past its
/// width, a result may hold anything.
pub fn repack(b: &Builder, pieces: &[(Value, u32)], widths: impl Iterator<Item = u32>) -> Values {
    let mut start = 0;
    let cut = |width: u32| {
        let carrier = limbs_for(width).0;
        let mut joined = b.constant(Type::int(carrier), 0);
        let mut place = 0;
        for &(piece, bits) in pieces {
            if place < start + width && start < place + bits {
                let part = b.u2u(carrier, b.ushr(piece, u32::saturating_sub(start, place)));
                joined = b.ior(joined, b.ishl(part, place.saturating_sub(start)));
            }
            place += bits;
        }
        start += width;
        joined
    };
    widths.map(cut).collect()
}
