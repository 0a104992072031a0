//! Samplers.

use crate::mirror::mirrored;

mirrored! {
    /// What a coordinate outside the image reads.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum Addressing {
        /// The kernel promises that there is none.
        #[default]
        None = 0,
        /// The nearest pixel.
        ClampToEdge = 2,
        /// Zeros, with an alpha of 1 if the image has none.
        Clamp = 4,
        /// The image again. It needs normalized coordinates.
        Repeat = 6,
        /// The image again, every other time mirrored. It needs normalized coordinates.
        MirroredRepeat = 8,
    }
}

mirrored! {
    /// What a coordinate between pixels reads.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum Filter {
        /// The pixel that it is in.
        #[default]
        Nearest,
        /// A weighted mean of the pixels around it.
        Linear,
    }
}

/// How a kernel reads an image at a coordinate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1, and not over the pixels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// What lies between its pixels.
    pub filter: Filter,
}

impl Sampler {
    pub(crate) fn to_inner(self) -> vulclan_runtime::Sampler {
        vulclan_runtime::Sampler {
            normalized: self.normalized,
            addressing: self.addressing.to_inner(),
            filter: self.filter.to_inner(),
        }
    }
}
