//! A kernel's parameters.

#[cfg(doc)]
use crate::Arg;
use crate::{ImageKind, ShaderBinding};

/// What a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A pointer to global or constant memory: [`Arg::buffer`] or [`Arg::null`].
    Buffer,
    /// A pointer to local memory: [`Arg::local`].
    Local,
    /// A scalar, a vector or a struct: [`Arg::value`] or [`Arg::bytes`].
    Value,
    /// [`Arg::image`], with an image of this kind.
    Image(ImageKind),
    /// [`Arg::sampler`].
    Sampler,
}

/// One parameter of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// The name in the source, or `argN` if the module has none.
    pub name: String,
    /// What it takes.
    pub kind: ParameterKind,
    /// The bytes that [`Arg::bytes`] must have for a value. It means nothing for the other kinds.
    pub size: usize,
    /// The scalar or vector type of the value, or of what it points to, such as `float4`, if that is known.
    pub element_type: Option<String>,
    /// Whether it points to constant or `const` memory, or is an image that is only read.
    pub is_read_only: bool,
    /// Where a shader declares it. Push constants and a kernel's parameters have none.
    pub binding: Option<ShaderBinding>,
}

impl Parameter {
    pub(crate) fn from_inner(inner: vulclan_runtime::Parameter) -> Parameter {
        let vulclan_runtime::Parameter { name, kind, size, element_type, is_read_only, binding } = inner;
        let kind = match kind {
            vulclan_runtime::ParameterKind::Buffer => ParameterKind::Buffer,
            vulclan_runtime::ParameterKind::Local => ParameterKind::Local,
            vulclan_runtime::ParameterKind::Value => ParameterKind::Value,
            vulclan_runtime::ParameterKind::Image(kind) => ParameterKind::Image(ImageKind::from_inner(kind)),
            vulclan_runtime::ParameterKind::Sampler => ParameterKind::Sampler,
        };
        Parameter { name, kind, size, element_type, is_read_only, binding }
    }
}
