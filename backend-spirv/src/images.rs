//! Texel fetches and stores, and the variables of their descriptors.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Spv, Word};
use vulclan_ir::image::{ChannelType, ImageKind};
use vulclan_ir::interface::{Descriptor, ImageParameter};
use vulclan_ir::usage::Access;
use vulclan_ir::{Instruction, Type};

use crate::function::{Emitter, Resource};
use crate::writer::ids;

impl Emitter<'_> {
    pub fn texel_access(&mut self, inst: &Instruction) -> Option<()> {
        let binding = inst.binding()?;
        let descriptor = *self.interface.descriptors.get(binding as usize)?;
        let image = self.interface.arguments.get(descriptor.argument as usize)?.image?;
        let format = self.format_of(descriptor);
        if format != ImageFormat::Unknown {
            self.w.require(Capability::StorageImageExtendedFormats, None);
        }
        let ty = self.image_type(image, descriptor.is_float, format);
        let variable = self.resource(Resource::Image { binding, ty, access: image.access() });
        let mut operands = ids(&[self.temporary(Spv::Load, ty, ids(&[variable]))]);
        operands.extend(self.operands(&inst.args));
        if image.is_read_write && self.w.uses_vulkan_memory_model {
            // Barriers then order the access.
            operands.push(ImageOperands::NON_PRIVATE_TEXEL.into());
        }
        match inst.results.first() {
            Some(&texel) if image.is_read_write => {
                if format == ImageFormat::Unknown {
                    let feature = "shaderStorageImageReadWithoutFormat";
                    self.w.require(Capability::StorageImageReadWithoutFormat, Some(feature));
                }
                self.define(texel, Spv::ImageRead, operands);
            }
            Some(&texel) => {
                if image.kind != ImageKind::Image1dBuffer {
                    operands.extend([ImageOperands::LOD.into(), Operand::IdRef(self.w.word(0))]);
                }
                self.define(texel, Spv::ImageFetch, operands);
            }
            None => self.write(Spv::ImageWrite, None, operands),
        }
        Some(())
    }

    pub fn decorate_binding(&mut self, variable: Word, binding: u32) {
        self.w.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        self.w.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
    }

    pub fn decorate_image(&mut self, variable: Word, binding: u32, access: Access) {
        self.decorate_binding(variable, binding);
        let decorations: &[Decoration] = match access {
            Access::WRITE => &[Decoration::NonReadable],
            // Two arguments may be one image.
            Access::BOTH if self.w.uses_vulkan_memory_model => &[Decoration::Aliased],
            Access::BOTH => &[Decoration::Aliased, Decoration::Coherent],
            _ => &[],
        };
        decorations.iter().for_each(|&decoration| self.w.decorate(variable, decoration, []));
    }

    /// That of the runner's view, where the code is for known formats.
    fn format_of(&self, Descriptor { argument, is_float }: Descriptor) -> ImageFormat {
        use ImageFormat::*;
        let is_read_write =
            |index: &usize| self.interface.arguments[*index].image.is_some_and(|image| image.is_read_write);
        let formats = self.interface.assumed().read_write_formats.filter(|_| is_read_write(&(argument as usize)));
        let Some(formats) = formats else { return Unknown };
        // Code for no format in particular is never launched.
        let Some(format) = formats.get((0..argument as usize).filter(is_read_write).count()) else {
            return if is_float { R32f } else { R32ui };
        };
        let by_channels = match (format.channel_type, format.channel_type.bits()) {
            (_, 8) if !is_float => [R8ui, Rg8ui, Rgba8ui],
            (_, 16) if !is_float => [R16ui, Rg16ui, Rgba16ui],
            _ if !is_float => [R32ui, Rg32ui, Rgba32ui],
            (ChannelType::SnormInt8, _) => [R8Snorm, Rg8Snorm, Rgba8Snorm],
            (ChannelType::SnormInt16, _) => [R16Snorm, Rg16Snorm, Rgba16Snorm],
            (ChannelType::UnormInt16, _) => [R16, Rg16, Rgba16],
            (_, 8) => [R8, Rg8, Rgba8],
            (_, 16) => [R16f, Rg16f, Rgba16f],
            _ => [R32f, Rg32f, Rgba32f],
        };
        by_channels[format.order.channels().ilog2() as usize]
    }

    fn image_type(
        &mut self,
        ImageParameter { kind, is_written, .. }: ImageParameter,
        is_float: bool,
        format: ImageFormat,
    ) -> Word {
        let (dim, capabilities) = match kind.dimensions() {
            _ if kind == ImageKind::Image1dBuffer => {
                (Dim::DimBuffer, Some([Capability::SampledBuffer, Capability::ImageBuffer]))
            }
            1 => (Dim::Dim1D, Some([Capability::Sampled1D, Capability::Image1D])),
            2 => (Dim::Dim2D, None),
            _ => (Dim::Dim3D, None),
        };
        capabilities.into_iter().for_each(|pair| self.w.require(pair[usize::from(is_written)], None));
        if is_written {
            self.w.require(Capability::StorageImageWriteWithoutFormat, Some("shaderStorageImageWriteWithoutFormat"));
        }
        let lane = Operand::IdRef(self.w.ty(if is_float { Type::F32 } else { Type::I32 }));
        let depth = 0;
        let multisampled = 0;
        let sampled = if is_written { 2 } else { 1 };
        let flags = [depth, kind.is_array().into(), multisampled, sampled].map(Operand::LiteralBit32);
        let operands = [&[lane, dim.into()], &flags[..], &[format.into()]].concat();
        self.w.intern(Spv::TypeImage, None, operands)
    }
}
