//! The arguments of a launch.

use std::fmt;

use crate::{Buffer, Image, Sampler};

/// One argument of a launch.
#[derive(Clone)]
pub struct Arg(pub(crate) vulclan_runtime::Arg);

impl Arg {
    pub(crate) fn to_inner(args: &[Arg]) -> Vec<vulclan_runtime::Arg> {
        args.iter().map(|arg| arg.0.clone()).collect()
    }

    /// A scalar, a vector as an array, or a `#[repr(C)]` struct. A vector of three has the size of four.
    pub fn value<T: bytemuck::NoUninit>(value: T) -> Arg {
        Arg(vulclan_runtime::Arg::value(value))
    }

    /// A value as its bytes.
    pub fn bytes(bytes: &[u8]) -> Arg {
        Arg(vulclan_runtime::Arg::bytes(bytes))
    }

    /// A pointer to the start of a buffer.
    pub fn buffer(buffer: &Buffer) -> Arg {
        Arg(vulclan_runtime::Arg::buffer(&buffer.0))
    }

    /// A null pointer to global or constant memory.
    pub fn null() -> Arg {
        Arg(vulclan_runtime::Arg::null())
    }

    /// `size` bytes of local memory.
    pub fn local(size: usize) -> Arg {
        Arg(vulclan_runtime::Arg::local(size))
    }

    /// An image, to read or to write.
    pub fn image(image: &Image) -> Arg {
        Arg(vulclan_runtime::Arg::image(&image.0))
    }

    /// A sampler.
    pub fn sampler(sampler: Sampler) -> Arg {
        Arg(vulclan_runtime::Arg::sampler(sampler.to_inner()))
    }
}

impl fmt::Debug for Arg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
