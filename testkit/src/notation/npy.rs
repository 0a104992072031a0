//! NumPy's `.npy` files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use vulclan_ir::{ElementType, Type, little_endian};

use super::array::Array;
use super::numbers;

pub fn is_named(path: &Path) -> bool {
    vulclan_runtime::host::ending(path) == "npy"
}

pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x93NUMPY")
}

/// The array in C order and little-endian, as elements of the `wanted` type if there is one.
pub fn decode(mut bytes: &[u8], wanted: Option<ElementType>) -> Result<Array> {
    let header = NpyHeader::from_reader(&mut bytes).ok().context("it is not a .npy file")?;
    let DType::Plain(dtype) = header.dtype() else { bail!("it holds records; save their bytes to a raw file") };
    let lane = match (dtype.type_char(), dtype.size_field() as u32) {
        (TypeChar::Float, size @ (2 | 4 | 8)) => ElementType { ty: Type::float(size * 8), signed: true },
        (kind @ (TypeChar::Int | TypeChar::Uint | TypeChar::Bool), size @ (1 | 2 | 4 | 8)) => {
            ElementType { ty: Type::int(size * 8), signed: kind == TypeChar::Int }
        }
        _ => bail!("its type {dtype} is none of OpenCL's"),
    };
    let element = wanted.unwrap_or(lane);
    ensure!(element.ty.lane() == lane.ty, "it holds {lane} values, and the kernel takes {element}");
    let shape = header.shape();
    let size = lane.lane_bytes();
    let count = shape.iter().try_fold(1usize, |count, &length| count.checked_mul(length as usize));
    let count = count
        .filter(|count| count.checked_mul(size) == Some(bytes.len()))
        .context("its size does not match its header")?;

    let value = |index: usize| {
        let place = if header.order() == Order::C { index } else { fortran_place(shape, index) };
        let bits = little_endian(&bytes[place * size..][..size]);
        if dtype.endianness() == Endianness::Big { bits.swap_bytes() >> (64 - size * 8) } else { bits }
    };
    let stored = stored_as(element, shape);
    ensure!(count % stored.ty.lanes() == 0, "its {count} values are no whole number of {element}");
    Ok(Array { element, bytes: numbers::array(stored, count / stored.ty.lanes(), value)?, shape: Some(shape.to_vec()) })
}

/// Vectors of three are rows of three, unless the array has rows of four, which include the padding.
fn stored_as(element: ElementType, shape: &[u64]) -> ElementType {
    if element.ty.lanes == 3 && shape.last() == Some(&4) {
        ElementType { ty: element.ty.with_lanes(4), ..element }
    } else {
        element
    }
}

/// Where an array with its first axis fastest keeps the value that C order has at `index`.
fn fortran_place(shape: &[u64], mut index: usize) -> usize {
    shape.iter().rev().map(|&length| length as usize).fold(0, |place, length| {
        let coordinate = index % length;
        index /= length;
        place * length + coordinate
    })
}

pub fn encode(array: &Array) -> Result<Vec<u8>> {
    let element = array.element;
    let rows = [(array.bytes.len() / element.stride()) as u64, element.ty.lanes.into()];
    let shape = array.shape.as_deref().unwrap_or(&rows[..1 + usize::from(element.ty.is_vector())]);
    let kind = if element.ty.is_float() {
        'f'
    } else if element.signed {
        'i'
    } else {
        'u'
    };
    let dtype = DType::Plain(format!("<{kind}{}", element.lane_bytes()).parse()?);
    let mut bytes = WriteOptions::new_header_only().dtype(dtype).shape(shape).writer(Vec::new()).write_header_only()?;
    for (offset, _) in numbers::lanes(stored_as(element, shape), &array.bytes) {
        bytes.extend(&array.bytes[offset..][..element.lane_bytes()]);
    }
    Ok(bytes)
}
