//! What the generator and the executor know of the kernels in `kernels.cl`.

use super::program::ImageKind;

pub const SOURCE: &str = include_str!("kernels.cl");
pub const SLOW_PASSES: u32 = 4000;
/// Too many for push constants.
pub const TABLE_ENTRIES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Generate,
    Combine,
    AddBytes,
    CastConstAway,
    ThroughInteger,
    Choose,
    Sum,
    Slow,
    LargePrivate,
    LargeStruct,
    /// Its two areas are SVM, which it reaches through pointers that are stored in a buffer.
    Follow,
    Load(ImageKind),
    Store(ImageKind),
}

impl Kernel {
    pub const OF_BUFFERS: [Kernel; 10] = [
        Kernel::Generate,
        Kernel::Combine,
        Kernel::AddBytes,
        Kernel::CastConstAway,
        Kernel::ThroughInteger,
        Kernel::Choose,
        Kernel::Sum,
        Kernel::Slow,
        Kernel::LargePrivate,
        Kernel::LargeStruct,
    ];

    pub fn name(self) -> String {
        let image = |kind| match kind {
            ImageKind::Image1d => "image1d",
            ImageKind::Image1dBuffer => "image1d_buffer",
            ImageKind::Image1dArray => "image1d_array",
            ImageKind::Image2d => "image2d",
            ImageKind::Image2dArray => "image2d_array",
            ImageKind::Image3d => "image3d",
        };
        match self {
            Kernel::Generate => "generate".into(),
            Kernel::Combine => "combine".into(),
            Kernel::AddBytes => "add_bytes".into(),
            Kernel::CastConstAway => "cast_const_away".into(),
            Kernel::ThroughInteger => "through_integer".into(),
            Kernel::Choose => "choose".into(),
            Kernel::Sum => "sum".into(),
            Kernel::Slow => "slow".into(),
            Kernel::LargePrivate => "large_private".into(),
            Kernel::LargeStruct => "large_struct".into(),
            Kernel::Follow => "follow".into(),
            Kernel::Load(kind) => format!("load_{}", image(kind)),
            Kernel::Store(kind) => format!("store_{}", image(kind)),
        }
    }

    /// For each of its areas, whether it writes there.
    pub fn writes(self) -> &'static [bool] {
        match self {
            Kernel::Combine => &[true, false, false],
            Kernel::Choose => &[true, true, false],
            Kernel::AddBytes | Kernel::Sum | Kernel::Follow | Kernel::Load(_) | Kernel::Store(_) => &[true, false],
            _ => &[true],
        }
    }

    pub fn element_bytes(self) -> usize {
        if self == Kernel::AddBytes { 1 } else { 4 }
    }

    /// Keeps the kernels that cost much for each work-item cheap.
    pub fn max_items(self) -> usize {
        match self {
            Kernel::Slow | Kernel::LargePrivate => 100,
            Kernel::LargeStruct => 2000,
            _ => 1 << 19,
        }
    }
}

/// An entry of the struct that [`Kernel::LargeStruct`] is given.
pub fn table_entry(salt: u32, index: usize) -> u32 {
    salt.wrapping_mul(index as u32 + 1)
}
