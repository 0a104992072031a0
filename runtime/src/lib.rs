//! Programs, the cache, memory, and the engines that run kernels. The library, the command and the OpenCL driver all
//! stand on it. An item that the `vulclan` crate wraps is documented there.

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
pub mod host;
mod image;
mod ir_program;
mod kernel;
mod link_check;
mod load;
mod options;
mod program;
mod settings;
mod shading_language;
mod target;
mod tools;
mod unit;
mod work_size;

// These are public API as they are, because `vulclan` exports them. They must gain no `pub` item for internal use.
pub use argument::ShaderBinding;
pub use compare::{Comparison, Tolerance};
pub use device::DeviceInfo;
pub use error::{Error, ErrorKind, Result};
pub use work_size::WorkSize;

pub use argument::{Arg, Parameter, ParameterKind};
pub use binary::Stage;
pub use buffer::Buffer;
pub use cache::{Cache, user_cache_folder};
pub use case_text::test_section;
pub use compare::{ComparedBuffer, find_mismatch};
pub use compile::{Observer, ShaderModule};
pub use device::Device;
pub use engine::{Finding, OnFinding, Properties, Snapshot};
pub use error::interpreter_error;
pub use image::Image;
pub use ir_program::ir_text;
pub use kernel::{BUFFER_ALIGN, Kernel, LaunchReport, PreparedLaunch};
pub use options::BuildOptions;
pub use program::Program;
pub use shading_language::{ShaderSource, SourceOptions, default_source_target};
pub use target::Target;
pub use tools::Tools;
pub use vulclan_backend_naga::Language;
pub use vulclan_ir::image::{Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageKind, Sampler};
pub use vulclan_runner::{CopyRange, DeviceKind};
pub use work_size::resolve_work_size;
