//! The properties of an image or a sampler in a case, which are pairs of a key and a value.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use vulclan_runtime::{Addressing, Filter, ImageFormat, ImageKind, Sampler};

use crate::notation::Shape;

/// Also gives the words that are no properties.
pub fn shape<'w>(words: &[&'w str]) -> Result<(Shape, Vec<&'w str>)> {
    let mut properties = HashMap::new();
    let mut others = Vec::new();
    let mut words = words.iter().copied();
    while let Some(word) = words.next() {
        match word.strip_prefix("image_") {
            Some(key) => _ = properties.insert(key, words.next().with_context(|| format!("{word} has no value"))?),
            None => others.push(word),
        }
    }
    let mut take = |key: &str| properties.remove(key).with_context(|| format!("the image has no image_{key}"));
    let name = take("type")?;
    let kind = ImageKind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
    let kind = kind.with_context(|| format!("`{name}` is none of {}", ImageKind::NAMES.join(", ")))?;
    let order = take("channel_order")?;
    let channel_type = take("channel_data_type")?;
    let format = ImageFormat::named(order, channel_type);
    let format = format.with_context(|| format!("there is no image format `{order} {channel_type}`"))?;
    let size =
        kind.size_names().map(|key| take(key)?.parse().ok().with_context(|| format!("image_{key} is not a size")));
    let shape = Shape { kind, size: size.collect::<Result<_>>()?, format };
    match properties.into_keys().min() {
        Some(key) => bail!("a {name} image has no image_{key}"),
        None => Ok((shape, others)),
    }
}

pub fn sampler(words: &[&str]) -> Result<Sampler> {
    let mut sampler = Sampler::default();
    for pair in words.chunks(2) {
        match *pair {
            ["normalized_coords", value] => sampler.normalized = super::boolean(value)?,
            ["addressing_mode", mode] => {
                sampler.addressing =
                    Addressing::named(mode).with_context(|| format!("`{mode}` is no addressing mode"))?
            }
            ["filter_mode", mode] if mode.eq_ignore_ascii_case("nearest") => sampler.filter = Filter::Nearest,
            ["filter_mode", mode] if mode.eq_ignore_ascii_case("linear") => sampler.filter = Filter::Linear,
            _ => bail!("`{}` is no property of a sampler", pair.join(" ")),
        }
    }
    Ok(sampler)
}
