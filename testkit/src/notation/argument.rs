//! Reads one `--arg`, in the light of its parameter.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vulclan_ir::float::Format;
use vulclan_ir::{ElementType, Type};
use vulclan_runtime::{Addressing, Arg, Filter, ImageFormat, ImageKind, Parameter, ParameterKind, Sampler, host};

pub use super::array::Array;
use super::{Shape, npy, numbers};

pub const ARGUMENT_HELP: &str = "\
Forms of --arg and --bind:
  2.5   1,2,3,4      a scalar or a vector; for a pointer, the buffer's values
  zeros:N            a buffer of N elements, all zero
  range:N            0, 1, 2, ...
  random:N[:SEED]    floats in [0, 1), or integers of any value
  @FILE              a .npy file, or any other as raw bytes (also for a struct)
  uint:4,float:1,2   a struct: each type starts a member, aligned as that type is
  local:BYTES        local memory
  null               a null pointer
  image:64x48:rgba:unorm_int8[:FORM]
                     an image, with pixels in any form above but with no N
  sampler:linear,clamp,normalized
                     a sampler; what is left out is nearest, none, in pixels
Put a type in front, as in float4:zeros:16, where the kernel's own is not known.";

const BYTE: ElementType = ElementType { ty: Type::I8, signed: false };

pub enum Value {
    Plain(Arg),
    Buffer(Array),
    Image(Shape, Array),
}

/// `index` seeds random values that have no seed of their own, so that two arguments differ.
pub fn read(parameter: &Parameter, index: usize, text: &str) -> Result<Value> {
    if matches!(parameter.kind, ParameterKind::Buffer | ParameterKind::Value) && members(text).len() > 1 {
        let bytes = struct_bytes(text, numbers::MAX_BYTES)?;
        let element = ElementType { ty: if bytes.len() % 4 == 0 { Type::I32 } else { Type::I8 }, signed: false };
        return Ok(match parameter.kind {
            ParameterKind::Buffer => Value::Buffer(Array { element, bytes, shape: None }),
            _ => Value::Plain(Arg::bytes(&bytes)),
        });
    }
    let prefixed = text.split_once(':').and_then(|(prefix, rest)| Some((ElementType::named(prefix)?, rest)));
    let declared = parameter.element_type.as_deref().and_then(ElementType::named);
    let (element, text) = prefixed.map_or((declared, text), |(element, rest)| (Some(element), rest));
    match parameter.kind {
        ParameterKind::Local => {
            let size = text
                .strip_prefix("local:")
                .filter(|_| prefixed.is_none())
                .context("local memory is given as local:BYTES")?;
            Ok(Value::Plain(Arg::local(count(size)?)))
        }
        ParameterKind::Buffer if text == "null" => Ok(Value::Plain(Arg::null())),
        ParameterKind::Buffer => array(element, index, text).map(Value::Buffer),
        ParameterKind::Image(kind) => image(kind, index, text),
        ParameterKind::Sampler => sampler(text).map(|sampler| Value::Plain(Arg::sampler(sampler))),
        _ => {
            // A block of push constants may be several of its element.
            if let (Some(declared), Some(given)) = (declared.filter(|ty| ty.stride() == parameter.size), element) {
                ensure!(given.ty == declared.ty, "it is a {declared}, not a {given}");
                let is_buffer = text == "null" || text.contains(':') && !text.starts_with('@');
                ensure!(!is_buffer, "it is a {declared}, and `{text}` is not a value");
                let lanes = text.split(',').count();
                ensure!(
                    lanes == declared.ty.lanes() || text.starts_with('@'),
                    "a {declared} takes {} value(s), not {lanes}",
                    declared.ty.lanes
                );
            }
            Ok(Value::Plain(Arg::bytes(&array(element, index, text)?.bytes)))
        }
    }
}

/// The type and the values of each part of `TYPE:VALUES,TYPE:VALUES`. There are none unless it starts with a type.
fn members(text: &str) -> Vec<(ElementType, String)> {
    let mut members: Vec<(ElementType, String)> = Vec::new();
    for word in text.split(',').map(str::trim) {
        match (
            word.split_once(':').and_then(|(name, rest)| Some((ElementType::named(name)?, rest))),
            members.last_mut(),
        ) {
            (Some((element, first)), _) => members.push((element, first.to_owned())),
            (None, Some((_, values))) => *values += &format!(",{word}"),
            (None, None) => break,
        }
    }
    members
}

/// Lays members out as std430 and WGSL do, where what follows a vector of three may take its fourth place.
pub fn struct_bytes(text: &str, max_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (index, (element, values)) in members(text).into_iter().enumerate() {
        bytes.resize(bytes.len().next_multiple_of(element.stride()), 0);
        let generated = values.split(':').nth(1).and_then(|length| count(length).ok()).unwrap_or(0);
        let end = generated.saturating_mul(element.stride()).saturating_add(bytes.len());
        ensure!(end <= max_bytes, "the struct is past the limit of {} MiB", max_bytes >> 20);
        let member = array(Some(element), index, &values)?.bytes;
        bytes.extend(if member.len() == element.stride() { &member[..element.ty.bytes() as usize] } else { &member });
    }
    ensure!(!bytes.is_empty(), "`{text}` is not TYPE:VALUES[,TYPE:VALUES…]");
    Ok(bytes)
}

fn image(kind: ImageKind, index: usize, text: &str) -> Result<Value> {
    let ["image", size, order, channel_type, ref content @ ..] = text.splitn(5, ':').collect::<Vec<_>>()[..] else {
        bail!("an image is given as image:SIZE:ORDER:TYPE[:FORM]");
    };
    let size = size.split('x').map(|size| size.parse().ok().with_context(|| format!("`{size}` is not a size")));
    let format = ImageFormat::named(order, channel_type);
    let format = format.with_context(|| format!("there is no image format `{order} {channel_type}`"))?;
    let shape = Shape { kind, size: size.collect::<Result<_>>()?, format };
    let content = content.first().copied().unwrap_or("zeros");
    let (form, seed) = content.split_at(content.find(':').unwrap_or(content.len()));
    let is_generated = matches!(form, "zeros" | "range" | "random");
    let content = if is_generated { format!("{form}:{}{seed}", shape.pixels()) } else { content.to_owned() };
    let mut pixels = array(Some(format.element()), index, &content)?;
    let channels = Some(u64::from(format.element().ty.lanes)).filter(|&channels| channels > 1);
    pixels.shape = Some(shape.size.iter().rev().map(|&size| size.into()).chain(channels).collect());
    Ok(Value::Image(shape, pixels))
}

fn sampler(text: &str) -> Result<Sampler> {
    let modes = text.strip_prefix("sampler").context("a sampler is given as sampler[:MODE,…]")?;
    let mut sampler = Sampler::default();
    for mode in modes.split([':', ',']).filter(|mode| !mode.is_empty()) {
        match mode {
            "normalized" => sampler.normalized = true,
            "nearest" => sampler.filter = Filter::Nearest,
            "linear" => sampler.filter = Filter::Linear,
            _ => {
                let known = "normalized, nearest, linear, none, clamp, clamp_to_edge, repeat and mirrored_repeat";
                sampler.addressing = Addressing::named(mode).with_context(|| format!("`{mode}` is none of {known}"))?;
            }
        }
    }
    Ok(sampler)
}

fn count(text: &str) -> Result<usize> {
    usize::try_from(numbers::integer(text)?).ok().with_context(|| format!("`{text}` is not a count"))
}

fn array(element: Option<ElementType>, index: usize, text: &str) -> Result<Array> {
    if let Some(path) = text.strip_prefix('@').or(Some(text).filter(|text| npy::is_named(Path::new(text)))) {
        return from_file(element, Path::new(path)).with_context(|| format!("cannot use {path}"));
    }
    let element = element.with_context(|| format!("its type is not known, so put one in front, as in float:{text}, or give a struct's members, as in uint:4,float:2.5"))?;
    let format = element.ty.is_float().then_some(Format(element.ty.bits()));
    let random = |length: &str, seed: u64| {
        let mut rng = fastrand::Rng::with_seed(seed);
        // As many random bits as the format holds exactly, so that none rounds up to 1.
        let fraction =
            |format: Format, bits: u64| format.encode((bits >> (63 - format.fraction_bits())) as f64 * format.ulp(0.5));
        numbers::array(element, count(length)?, |_| {
            format.into_iter().fold(rng.u64(..), |bits, format| fraction(format, bits))
        })
    };
    let bytes = match text.split(':').collect::<Vec<_>>()[..] {
        ["zeros", length] => numbers::array(element, count(length)?, |_| 0)?,
        ["range", length] => numbers::array(element, count(length)?, |lane| {
            format.map_or(lane as u64, |format| format.encode(lane as f64))
        })?,
        ["random", length] => random(length, index as u64)?,
        ["random", length, seed] => random(length, count(seed)? as u64)?,
        [list] if !matches!(list, "zeros" | "range" | "random") => {
            let lanes = list.split(',').map(|text| numbers::lane(element, text.trim())).collect::<Result<Vec<_>>>()?;
            ensure!(lanes.len() % element.ty.lanes() == 0, "{} values are no whole number of {element}", lanes.len());
            numbers::array(element, lanes.len() / element.ty.lanes(), |index| lanes[index])?
        }
        _ => bail!("`{text}` is none of zeros:N, range:N, random:N[:SEED], @FILE and a list of values"),
    };
    Ok(Array { element, bytes, shape: None })
}

fn from_file(element: Option<ElementType>, path: &Path) -> Result<Array> {
    let bytes = host::read(path, numbers::MAX_BYTES)?;
    let array = match npy::is_named(path) || npy::has_magic(&bytes) {
        true => npy::decode(&bytes, element)?,
        false => Array { element: element.unwrap_or(BYTE), bytes, shape: None },
    };
    ensure!(!array.bytes.is_empty(), "it is empty");
    ensure!(
        array.bytes.len() % array.element.stride() == 0,
        "its {} bytes are no whole number of {}",
        array.bytes.len(),
        array.element
    );
    Ok(array)
}
