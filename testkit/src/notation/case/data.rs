//! The value of an `arg_in` or an `arg_out`, and comparing a buffer with one.

use anyhow::{Context, Result, bail, ensure};
use vulclan_ir::ElementType;
use vulclan_ir::float::Format;
use vulclan_runtime::{Sampler, ShaderBinding};

use super::images;
use crate::notation::argument::struct_bytes;
use crate::notation::{Shape, Slot, numbers};

#[derive(Clone)]
pub struct Data {
    pub slot: Slot,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Value(Vec<u8>),
    Buffer(Expected),
    /// Local memory of this size, or a null pointer.
    Null(usize),
    /// A pointer this many bytes from the start of other memory.
    Within(Slot, i64),
    Image(Shape, Expected),
    Sampler(Sampler),
}

/// It is only filled in for a launch, since a short line may ask for a great deal.
#[derive(Clone)]
pub struct Expected {
    element: ElementType,
    count: usize,
    values: Values,
    tolerance: Tolerance,
}

#[derive(Clone)]
enum Values {
    Random { seed: u64 },
    Repeated(Vec<u64>),
}

#[derive(Clone, Copy)]
enum Tolerance {
    Absolute(f64),
    Ulp(u64),
}

impl Data {
    /// Reads `INDEX TYPE VALUES`, `INDEX buffer TYPE[N] VALUES [tolerance N [ulp]]`, an image or a sampler.
    pub fn parse(text: &str, is_output: bool) -> Result<Data> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let slot = words.first().filter(|word| !starts_a_value(word)).map(|word| Slot::parse(word));
        let slot = slot.context("an argument starts with its index")?;
        // It seeds random values, so that two arguments differ.
        let index = match &slot {
            &Slot::Index(index) => index,
            &Slot::Binding(ShaderBinding { set, binding }) => (set as usize) << 16 ^ binding as usize,
            Slot::Name(name) => name.bytes().fold(0usize, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into())),
        };
        let content = match words[1..] {
            ["image", ty, ref rest @ ..] => image(ty, rest, index, is_output)?,
            ["buffer", ty, ref rest @ ..] => buffer(ty, rest, index, is_output)?,
            [_, ..] if is_output => bail!("only a buffer or an image can be an output"),
            ["within", memory, offset] => Content::Within(
                Slot::parse(memory),
                offset.parse().ok().with_context(|| format!("`{offset}` is not an offset"))?,
            ),
            ["sampler", ref rest @ ..] => Content::Sampler(images::sampler(rest)?),
            ["struct", ref members @ ..] if members.concat().contains(':') => {
                Content::Value(struct_bytes(&members.join(" "), super::MAX_VALUE_BYTES)?)
            }
            ["struct", ref bytes @ ..] => {
                Content::Value(Expected::new(element_type("uchar")?, bytes.len(), bytes, index)?.bytes()?)
            }
            [ty, ref values @ ..] => Content::Value(Expected::new(element_type(ty)?, 1, values, index)?.bytes()?),
            [] => bail!("argument {slot} has no type"),
        };
        Ok(Data { slot, content })
    }
}

impl Content {
    /// The bytes that a launch needs for it.
    pub fn size(&self) -> usize {
        match self {
            Content::Value(bytes) => bytes.len(),
            Content::Buffer(values) | Content::Image(_, values) => values.size(),
            Content::Null(_) | Content::Within(..) | Content::Sampler(_) => 0,
        }
    }
}

fn starts_a_value(word: &str) -> bool {
    matches!(word, "buffer" | "struct") || ElementType::named(word).is_some()
}

fn element_type(name: &str) -> Result<ElementType> {
    ElementType::named(name).with_context(|| format!("`{name}` is not a type"))
}

fn buffer(ty: &str, words: &[&str], index: usize, is_output: bool) -> Result<Content> {
    let (name, count) =
        ty.strip_suffix(']').and_then(|ty| ty.split_once('[')).with_context(|| format!("`{ty}` is not TYPE[COUNT]"))?;
    let element = element_type(name)?;
    let count = count.parse().ok().with_context(|| format!("`{count}` is not a count"))?;
    array(element, count, words, index, is_output)
}

/// The values are those of the stored channels.
fn image(ty: &str, words: &[&str], index: usize, is_output: bool) -> Result<Content> {
    let (shape, values) = images::shape(words)?;
    let element = element_type(ty)?;
    let format = shape.format;
    let count = shape.pixels();
    let stored = format.element();
    ensure!(element.ty == stored.ty, "a pixel of {format} is a {stored}, not a {element}");
    match array(element, count, &values, index, is_output)? {
        Content::Buffer(pixels) => Ok(Content::Image(shape, pixels)),
        _ => bail!("an image cannot be NULL"),
    }
}

fn array(element: ElementType, count: usize, words: &[&str], index: usize, is_output: bool) -> Result<Content> {
    let (values, tolerance) = match *words {
        [ref values @ .., "tolerance", amount] => (values, Tolerance::Absolute(numbers::float(amount)?)),
        [ref values @ .., "tolerance", amount, "ulp"] => (values, Tolerance::Ulp(numbers::float(amount)? as u64)),
        _ => (words, Tolerance::Ulp(0)),
    };
    match values {
        ["NULL" | "null" | "random" | "RANDOM"] if is_output => bail!("an output needs values to expect"),
        ["NULL" | "null"] => Ok(Content::Null(element.stride().saturating_mul(count))),
        _ => Ok(Content::Buffer(Expected { tolerance, ..Expected::new(element, count, values, index)? })),
    }
}

impl Expected {
    fn new(element: ElementType, count: usize, words: &[&str], seed: usize) -> Result<Expected> {
        numbers::array_size(element, count)?;
        let repeated = |words: &[&str]| {
            words.iter().map(|text| numbers::wrapped_lane(element, text)).collect::<Result<_>>().map(Values::Repeated)
        };
        let needed = count * element.ty.lanes();
        let given = words.len();
        let values = match words {
            ["random" | "RANDOM"] => Values::Random { seed: seed as u64 },
            ["repeat" | "REPEAT", words @ ..] if !words.is_empty() => repeated(words)?,
            _ if given == needed => repeated(words)?,
            _ => bail!("{count} of {element} take {needed} value(s), not {given}"),
        };
        Ok(Expected { element, count, values, tolerance: Tolerance::Ulp(0) })
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn size(&self) -> usize {
        self.count * self.element.stride()
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut lanes = self.lanes();
        numbers::array(self.element, self.count, |_| lanes.next().expect("the lanes have no end"))
    }

    fn lanes(&self) -> Box<dyn Iterator<Item = u64> + '_> {
        match &self.values {
            Values::Repeated(lanes) => Box::new(lanes.iter().copied().cycle()),
            &Values::Random { seed } => {
                let mut rng = fastrand::Rng::with_seed(seed);
                Box::new(std::iter::repeat_with(move || rng.u64(..) & self.element.ty.mask()))
            }
        }
    }

    /// Describes each lane of `actual` that is outside the tolerance.
    pub fn differences(&self, actual: &[u8]) -> impl Iterator<Item = String> {
        let element = self.element;
        self.lanes().zip(numbers::lanes(element, actual)).filter_map(move |(wanted, (offset, got))| {
            let distance = element.ty.is_float().then(|| Format(element.ty.bits()).distance(got, wanted)).flatten();
            (!self.accepts(got, wanted)).then(|| {
                let apart = distance.map_or(String::new(), |distance| format!(" ({distance} ULP apart)"));
                format!("{} is {}, not {}{apart}", element.place(offset), element.show(got), element.show(wanted))
            })
        })
    }

    fn accepts(&self, got: u64, wanted: u64) -> bool {
        if !self.element.ty.is_float() {
            let allowed = match self.tolerance {
                Tolerance::Absolute(allowed) => allowed as u128,
                Tolerance::Ulp(allowed) => allowed.into(),
            };
            return self.element.integer(got).abs_diff(self.element.integer(wanted)) <= allowed;
        }
        let format = Format(self.element.ty.bits());
        match (self.tolerance, format.distance(got, wanted)) {
            (_, None) => false,
            (_, Some(0)) => true,
            // No tolerance lets a finite value stand for an infinity.
            _ if format.decode(wanted).is_infinite() => false,
            (Tolerance::Ulp(allowed), Some(distance)) => distance <= allowed,
            (Tolerance::Absolute(allowed), _) => (format.decode(got) - format.decode(wanted)).abs() <= allowed,
        }
    }
}
