//! The library's one error, and how each stage's errors map to it.

use std::io;
use std::path::Path;

use vulclan_ir::InputError;
use vulclan_ir::link::{LinkError, demangle};

/// The variable that an error about the interpreter's steps tells the user to raise.
pub(crate) const MAX_STEPS_VARIABLE: &str = "VULCLAN_MAX_STEPS";

/// The result of anything that can fail in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. It displays as one message for a person.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The Vulkan device failed, and not the input or the interpreter.
    pub(crate) is_from_device: bool,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The compiler of OpenCL C, WGSL or GLSL refused the source. The message is its output.
    Compiler,
    /// Malformed SPIR-V or LLVM assembly, a missing definition, or a bad option or target.
    InvalidInput,
    /// The kernel uses something that vulclan or the device does not offer.
    Unsupported,
    /// The kernel is past a limit of vulclan or of the device.
    Limit,
    /// An argument does not fit its parameter, or a range does not fit its buffer.
    InvalidArgument,
    /// No device could run this work size.
    InvalidWorkSize,
    /// The work-group is larger than this device allows.
    WorkGroupTooLarge,
    /// clang, glslang or libclc is missing.
    MissingTool,
    /// There is no such device, or it failed.
    Device,
    /// The kernel reached a trap, or the interpreter found a fault in it, such as an access out of bounds.
    KernelFault,
    /// The kernel did not finish in time, or within the interpreter's limit on steps.
    Timeout,
    /// The device and the interpreter disagree.
    Mismatch,
    /// A file could not be read.
    Io,
    /// A bug in vulclan.
    Internal,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Error {
        let prefix = if kind == ErrorKind::Internal { "this is a bug in vulclan: " } else { "" };
        Error { kind, message: format!("{prefix}{}", message.to_string()), is_from_device: false }
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn in_kernel(self, name: &str) -> Error {
        Error { message: format!("kernel {}: {}", demangle(name), self.message), ..self }
    }

    /// Such an error counts as the device's, because the launch may have written only part of its results.
    pub(crate) fn failed_assertion(failure: &str, printed: &str) -> Error {
        let message = match printed.trim_end() {
            "" => failure.to_owned(),
            printed => format!("{failure}\nthe launch printed:\n{printed}"),
        };
        Error { is_from_device: true, ..Error::new(ErrorKind::KernelFault, message) }
    }

    /// The error for reading what a command with this error left behind.
    pub(crate) fn spoiling(&self) -> Error {
        const SPOILED: &str = "the data is undefined until it is overwritten, since an earlier command failed: ";
        // What is computed from spoiled data is spoiled in turn, and names the first cause alone.
        let cause = self.message.rsplit(SPOILED).next().unwrap_or_default();
        Error { message: format!("{SPOILED}{cause}"), ..*self }
    }

    pub(crate) fn reading(path: &Path, error: &io::Error) -> Error {
        let kind = if error.kind() == io::ErrorKind::FileTooLarge { ErrorKind::Limit } else { ErrorKind::Io };
        Error::new(kind, format!("cannot read {}: {error}", path.display()))
    }

    // These are not `From` impls, which would make the inner crates' types part of the public API.

    /// Also for the errors of the SPIR-V translator, which have the same type.
    pub(crate) fn frontend(error: InputError) -> Error {
        use InputError::*;
        let kind = match error {
            Compiler(_) => ErrorKind::Compiler,
            MissingTool(_) => ErrorKind::MissingTool,
            BadOption(_) | Malformed(_) | MalformedAssembly(_) => ErrorKind::InvalidInput,
            Unsupported(_) => ErrorKind::Unsupported,
            Limit(_) => ErrorKind::Limit,
        };
        Error::new(kind, error)
    }

    pub(crate) fn lower(error: vulclan_lower::Error) -> Error {
        use vulclan_lower::Error::*;
        let kind = match &error {
            Link(error) => link_kind(error),
            Invalid(_) => ErrorKind::InvalidInput,
            Unsupported(_) => ErrorKind::Unsupported,
            Limit(_) => ErrorKind::Limit,
            Bug { .. } => ErrorKind::Internal,
        };
        Error::new(kind, error)
    }

    pub(crate) fn interp(error: vulclan_interp::Error) -> Error {
        use vulclan_interp::Error::*;
        let kind = match &error {
            Link(error) => link_kind(error),
            Invalid(_) => ErrorKind::InvalidInput,
            TooLarge | OutOfMemory(_) => ErrorKind::Limit,
            Fault(_) => ErrorKind::KernelFault,
            Timeout(_) => ErrorKind::Timeout,
            TooManySteps(_) => {
                return Error::new(ErrorKind::Timeout, format!("{error}; if it does end, raise {MAX_STEPS_VARIABLE}"));
            }
        };
        Error::new(kind, error)
    }

    pub(crate) fn runner(error: vulclan_runner::Error) -> Error {
        use vulclan_runner::Error::*;
        let kind = match error {
            Timeout(_) => ErrorKind::Timeout,
            LoopCap | Allocation { .. } => ErrorKind::Limit,
            StrayPointer => ErrorKind::Unsupported,
            Trap => ErrorKind::KernelFault,
            Validation(_) => ErrorKind::Internal,
            Unavailable(_) | Vulkan { .. } | Lost => ErrorKind::Device,
        };
        Error { is_from_device: true, ..Error::new(kind, error) }
    }
}

/// Whether the Vulkan device failed, so that the same input may work another time.
pub fn is_from_device(error: &Error) -> bool {
    error.is_from_device
}

/// For code that runs the interpreter itself.
pub fn interpreter_error(error: vulclan_interp::Error) -> Error {
    Error::interp(error)
}

fn link_kind(error: &LinkError) -> ErrorKind {
    match error {
        LinkError::MissingLibrary(_) => ErrorKind::MissingTool,
        LinkError::Limit(_) => ErrorKind::Limit,
        _ => ErrorKind::InvalidInput,
    }
}
