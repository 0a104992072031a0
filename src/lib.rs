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

#![warn(missing_docs)]

mod argument;
mod buffer;
mod device;
mod image;
mod image_format;
mod kernel;
mod launch_report;
mod mirror;
mod options;
mod parameter;
mod program;
mod queue;
mod sampler;
mod shader_module;
mod target;

pub use argument::Arg;
pub use buffer::Buffer;
pub use bytemuck;
pub use device::Device;
pub use image::Image;
pub use image_format::{ChannelOrder, ChannelType, ImageFormat, ImageKind};
pub use kernel::Kernel;
pub use launch_report::LaunchReport;
pub use options::BuildOptions;
pub use parameter::{Parameter, ParameterKind};
pub use program::Program;
pub use queue::{Pending, Queue};
pub use sampler::{Addressing, Filter, Sampler};
pub use shader_module::ShaderModule;
pub use target::Target;
#[doc(inline)]
pub use vulclan_runtime::{Comparison, DeviceInfo, Error, ErrorKind, Result, ShaderBinding, Tolerance, WorkSize};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
