//! Runs OpenCL kernels on any Vulkan device, and can show that the answer is right.
//!
//! ```
//! use vulclan::{Arg, BuildOptions, Device, Tolerance, WorkSize};
//!
//! let source = "kernel void scale(global float *x, float a) { x[get_global_id(0)] *= a; }";
//! // Every launch on a checked device is compared with the reference interpreter.
//! let device = Device::open()?.checked(Tolerance::OpenCl);
//! let kernel = device.build(source, &BuildOptions::new())?.kernel("scale", &device)?;
//! let x = device.buffer_from(&[1.0f32, 2.0, 3.0])?;
//! kernel.launch(&WorkSize::new(&[3]), &[Arg::buffer(&x), Arg::value(2.0f32)])?;
//! assert_eq!(x.to_vec::<f32>()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), vulclan::Error>(())
//! ```
//!
//! A kernel is native code with no bounds checks, as in any OpenCL driver. On a CPU device such as lavapipe, one that
//! strays out of its buffers can corrupt the process. The interpreter reports such a kernel instead, and a checked
//! device does not launch it.
//!
//! Items that this documentation leaves out are for vulclan's own command and driver, and may change in any release.

#![warn(missing_docs)]

mod argument;
mod binary;
mod buffer;
mod cache;
mod case_text;
mod compare;
mod compile;
mod container;
mod device;
mod engine;
mod error;
mod host;
mod image;
#[doc(hidden)]
pub mod internal;
mod ir_program;
mod kernel;
mod link_check;
mod load;
#[doc(hidden)]
pub mod notation;
mod options;
mod program;
mod replay;
mod settings;
mod shading_language;
mod target;
mod tools;
mod unit;
mod work_size;

pub use argument::{Arg, Parameter, ParameterKind, ShaderBinding};
pub use buffer::Buffer;
pub use bytemuck;
pub use compare::{Comparison, Tolerance};
pub use compile::ShaderModule;
pub use device::{Device, DeviceInfo};
pub use error::{Error, ErrorKind, Result};
pub use image::Image;
pub use kernel::{Kernel, LaunchReport};
pub use options::BuildOptions;
pub use program::Program;
pub use target::Target;
pub use vulclan_ir::image::{Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageKind, Sampler};
pub use work_size::WorkSize;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
