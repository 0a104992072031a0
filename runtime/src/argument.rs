//! A kernel's parameters, and the arguments that fit them.

use std::sync::Arc;

use vulclan_ir::interface::{Argument, ArgumentKind, Input};
use vulclan_ir::launch::Binding;

use crate::command::Object;
use crate::{Addressing, Buffer, Device, Image, ImageKind, Sampler};

/// What a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Buffer,
    Local,
    Value,
    Image(ImageKind),
    Sampler,
}

/// One parameter of a kernel.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    pub size: usize,
    pub element_type: Option<String>,
    pub is_read_only: bool,
    pub binding: Option<ShaderBinding>,
}

/// The place of a compute shader's buffer, texture or sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderBinding {
    /// The descriptor set, which WGSL calls the group.
    pub set: u32,
    /// The number within the set.
    pub binding: u32,
}

impl Parameter {
    pub(crate) fn new(argument: &Argument) -> Parameter {
        Parameter {
            name: argument.name.clone(),
            kind: match (argument.kind, argument.image) {
                (_, Some(image)) => ParameterKind::Image(image.kind),
                (ArgumentKind::Global | ArgumentKind::Constant, _) => ParameterKind::Buffer,
                (ArgumentKind::Local, _) => ParameterKind::Local,
                (ArgumentKind::Sampler, _) => ParameterKind::Sampler,
                _ => ParameterKind::Value,
            },
            size: argument.size as usize,
            element_type: argument.element_type.clone(),
            is_read_only: argument.kind == ArgumentKind::Constant
                || argument.image.is_some_and(|image| !image.is_written)
                || argument.qualifiers.iter().any(|word| word == "const"),
            binding: argument.shader_binding.map(|[set, binding]| ShaderBinding { set, binding }),
        }
    }

    /// The hidden input for a buffer of `size` bytes, if the parameter is a shader's.
    pub fn size_input(&self, index: usize, size: usize) -> Option<Binding> {
        Some(Binding::Hidden(Input::BufferSize(self.binding.and(index.try_into().ok())?), size as u64))
    }
}

#[derive(Clone, Debug)]
pub struct Arg(Given);

#[derive(Clone, Debug)]
enum Given {
    Bytes(Vec<u8>),
    Buffer(Option<Buffer>),
    /// The start of a buffer, from which the kernel may reach all of its allocation.
    Pointer(Buffer),
    /// An address that may lie outside the buffers that the kernel reaches from it.
    Stray {
        address: u64,
        reached: Vec<Buffer>,
    },
    Local(usize),
    Image(Image),
    Sampler(Sampler),
}

impl Arg {
    pub fn value<T: bytemuck::NoUninit>(value: T) -> Arg {
        Arg::bytes(bytemuck::bytes_of(&value))
    }

    pub fn bytes(bytes: &[u8]) -> Arg {
        Arg(Given::Bytes(bytes.to_vec()))
    }

    pub fn buffer(buffer: &Buffer) -> Arg {
        Arg(Given::Buffer(Some(buffer.clone())))
    }

    /// A pointer into an allocation, which may be indexed either way. `rest` starts at it.
    pub fn pointer(rest: &Buffer) -> Arg {
        Arg(Given::Pointer(rest.clone()))
    }

    /// A pointer that may lie outside the allocation that the kernel reaches from it. That allocation must be among
    /// `reached`.
    pub fn stray_pointer(address: u64, reached: Vec<Buffer>) -> Arg {
        Arg(Given::Stray { address, reached })
    }

    /// The memory that a stray pointer reaches. Other arguments reach only what they point into.
    pub(crate) fn other_objects(&self) -> impl Iterator<Item = Object> {
        let reached = if let Given::Stray { reached, .. } = &self.0 { &reached[..] } else { &[] };
        reached.iter().map(|buffer| Object::reaching(buffer.whole()))
    }

    pub fn null() -> Arg {
        Arg(Given::Buffer(None))
    }

    pub fn local(size: usize) -> Arg {
        Arg(Given::Local(size))
    }

    pub fn image(image: &Image) -> Arg {
        Arg(Given::Image(image.clone()))
    }

    pub fn sampler(sampler: Sampler) -> Arg {
        Arg(Given::Sampler(sampler))
    }

    /// The hidden input from which a shader computes the length of a buffer's array.
    pub(crate) fn size_input(&self, parameter: &Parameter, index: usize) -> Option<Binding> {
        let Given::Buffer(Some(buffer)) = &self.0 else { return None };
        parameter.size_input(index, buffer.size())
    }

    /// Says what is wrong with an argument that OpenCL allows but a Vulkan shader cannot take.
    fn unfit_for_shader(&self) -> Option<&'static str> {
        match &self.0 {
            Given::Buffer(None) => Some("cannot be null in a shader"),
            Given::Buffer(Some(buffer)) if u32::try_from(buffer.size()).is_err() => {
                Some("must be smaller than 4 GiB in a shader")
            }
            Given::Sampler(sampler) if !sampler.normalized || sampler.addressing == Addressing::None => {
                Some("must be normalized and have an addressing mode in a shader")
            }
            _ => None,
        }
    }

    pub(crate) fn is_same_image(&self, other: &Arg) -> bool {
        matches!((&self.0, &other.0), (Given::Image(own), Given::Image(other)) if Arc::ptr_eq(&own.allocation, &other.allocation))
    }

    /// The binding for a parameter, with the memory that it reaches; or what is wrong with the argument. `index` is that
    /// of the first argument with the same texture.
    pub(crate) fn bind(
        &self,
        parameter: &Parameter,
        index: usize,
        device: &Device,
    ) -> Result<(Binding, Option<Object>), String> {
        if let Some(problem) = parameter.binding.and(self.unfit_for_shader()) {
            return Err(problem.into());
        }
        let plain = |binding| Ok((binding, None));
        match (parameter.kind, &self.0) {
            (ParameterKind::Buffer, Given::Buffer(None)) => plain(Binding::Address(0)),
            (ParameterKind::Buffer, Given::Buffer(Some(buffer)) | Given::Pointer(buffer)) if !buffer.is_on(device) => {
                Err("is a buffer of another device".into())
            }
            (ParameterKind::Buffer, Given::Buffer(Some(buffer))) => {
                Ok((Binding::Address(buffer.address()), Some(Object::reaching(buffer.clone()))))
            }
            (ParameterKind::Buffer, Given::Pointer(rest)) => {
                Ok((Binding::Address(rest.address()), Some(Object::reaching(rest.whole()))))
            }
            (ParameterKind::Buffer, &Given::Stray { address, .. }) => plain(Binding::Address(address)),
            (ParameterKind::Buffer, _) => Err("must be a buffer".into()),
            (ParameterKind::Local, &Given::Local(size @ 1..)) => plain(Binding::Local(size as u64)),
            (ParameterKind::Local, _) => Err("must be a size of local memory, above 0".into()),
            (ParameterKind::Value, Given::Bytes(bytes)) if bytes.len() == parameter.size => {
                plain(Binding::Bytes(bytes.clone()))
            }
            (ParameterKind::Value, Given::Bytes(bytes)) => {
                Err(format!("has {} bytes, not {}", parameter.size, bytes.len()))
            }
            (ParameterKind::Value, _) => Err("must be a value".into()),
            (ParameterKind::Image(_), Given::Image(image)) if image.allocation.engine.id() != device.engine.id() => {
                Err("is an image of another device".into())
            }
            (ParameterKind::Image(kind), Given::Image(image)) if image.kind() == kind => {
                let (address, object) = match image.buffer() {
                    Some(buffer) => (buffer.address(), Object::reaching(buffer)),
                    None => {
                        let address = Object::texture_address(index);
                        (address, Object::Texture { address, image: image.clone() })
                    }
                };
                Ok((Binding::Image(address, image.layout), Some(object)))
            }
            (ParameterKind::Image(kind), _) => Err(format!("must be a {} image", kind.name())),
            (ParameterKind::Sampler, Given::Sampler(sampler)) => {
                plain(Binding::Bytes(u64::from(sampler.bits()).to_le_bytes().into()))
            }
            (ParameterKind::Sampler, _) => Err("must be a sampler".into()),
        }
    }
}
