//! Numbers as people write them, and arrays of them as kernels hold them.

use anyhow::{Context, Result, ensure};
pub use vulclan_frontend::Specialization;
use vulclan_ir::float::Format;
use vulclan_ir::{ElementType, little_endian};
use vulclan_runtime::host;

/// The largest array that is built on the host.
pub const MAX_BYTES: usize = 4 << 30;

/// A decimal or hexadecimal integer.
pub fn integer(text: &str) -> Result<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, radix) =
        unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")).map_or((unsigned, 10), |digits| (digits, 16));
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let magnitude = i128::from(magnitude.with_context(|| format!("`{text}` is not an integer"))?);
    Ok(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// A decimal or hexadecimal float, `inf` or `nan`.
pub fn float(text: &str) -> Result<f64> {
    let hexadecimal = || {
        hexf_parse::parse_hexf64(&if text.contains(['p', 'P']) { text.to_owned() } else { format!("{text}p0") }, false)
            .ok()
    };
    text.parse().ok().or_else(hexadecimal).with_context(|| format!("`{text}` is not a number"))
}

/// The bits of one lane. An integer that does not fit is wrapped.
pub fn wrapped_lane(element: ElementType, text: &str) -> Result<u64> {
    Ok(if element.ty.is_float() {
        Format(element.ty.bits()).encode(float(text)?)
    } else {
        integer(text)? as u64 & element.ty.mask()
    })
}

/// The bits of one lane. An integer may be given by its signed or its unsigned value, since
/// the sign of a type is not always known.
pub fn lane(element: ElementType, text: &str) -> Result<u64> {
    let fits = match element.ty.is_float() {
        true => Format(element.ty.bits()).decode(wrapped_lane(element, text)?).is_finite() == float(text)?.is_finite(),
        false => (-i128::from(element.ty.sign_bit())..=element.ty.mask().into()).contains(&integer(text)?),
    };
    ensure!(fits, "{text} does not fit a {}", element.lane());
    wrapped_lane(element, text)
}

/// Fails if there can be no such array.
pub fn array_size(element: ElementType, count: usize) -> Result<usize> {
    ensure!(count > 0, "a buffer cannot be empty");
    let size = count.checked_mul(element.stride()).filter(|&size| size <= MAX_BYTES);
    size.with_context(|| format!("{count} elements take more than {} GiB, the limit for a buffer", MAX_BYTES >> 30))
}

/// The bytes of `count` elements, with each lane from `lane`. The fourth lane of a vector of three is left zero.
pub fn array(element: ElementType, count: usize, mut lane: impl FnMut(usize) -> u64) -> Result<Vec<u8>> {
    let mut bytes = host::zeroed(array_size(element, count)?)?;
    let lane_bytes = element.lane_bytes();
    let places =
        bytes.chunks_mut(element.stride()).flat_map(|vector| vector.chunks_mut(lane_bytes).take(element.ty.lanes()));
    places.enumerate().for_each(|(index, place)| place.copy_from_slice(&lane(index).to_le_bytes()[..lane_bytes]));
    Ok(bytes)
}

/// The offset and the bits of each lane of an array, leaving out padding.
pub fn lanes(element: ElementType, bytes: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    let lane_bytes = element.lane_bytes();
    let all =
        bytes.chunks_exact(lane_bytes).enumerate().map(move |(index, lane)| (index * lane_bytes, little_endian(lane)));
    all.filter(move |(offset, _)| offset % element.stride() < element.ty.bytes() as usize)
}

pub fn constant(text: &str) -> Result<Specialization> {
    let parts = text.split_once('=').and_then(|(id, rest)| Some((id.parse().ok()?, rest.split_once(':')?)));
    let (id, (ty, value)) = parts.context("it must be ID=TYPE:VALUE")?;
    let element = ElementType::named(ty).with_context(|| format!("`{ty}` is not a type"))?;
    let bits = lane(element, value)?;
    Ok(Specialization { id, bytes: array(element, 1, |_| bits)?, is_float: Some(element.ty.is_float()) })
}
