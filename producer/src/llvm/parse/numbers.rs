//! The bits of integer and floating-point literals.

use smallvec::smallvec;
use vulclan_ir::float::Format;

use crate::llvm::Limbs;

/// Reads `-12`, `u0xFF` or `s0xFF`. LLVM cuts off what does not fit, and so does this.
pub fn integer(text: &str, bits: u32) -> Option<Limbs> {
    let mut limbs: Limbs = smallvec![0; bits.div_ceil(64) as usize];
    let hexadecimal = text.strip_prefix("u0x").or(text.strip_prefix("s0x"));
    let radix = if hexadecimal.is_some() { 16 } else { 10 };
    for digit in hexadecimal.unwrap_or(text.trim_start_matches('-')).chars() {
        multiply_and_add(&mut limbs, radix.into(), digit.to_digit(radix)?.into());
    }
    if text.starts_with('-') {
        limbs.iter_mut().for_each(|limb| *limb = !*limb);
        multiply_and_add(&mut limbs, 1, 1);
    } else if text.starts_with('s') {
        // Its highest set bit is its sign.
        if let Some(top) = limbs.iter().rposition(|&limb| limb != 0) {
            limbs[top] |= u64::MAX << limbs[top].ilog2();
            limbs[top + 1..].fill(u64::MAX);
        }
    }
    *limbs.last_mut()? &= u64::MAX >> (bits.next_multiple_of(64) - bits);
    Some(limbs)
}

fn multiply_and_add(limbs: &mut [u64], factor: u64, mut carry: u64) {
    for limb in limbs {
        (*limb, carry) = limb.carrying_mul(factor, carry);
    }
}

/// Reads a literal of a float with `bits`. Plain `0x` is followed by the bits of a double, whatever the type is.
pub fn float(text: &str, bits: u32) -> Option<u64> {
    let format = Format(bits);
    let hexadecimal = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let sign = u64::from(text.starts_with('-')) << (bits - 1);
    let infinity = format.encode(f64::INFINITY);
    if let Some(digits) = text.strip_prefix("f0x").or(text.strip_prefix("0xH").filter(|_| bits == 16)) {
        return hexadecimal(digits).filter(|own| own.checked_shr(bits).unwrap_or(0) == 0);
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return narrowed(hexadecimal(digits)?, format);
    }
    match text.trim_start_matches(['-', '+']) {
        "inf" => Some(sign | infinity),
        "qnan" => Some(sign | format.quiet_nan()),
        nan if let Some((kind, payload)) = nan.split_once("(0x") => {
            let payload = hexadecimal(payload.strip_suffix(')')?)? & format.fraction_mask();
            Some(sign | payload | if kind == "nan" { format.quiet_nan() } else { infinity })
        }
        _ if bits == 32 => Some(text.parse::<f32>().ok()?.to_bits().into()),
        _ => Some(format.encode(text.parse().ok()?)),
    }
}

/// The bits of the same number in `format`, if that has it.
fn narrowed(double: u64, format: Format) -> Option<u64> {
    let number = f64::from_bits(double);
    if !number.is_nan() {
        return Some(format.encode(number)).filter(|&bits| format.decode(bits) == number);
    }
    let wide = Format(64).fraction_mask();
    let payload = (double & wide) >> (wide.count_ones() - format.fraction_mask().count_ones());
    (payload != 0).then(|| double >> 63 << (format.0 - 1) | format.encode(f64::INFINITY) | payload)
}
