//! The steps on images, by "Image Addressing and Filtering" in the OpenCL C specification. An image's register holds
//! the index of its argument, and its pixels lie in a buffer.

use vulclan_ir::float::Format;
use vulclan_ir::image::{Addressing, ChannelType, Filter, ImageLayout, Region, Sampler, srgb};
use vulclan_ir::launch::Binding;
use vulclan_ir::ops::ImageProperty;

use super::Machine;
use crate::FaultKind;
use crate::code::{ImageAccess, ImageSource, Slot};
use crate::memory::Span;
use crate::notes::{Note, Stored};

/// Red, green, blue and alpha: the bits of each, and how far a correct device may be from them.
type Color = [(u32, f64); 4];

#[derive(Clone, Copy)]
struct Image {
    argument: usize,
    object: usize,
    /// Where in the object the pixels start.
    start: usize,
    layout: ImageLayout,
}

/// The pixels that one coordinate reads, each with its weight. `None` is the border.
type Taps = Vec<(Option<u32>, f32)>;

impl Machine<'_> {
    pub fn image_query(&mut self, image: Slot, property: ImageProperty, to: Slot, lane: usize) -> Option<()> {
        let layout = self.image(ImageSource::Handle(image), lane)?.layout;
        let value = match property {
            ImageProperty::Order => layout.format.order as u32,
            ImageProperty::Type => layout.format.channel_type as u32,
            axis => layout.size[axis as usize],
        };
        self.set(to, lane, value.into(), 0.0);
        Some(())
    }

    pub fn image_read(&mut self, access: &ImageAccess, sampler: Option<Slot>, lane: usize) -> Option<()> {
        let image = self.accessed_image(access, lane)?;
        let mut sampler = sampler.map_or(Sampler::default(), |slot| Sampler::from_bits(self.get(slot, lane) as u32));
        // OpenCL defines repeating for normalized coordinates only.
        let repeats = matches!(sampler.addressing, Addressing::Repeat | Addressing::MirroredRepeat);
        if repeats && !(sampler.normalized && access.float_coordinates) {
            sampler.addressing = Addressing::None;
        }
        let is_linear = sampler.filter == Filter::Linear && access.float_coordinates && access.float_color;
        let mut taps: [Taps; 3] = std::array::from_fn(|_| vec![(Some(0), 1.0)]);
        // How far the weights may be off. For a read of one pixel, anything above 0 means that it may be another.
        let mut doubt = 0.0;
        for (axis, &slot) in access.coordinates.iter().enumerate() {
            let bits = self.get(slot, lane) as u32;
            let size = image.layout.size[axis];
            let is_layer = axis == image.layout.kind.dimensions();
            let axis_taps = |coordinate: f32| match access.float_coordinates {
                true if is_layer => Some(vec![(Some((coordinate.round_ties_even() as u32).min(size - 1)), 1.0)]),
                true => float_taps(coordinate, size, sampler, is_linear),
                false if is_layer => Some(vec![(Some(((bits as i32).max(0) as u32).min(size - 1)), 1.0)]),
                false => Some(vec![(address((bits as i32).into(), size, sampler.addressing)?, 1.0)]),
            };
            let coordinate = f32::from_bits(bits);
            let error = self.error(slot, lane);
            taps[axis] = axis_taps(coordinate).or_else(|| self.outside(image, access, "reads", lane))?;
            let moves = |step: f64| axis_taps((f64::from(coordinate) + step) as f32).as_ref() != Some(&taps[axis]);
            doubt += match access.float_coordinates {
                true if !coordinate.is_finite() => f64::INFINITY,
                _ if error == 0.0 => 0.0,
                true if is_linear && !is_layer => error * if sampler.normalized { size.into() } else { 1.0 },
                true if error * f64::from(size) < 0.5 && !moves(-error) && !moves(error) => 0.0,
                _ => f64::INFINITY,
            };
        }
        let color = if is_linear { self.blend(image, &taps, doubt) } else { self.nearest(image, &taps, doubt) };
        access.color.iter().zip(color).for_each(|(&slot, (bits, error))| self.set(slot, lane, bits.into(), error));
        Some(())
    }

    pub fn image_write(&mut self, access: &ImageAccess, lane: usize) -> Option<()> {
        let image = self.accessed_image(access, lane)?;
        let mut place = [0; 3];
        for (index, &slot) in place.iter_mut().zip(&access.coordinates) {
            self.note_if_uncertain(slot, lane);
            *index = self.get(slot, lane) as u32;
        }
        if (0..3).any(|axis| place[axis] >= image.layout.size[axis]) {
            return self.outside(image, access, "writes", lane);
        }
        let format = image.layout.format;
        let channel_type = format.channel_type;
        for (span, component) in channels(image, place).zip(format.order.components()) {
            let value = format.compress(component, self.get(access.color[component], lane) as u32);
            // The curve is steepest at black.
            let steepness = if format.is_curved(component) { srgb::SLOPE } else { 1.0 };
            let error = self.error(access.color[component], lane) * steepness;
            self.tracker.iter_mut().for_each(|tracker| tracker.record_store(span, lane));
            self.write(span, channel_type.encode(value), note_of_store(channel_type, value, error));
        }
        Some(())
    }

    /// The pixel that is accessed, if its image is one that the kernel writes, and the bytes that a write would give it.
    pub fn shared_pixel(&self, access: &ImageAccess, lane: usize) -> Option<(Span, Vec<u8>)> {
        let image = self.find_image(access.source, lane).filter(|_| !access.float_coordinates)?;
        self.launch.interface.arguments[image.argument].image.filter(|parameter| parameter.is_written)?;
        let place = [0, 1, 2].map(|axis| access.coordinates.get(axis).map_or(0, |&slot| self.get(slot, lane) as u32));
        let format = image.layout.format;
        let first =
            image.layout.contains(Region { origin: place, size: [1; 3] }).then(|| channels(image, place).next())??;
        let color = [0, 1, 2, 3].map(|component| self.get(access.color[component], lane) as u32);
        Some((Span { size: format.pixel_bytes(), ..first }, format.encode(color)))
    }

    fn image(&self, source: ImageSource, lane: usize) -> Option<Image> {
        let image = self.find_image(source, lane);
        if image.is_none() {
            self.report(FaultKind::WrongAccess, lane, || "uses an image that is no argument".into());
        }
        image
    }

    fn find_image(&self, source: ImageSource, lane: usize) -> Option<Image> {
        let argument = match source {
            ImageSource::Handle(slot) => Some(self.get(slot, lane) as usize),
            ImageSource::Descriptor(binding) => {
                self.launch.interface.descriptors.get(binding).map(|descriptor| descriptor.argument as usize)
            }
        };
        let argument = argument?;
        let &Binding::Image(address, mut layout) = self.launch.bindings.get(argument)? else { return None };
        if let ImageSource::Descriptor(_) = source {
            layout = layout.on_device();
        }
        let object = self.memory.locate(address) as usize - 1;
        Some(Image { argument, object, start: (address - self.memory.objects[object].address) as usize, layout })
    }

    fn accessed_image(&self, access: &ImageAccess, lane: usize) -> Option<Image> {
        let image = self.image(access.source, lane)?;
        let ImageLayout { kind, format, .. } = image.layout;
        if format.channel_type.is_float() == access.float_color && kind.coordinates() == access.coordinates.len() {
            return Some(image);
        }
        let wanted = if access.float_color { "floats" } else { "integers" };
        let problem = || format!("uses {}, a {} image of {format}, for {wanted}", self.name(image), kind.name());
        self.report(FaultKind::WrongAccess, lane, problem);
        None
    }

    fn name(&self, image: Image) -> String {
        format!("image `{}` (argument {})", self.launch.interface.arguments[image.argument].name, image.argument)
    }

    /// Reports the access, and gives nothing.
    fn outside<T>(&self, image: Image, access: &ImageAccess, verb: &str, lane: usize) -> Option<T> {
        let show = |&slot: &Slot| match self.get(slot, lane) as u32 {
            bits if access.float_coordinates => f32::from_bits(bits).to_string(),
            bits => (bits as i32).to_string(),
        };
        self.report(FaultKind::OutOfBounds, lane, || {
            let place = access.coordinates.iter().map(show).collect::<Vec<_>>().join(", ");
            let size = image.layout.size.map(|size| size.to_string())[..access.coordinates.len()].join("x");
            format!("{verb} out of bounds, at ({place}) of {}, which is {size}", self.name(image))
        });
        None
    }

    /// A channel that the image lacks is 0, or 1 for alpha. The border has zeros in the others.
    fn pixel(&self, image: Image, place: [Option<u32>; 3]) -> Color {
        let format = image.layout.format;
        let channel_type = format.channel_type;
        let mut color = [0, 0, 0, if channel_type.is_float() { 1f32.to_bits() } else { 1 }].map(|bits| (bits, 0.0));
        for (component, source) in format.order.sources().into_iter().enumerate() {
            let mut channels = channels(image, place.map(Option::unwrap_or_default));
            let Some(span) = source.and_then(|channel| channels.nth(channel)) else { continue };
            let object = &self.memory.objects[span.object];
            let bits = if place.contains(&None) { 0 } else { channel_type.decode(object.read(span.start, span.size)) };
            color[component] =
                if format.is_curved(component) { from_srgb(bits) } else { (bits, error_of_read(channel_type, bits)) };
            // A kernel that has written the pixel may not have written just this.
            color[component].1 += if place.contains(&None) { 0.0 } else { object.notes.error(span.start, span.size) };
        }
        color
    }

    fn nearest(&self, image: Image, taps: &[Taps; 3], doubt: f64) -> Color {
        self.pixel(image, taps.each_ref().map(|taps| taps[0].0)).map(|(bits, error)| (bits, error + doubt))
    }

    fn blend(&self, image: Image, [xs, ys, zs]: &[Taps; 3], doubt: f64) -> Color {
        // For each component: the sum, the error of its terms, and the largest of them.
        let mut sums = [(0.0, 0.0, 0.0f64); 4];
        for (x, y, z) in zs.iter().flat_map(|z| ys.iter().flat_map(move |y| xs.iter().map(move |x| (x, y, z)))) {
            let weight = f64::from(x.1) * f64::from(y.1) * f64::from(z.1);
            for (sum, (bits, error)) in sums.iter_mut().zip(self.pixel(image, [x.0, y.0, z.0])) {
                let value = f64::from(f32::from_bits(bits));
                *sum = (sum.0 + weight * value, sum.1 + weight * error, sum.2.max(value.abs()));
            }
        }
        // Each term has up to five roundings in its weight, and one each in its product and its sum.
        let roundings = (xs.len() * ys.len() * zs.len() + 6) as f64 / 2.0;
        sums.map(|(sum, error, largest)| {
            let rounding = roundings * Format(32).ulp(largest).max(f32::MIN_POSITIVE.into());
            let error = error + rounding + if doubt > 0.0 { 2.0 * doubt * largest.max(1.0) } else { 0.0 };
            ((sum as f32).to_bits(), if sum.is_finite() { error } else { f64::INFINITY })
        })
    }
}

/// The error is what Vulkan's powers and logarithms may add up to. OpenCL itself allows far more.
fn from_srgb(bits: u32) -> (u32, f64) {
    let light = srgb::to_linear(f32::from_bits(bits).into());
    ((light as f32).to_bits(), light * 2f64.powi(-16))
}

/// The place of each stored channel of a pixel.
fn channels(image: Image, place: [u32; 3]) -> impl Iterator<Item = Span> {
    let format = image.layout.format;
    let first = image.start + image.layout.offset_of(place);
    let size = format.channel_type.bits() as usize / 8;
    let starts = (first..).step_by(size).map(move |start| Span { object: image.object, start, size });
    starts.take(format.order.channels())
}

/// The pixel for an index, or the border. Fails outside an image whose sampler promises that there is no such index.
fn address(index: i64, size: u32, addressing: Addressing) -> Option<Option<u32>> {
    let last = i64::from(size) - 1;
    match addressing {
        _ if (0..=last).contains(&index) => Some(Some(index as u32)),
        Addressing::None => None,
        Addressing::Clamp => Some(None),
        Addressing::Repeat => Some(Some(index.rem_euclid(size.into()) as u32)),
        _ => Some(Some(index.clamp(0, last) as u32)),
    }
}

fn float_taps(s: f32, size: u32, sampler: Sampler, is_linear: bool) -> Option<Taps> {
    let u = match sampler.addressing {
        _ if !sampler.normalized => s,
        Addressing::Repeat => (s - s.floor()) * size as f32,
        Addressing::MirroredRepeat => (s - 2.0 * (0.5 * s).round_ties_even()).abs() * size as f32,
        _ => s * size as f32,
    };
    // The far edge is inside, and so are the neighbours of what is inside.
    let addressing = match sampler.addressing {
        Addressing::None if (0.0..=size as f32).contains(&u) => Addressing::ClampToEdge,
        Addressing::None => return None,
        other => other,
    };
    if !is_linear {
        return Some(vec![(address(u.floor() as i64, size, addressing)?, 1.0)]);
    }
    let low = (u - 0.5).floor() as i64;
    let weight = (u - 0.5) - (u - 0.5).floor();
    Some(vec![
        (address(low, size, addressing)?, 1.0 - weight),
        (address(low.saturating_add(1), size, addressing)?, weight),
    ])
}

/// OpenCL allows 1.5 ULP for a normalized channel but at its ends, and lets a denormal be flushed.
fn error_of_read(channel_type: ChannelType, bits: u32) -> f64 {
    let value = f32::from_bits(bits);
    match channel_type.scale() {
        Some(_) if value.abs() == 1.0 || value == 0.0 => 0.0,
        Some(_) => 2.0 * Format(32).ulp(value.into()),
        None if !channel_type.is_float() => 0.0,
        None if value.is_nan() => f64::MIN_POSITIVE,
        None if value.abs() < Format(channel_type.bits()).smallest_normal() as f32 => value.abs().into(),
        None => 0.0,
    }
}

/// OpenCL lets a normalized channel be 0.6 of a step off, and a half be rounded toward zero.
fn note_of_store(channel_type: ChannelType, bits: u32, error: f64) -> Note {
    let value = f64::from(f32::from_bits(bits));
    match (channel_type, channel_type.scale().map(f64::from)) {
        (_, Some(scale)) => {
            let encoded_toward =
                |side: f64| channel_type.encode(((value + side * (error + 0.1 / scale)) as f32).to_bits());
            let low = encoded_toward(-1.0);
            let high = encoded_toward(1.0);
            Note { stored: Stored::Bits, error: if low == high { 0.0 } else { f64::INFINITY } }
        }
        (ChannelType::Float, _) => Note { stored: Stored::Float(32), error: error + error_of_read(channel_type, bits) },
        (ChannelType::HalfFloat, _) => {
            let half = Format(16);
            let error = match half.decode(half.encode(value)) {
                _ if value.is_nan() => error + f64::MIN_POSITIVE,
                stored if stored == value && error == 0.0 => error_of_read(channel_type, bits),
                stored if stored.is_infinite() => f64::INFINITY,
                _ => error + half.ulp(value.abs() + error).max(error_of_read(channel_type, bits)),
            };
            Note { stored: Stored::Float(16), error }
        }
        _ => Note { stored: Stored::Bits, error },
    }
}
