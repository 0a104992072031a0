//! What a launch makes known, and code may be specialised on. A vendor's compiler runs too early to know any of it.
//!
//! The work-group's size is not here: it reaches the driver's compiler as specialization constants.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::image::{ImageFormat, ImageKind, ImageLayout};
use crate::interface::BoundBuffer;
use crate::launch::{Binding, Launch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumptions {
    /// Each global ID and size is below 2^31.
    pub small_ids: bool,
    pub zero_offset: bool,
    /// Each buffer argument is a multiple of [`Assumptions::BUFFER_ALIGN`].
    pub aligned_buffers: bool,
    /// No argument points into an allocation of more than [`Assumptions::SMALL_BUFFER_BYTES`].
    pub small_buffers: bool,
    /// What is written through one argument cannot be reached through another.
    pub distinct_buffers: bool,
    /// No image is sRGB.
    pub linear_images: bool,
    /// A bit for each 2D image among the arguments, set if it lies in a buffer. A launch must match these exactly.
    pub images_in_buffers: u64,
    /// Set only for code that has to name these formats.
    pub read_write_formats: Option<Formats>,
}

/// The formats of a launch's `read_write` images, in the order of the arguments. Each is its place in
/// [`ImageFormat::all`] plus one. The default fits no launch that has any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Formats([[u8; 8]; 8]);

impl Formats {
    /// The most `read_write` images that a kernel may have.
    pub const MAX: usize = size_of::<Formats>();

    fn of(launch: &Launch) -> Formats {
        let mut formats = Formats::default();
        let arguments = launch.interface.arguments.iter().zip(launch.bindings);
        let given = arguments.filter_map(|(argument, binding)| match binding {
            Binding::Image(_, layout) if argument.image?.is_read_write => Some(layout.format.on_device()),
            _ => None,
        });
        for (code, format) in formats.0.as_flattened_mut().iter_mut().zip(given) {
            *code = ImageFormat::all().position(|known| known == format).map_or(0, |place| place as u8 + 1);
        }
        formats
    }

    /// As the device sees it.
    pub fn get(&self, position: usize) -> Option<ImageFormat> {
        ImageFormat::all().nth(usize::from(*self.0.as_flattened().get(position)?).checked_sub(1)?)
    }
}

/// The memory behind one argument.
#[derive(Clone, Debug)]
pub struct Extent {
    pub argument: usize,
    /// The addresses that the kernel may touch through it.
    pub reach: Range<u64>,
    /// No offset from the argument is greater.
    pub allocation_bytes: u64,
}

impl Assumptions {
    /// Code that assumes nothing is right for every launch.
    pub const NONE: Assumptions = Assumptions::from_flags([false; 6]);
    /// These hold for most launches.
    pub const USUAL: Assumptions =
        Assumptions { read_write_formats: Some(Formats([[0; 8]; 8])), ..Assumptions::from_flags([true; 6]) };

    /// Every whole buffer is aligned to this.
    pub const BUFFER_ALIGN: u32 = 16;
    /// An offset in such a buffer fits 31 bits, even before a constant of up to [`BoundBuffer::MARGIN`] is added.
    pub const SMALL_BUFFER_BYTES: u64 = BoundBuffer::MAX_BYTES;

    const fn from_flags(flags: [bool; 6]) -> Assumptions {
        let [small_ids, zero_offset, aligned_buffers, small_buffers, distinct_buffers, linear_images] = flags;
        Assumptions {
            small_ids,
            zero_offset,
            aligned_buffers,
            small_buffers,
            distinct_buffers,
            linear_images,
            images_in_buffers: 0,
            read_write_formats: None,
        }
    }

    /// Each flag with its description for the user.
    fn described(self) -> [(bool, &'static str); 6] {
        [
            (self.small_ids, "IDs fit 31 bits"),
            (self.zero_offset, "the global offset is zero"),
            (self.aligned_buffers, "buffers are aligned to 16 bytes"),
            (self.small_buffers, "buffers are smaller than 2 GiB"),
            (self.distinct_buffers, "written buffers overlap no others"),
            (self.linear_images, "no image is sRGB"),
        ]
    }

    pub fn descriptions(self) -> impl Iterator<Item = &'static str> {
        self.described().into_iter().filter_map(|(is_made, text)| is_made.then_some(text))
    }

    pub fn follow_from(self, facts: Assumptions) -> bool {
        let mut pairs = self.described().into_iter().zip(facts.described());
        self.images_in_buffers == facts.images_in_buffers
            && self.read_write_formats.is_none_or(|formats| Some(formats) == facts.read_write_formats)
            && pairs.all(|((is_made, _), (holds, _))| holds || !is_made)
    }

    /// Keeps only the assumptions about images, which even the most general code must make.
    pub fn of_images(self) -> Assumptions {
        let Assumptions { images_in_buffers, read_write_formats, .. } = self;
        Assumptions { images_in_buffers, read_write_formats, ..Assumptions::NONE }
    }

    /// All that hold for a launch.
    pub fn of(launch: &Launch, extents: impl Iterator<Item = Extent> + Clone) -> Assumptions {
        let range = &launch.range;
        let is_aligned = |binding: &Binding| match binding {
            Binding::Address(address) => address.is_multiple_of(Self::BUFFER_ALIGN.into()),
            _ => true,
        };
        let is_srgb = |binding: &Binding| matches!(binding, Binding::Image(_, layout) if layout.format.order.is_srgb());
        let overlaps_another = |one: Extent| {
            let overlaps = |other: &Extent| one.reach.start < other.reach.end && other.reach.start < one.reach.end;
            extents.clone().any(|other| other.argument != one.argument && overlaps(&other))
        };
        let mut written = extents.clone().filter(|extent| launch.access(Some(extent.argument)).writes);
        let in_buffers = (0..u64::BITS).zip(launch.images_2d()).filter(|(_, layout)| layout.is_in_buffer());
        Assumptions {
            read_write_formats: Some(Formats::of(launch)),
            images_in_buffers: in_buffers.map(|(position, _)| 1 << position).sum(),
            linear_images: !launch.bindings.iter().any(is_srgb),
            small_ids: (0..3).all(|dim| range.offset[dim].saturating_add(range.global[dim]) < 1 << 31),
            zero_offset: range.offset == [0; 3],
            aligned_buffers: launch.bindings.iter().all(is_aligned),
            small_buffers: extents.clone().all(|extent| extent.allocation_bytes <= Self::SMALL_BUFFER_BYTES),
            distinct_buffers: !written.any(overlaps_another),
        }
    }
}

impl Launch<'_> {
    pub fn images_2d(&self) -> impl Iterator<Item = &ImageLayout> {
        self.bindings.iter().filter_map(|binding| match binding {
            Binding::Image(_, layout) if layout.kind == ImageKind::Image2d => Some(layout),
            _ => None,
        })
    }
}
