//! The kinds of images, and the formats of their pixels.

use std::fmt;

use crate::mirror::mirrored;

mirrored! {
    /// Which of OpenCL's image types an image has.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum ImageKind {
        /// `image1d_t`.
        Image1d,
        /// `image1d_buffer_t`.
        Image1dBuffer,
        /// `image1d_array_t`.
        Image1dArray,
        /// `image2d_t`.
        Image2d,
        /// `image2d_array_t`.
        Image2dArray,
        /// `image3d_t`.
        Image3d,
    }
}

mirrored! {
    /// The channels of a pixel, in the order of memory.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum ChannelOrder {
        /// `CL_R`.
        R = 0x10b0,
        /// `CL_RG`.
        Rg = 0x10b2,
        /// `CL_RGBA`.
        Rgba = 0x10b5,
        /// `CL_BGRA`, for channels of eight bits.
        Bgra = 0x10b6,
        /// `CL_A`.
        A = 0x10b1,
        /// `CL_INTENSITY`: one channel that all four components read. It is normalized or a float.
        Intensity = 0x10b8,
        /// `CL_LUMINANCE`: the same, but alpha reads as 1.
        Luminance = 0x10b9,
        /// `CL_DEPTH`, for `UNORM_INT16` and `FLOAT`.
        Depth = 0x10bd,
        /// `CL_sRGBA`, for `UNORM_INT8`. Kernels read and write linear values.
        Srgba = 0x10c1,
        /// `CL_sBGRA`, likewise.
        Sbgra = 0x10c2,
    }
}

mirrored! {
    /// How a channel is stored.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum ChannelType {
        /// `CL_SNORM_INT8`.
        SnormInt8 = 0x10d0,
        /// `CL_SNORM_INT16`.
        SnormInt16 = 0x10d1,
        /// `CL_UNORM_INT8`.
        UnormInt8 = 0x10d2,
        /// `CL_UNORM_INT16`.
        UnormInt16 = 0x10d3,
        /// `CL_SIGNED_INT8`.
        SignedInt8 = 0x10d7,
        /// `CL_SIGNED_INT16`.
        SignedInt16 = 0x10d8,
        /// `CL_SIGNED_INT32`.
        SignedInt32 = 0x10d9,
        /// `CL_UNSIGNED_INT8`.
        UnsignedInt8 = 0x10da,
        /// `CL_UNSIGNED_INT16`.
        UnsignedInt16 = 0x10db,
        /// `CL_UNSIGNED_INT32`.
        UnsignedInt32 = 0x10dc,
        /// `CL_HALF_FLOAT`.
        HalfFloat = 0x10dd,
        /// `CL_FLOAT`.
        Float = 0x10de,
    }
}

/// How a pixel is stored. It displays by OpenCL's names, as in `RGBA UNORM_INT8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    /// The channels.
    pub order: ChannelOrder,
    /// The type of each.
    pub channel_type: ChannelType,
}

impl ImageFormat {
    /// The size of a pixel.
    pub fn pixel_bytes(self) -> usize {
        self.to_inner().pixel_bytes()
    }

    pub(crate) fn from_inner(inner: vulclan_runtime::ImageFormat) -> ImageFormat {
        ImageFormat {
            order: ChannelOrder::from_inner(inner.order),
            channel_type: ChannelType::from_inner(inner.channel_type),
        }
    }

    pub(crate) fn to_inner(self) -> vulclan_runtime::ImageFormat {
        vulclan_runtime::ImageFormat { order: self.order.to_inner(), channel_type: self.channel_type.to_inner() }
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.to_inner().fmt(f)
    }
}
