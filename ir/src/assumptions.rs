//! What a launch makes known, and code may be specialised on. A vendor's compiler runs too early to know any of it.
//!
//! The work-group's size is not here: it reaches the driver's compiler as specialization constants.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::buffer_source::BoundBuffer;
use crate::image::ImageFormat;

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

    /// `given` has the formats as the device sees them.
    pub(crate) fn new(given: impl Iterator<Item = ImageFormat>) -> Formats {
        let mut formats = Formats::default();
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
}
