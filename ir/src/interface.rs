//! All that a host must know to launch a kernel. These types are the interface description's JSON, so a change here
//! is a change of that format.

use serde::{Deserialize, Serialize};

pub use crate::buffer_source::{BoundBuffer, BufferSource, Input};
use crate::image::{ImageKind, ImageLayout};
use crate::usage::{Access, Usage};
use crate::{Assumptions, Space, Type};

/// The IDs of the specialization constants.
pub mod spec {
    /// The work-items in a group. Vulkan sees the group as one row of them.
    pub const INVOCATIONS: u32 = 0;
    /// The group's size in OpenCL's three dimensions.
    pub const LOCAL_SIZE: [u32; 3] = [1, 2, 3];
    /// The size of all local memory, in words of four bytes.
    pub const LOCAL_WORDS: u32 = 4;
    pub const COUNT: u32 = 5;
}

/// The bits of the word that [`Input::Status`] points to.
pub mod status {
    pub const LOOP_CUT_SHORT: u32 = 1;
    /// An address that was made from an integer is in none of the bound buffers.
    pub const STRAY_POINTER: u32 = 2;
    /// A work-item has reached a trap, such as `__builtin_trap()`.
    pub const TRAP: u32 = 4;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelInterface {
    /// The kernel's name, and its entry point's.
    pub name: String,
    pub arguments: Vec<Argument>,
    pub inputs: Vec<PlacedInput>,
    /// The bindings of descriptor set 0, in order.
    #[serde(default)]
    pub descriptors: Vec<Descriptor>,
    /// In the portable profile, the storage buffers that follow those bindings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub buffers: Option<Vec<BoundBuffer>>,
    /// The size of the block of arguments and inputs.
    pub block_size: u32,
    pub push_constant_size: u32,
    /// If set, only the block's bytes below this offset are pushed, and the address of a copy of it follows them.
    pub spill_offset: Option<u32>,
    pub required_work_group_size: Option<[u32; 3]>,
    /// The pipeline must have sub-groups of this size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_subgroup_size: Option<u32>,
    /// Whether the local size need not divide the global size.
    pub allows_partial_groups: bool,
    /// The bytes of local memory that the kernel declares itself.
    pub local_memory_size: u32,
    /// The bytes of scratch that each work-item has.
    pub scratch_size: u32,
    /// Constant data that the `data` input points to.
    pub data: Option<ModuleData>,
    /// What the program's variables hold before its first launch. The `variables` input points to them.
    pub variables: Option<ModuleData>,
    /// Addresses are offsets in one storage buffer, which is bound after the descriptors. Only reproducers have this.
    #[serde(skip)]
    pub binds_memory: bool,
    /// The arrays that local memory is divided into, in the order of their addresses. Only the back end needs them.
    #[serde(skip)]
    pub local_arrays: Vec<LocalArray>,
    /// If set, local memory has one overlapping view for each type that it is accessed as, and no `local_arrays`.
    #[serde(skip)]
    pub has_local_views: bool,
    /// The kernel counts on sub-groups of at least four.
    #[serde(skip)]
    pub uses_quads: bool,
    /// Lowering finds it. It is for vulclan's own runtime, and no part of the description.
    #[serde(skip)]
    pub usage: Option<Usage>,
}

/// The part of local memory that is accessed as one type. It ends where the next starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalArray {
    pub element: Type,
    /// In bytes, and a multiple of the element's size.
    pub start: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub kind: ArgumentKind,
    /// The place of the argument in the block.
    pub offset: u32,
    pub size: u32,
    /// The type as the source wrote it, if the producer kept it.
    pub type_name: Option<String>,
    /// The OpenCL C scalar or vector type of the value, or of what it points to, if that is known.
    pub element_type: Option<String>,
    pub qualifiers: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageParameter>,
    /// The descriptor set and the binding that it had in a compute shader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shader_binding: Option<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageParameter {
    #[serde(with = "kind_by_name")]
    pub kind: ImageKind,
    /// Whether it is `write_only` or `read_write`, and not `read_only`.
    pub is_written: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_read_write: bool,
}

impl ImageParameter {
    pub fn access(self) -> Access {
        Access { reads: !self.is_written || self.is_read_write, writes: self.is_written }
    }
}

/// The library exports `ImageKind`, and serde is no part of its API.
mod kind_by_name {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use crate::image::ImageKind;

    pub fn serialize<S: Serializer>(kind: &ImageKind, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(kind.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ImageKind, D::Error> {
        let name = String::deserialize(deserializer)?;
        let found = ImageKind::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| D::Error::unknown_variant(&name, ImageKind::NAMES))
    }
}

/// A view of an image argument. A kernel that chooses by the format has one of each sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Descriptor {
    pub argument: u32,
    /// Whether the view has floats, and not unsigned integers.
    pub is_float: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentKind {
    /// The device address of a buffer.
    Global,
    Constant,
    /// The offset in bytes of a part of local memory, as 64 bits.
    Local,
    /// A scalar or a vector.
    Value,
    /// A struct's bytes. The kernel function takes a constant pointer to them.
    Struct,
    /// [`ImageLayout::argument`]. The pixels come through descriptors.
    Image,
    /// The bits of a sampler literal, as 64.
    Sampler,
}

impl KernelInterface {
    /// Adds an argument after the others, in C layout.
    pub fn push_argument(&mut self, name: String, kind: ArgumentKind, size: u32, align: u32) -> &mut Argument {
        let offset = self.block_size.next_multiple_of(align);
        self.block_size = offset + size;
        let argument = Argument {
            name,
            kind,
            offset,
            size,
            type_name: None,
            element_type: None,
            qualifiers: Vec::new(),
            image: None,
            shader_binding: None,
        };
        self.arguments.push_mut(argument)
    }

    /// Adds the argument for a parameter that is a number or a sampler, or points to a buffer.
    pub fn push_parameter(&mut self, name: String, ty: Type) -> Option<&mut Argument> {
        let kind = match ty.space() {
            Some(Space::Global) => ArgumentKind::Global,
            Some(Space::Constant) => ArgumentKind::Constant,
            Some(Space::Local) => ArgumentKind::Local,
            None if ty == Type::SAMPLER => ArgumentKind::Sampler,
            None if ty.is_number() => ArgumentKind::Value,
            _ => return None,
        };
        Some(self.push_argument(name, kind, ty.padded_bytes() as u32, ty.padded_bytes() as u32))
    }

    pub fn push_image(&mut self, name: String, image: ImageParameter) -> &mut Argument {
        let argument = self.push_argument(name, ArgumentKind::Image, ImageLayout::ARGUMENT_BYTES, 8);
        argument.image = Some(image);
        argument
    }

    /// The index in all of local memory of the first element of this type's array.
    pub fn first_local_index(&self, element: Type) -> u32 {
        let array = self.local_arrays.iter().find(|array| array.element == element);
        array.map_or(0, |array| array.start / element.bytes() as u32)
    }

    pub fn has_read_write_images(&self) -> bool {
        self.arguments.iter().any(|argument| argument.image.is_some_and(|image| image.is_read_write))
    }

    pub fn has_input(&self, input: Input) -> bool {
        self.offset_of(BufferSource::Input(input)).is_some()
    }

    /// The place in the block.
    pub fn offset_of(&self, source: BufferSource) -> Option<u32> {
        match source {
            BufferSource::Argument(index) => self.arguments.get(index as usize).map(|argument| argument.offset),
            BufferSource::Input(input) => Some(self.inputs.iter().find(|placed| placed.input == input)?.offset),
        }
    }

    pub fn buffer_arguments(&self) -> impl Iterator<Item = BufferSource> {
        let is_buffer = |argument: &Argument| matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant);
        (0..).zip(&self.arguments).filter(move |pair| is_buffer(pair.1)).map(|pair| BufferSource::Argument(pair.0))
    }

    pub fn bound_buffers(&self) -> &[BoundBuffer] {
        self.buffers.as_deref().unwrap_or_default()
    }

    pub fn binding_of(&self, source: BufferSource) -> Option<u32> {
        let position = self.bound_buffers().iter().position(|bound| bound.source == source)?;
        Some((self.descriptors.len() + position) as u32)
    }

    pub fn assumed(&self) -> Assumptions {
        self.usage.as_ref().map_or(Assumptions::NONE, |usage| usage.assumed)
    }

    /// Whether a launch may group its work-items in any way, partial groups included, whatever the language allows.
    pub fn ignores_groups(&self) -> bool {
        self.required_work_group_size.is_none() && self.usage.as_ref().is_some_and(|usage| usage.ignores_groups)
    }

    /// What the kernel may do to memory that no argument points into.
    pub fn access_by_stored_pointers(&self) -> Access {
        match &self.usage {
            Some(usage) => Access { reads: usage.read.is_unbounded, writes: usage.written.is_unbounded },
            None => Access::BOTH,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlacedInput {
    #[serde(flatten)]
    pub input: Input,
    /// The place of the input in the block.
    pub offset: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleData {
    /// Little-endian words.
    pub words: Vec<u32>,
    /// The byte offsets of 64-bit values to which the data's own address must be added.
    pub relocations: Vec<u64>,
    /// What that address must be a multiple of.
    #[serde(default)]
    pub align: u64,
}

impl ModuleData {
    /// The size of a buffer that has room for the data, wherever it starts.
    pub fn room(&self) -> u64 {
        self.words.len() as u64 * 4 + self.align
    }

    /// Where the data goes in a buffer at `address`.
    pub fn place_in(&self, address: u64) -> u64 {
        address.next_multiple_of(self.align.max(1))
    }

    /// The data as it must stand at `address`.
    pub fn bytes_at(&self, address: u64) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        for &offset in &self.relocations {
            if let Some(pointer) = bytes.get_mut(offset as usize..).and_then(|rest| rest.first_chunk_mut()) {
                *pointer = u64::from_le_bytes(*pointer).wrapping_add(address).to_le_bytes();
            }
        }
        bytes
    }
}
