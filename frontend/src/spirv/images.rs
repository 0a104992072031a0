//! Reads, writes and queries of images: as SPIR-V's instructions, and as calls of OpenCL C's functions.

use rspirv::spirv::{AccessQualifier, Dim, Op as Spv};
use vulclan_ir::image::{Addressing, ChannelOrder, ChannelType, Filter, ImageKind, Sampler};
use vulclan_ir::interface::ImageParameter;
use vulclan_ir::ops::ImageProperty;
use vulclan_ir::{Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, nothing, one};
use super::{Id, SpirvModule, unsupported};
use crate::Result;

/// What clang calls to make a sampler from its literal.
pub const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";

impl SpirvModule {
    /// The type of an image, or of the image in a sampled one.
    pub(super) fn image_type_of(&self, value: Id) -> Result<ImageParameter> {
        self.image_type(self.definition(value)?.result_type)
    }

    pub(super) fn image_type(&self, ty: Id) -> Result<ImageParameter> {
        let mut inst = self.definition(ty)?;
        if inst.op == Spv::TypeSampledImage {
            inst = self.definition(inst.word(0)?)?;
        }
        let (Spv::TypeImage, &[_, dim, _, arrayed, multisampled, ..]) = (inst.op, inst.operands) else {
            return inst.malformed("is used as the type of an image");
        };
        let kind = match (Dim::from_u32(dim), arrayed != 0) {
            _ if multisampled != 0 => return unsupported("a multisampled image"),
            (Some(Dim::Dim1D), false) => ImageKind::Image1d,
            (Some(Dim::Dim1D), true) => ImageKind::Image1dArray,
            (Some(Dim::DimBuffer), false) => ImageKind::Image1dBuffer,
            (Some(Dim::Dim2D), false) => ImageKind::Image2d,
            (Some(Dim::Dim2D), true) => ImageKind::Image2dArray,
            (Some(Dim::Dim3D), false) => ImageKind::Image3d,
            _ => return inst.malformed("is none of OpenCL's image types"),
        };
        let access = inst.operands.get(7).copied().and_then(AccessQualifier::from_u32);
        let is_read_write = access == Some(AccessQualifier::ReadWrite);
        Ok(ImageParameter {
            kind,
            is_written: is_read_write || access == Some(AccessQualifier::WriteOnly),
            is_read_write,
        })
    }
}

/// An image operand.
#[derive(Clone, Copy)]
struct Image {
    handle: Value,
    kind: ImageKind,
}

impl Body<'_, '_, '_> {
    pub fn constant_sampler(&mut self, inst: &Inst) -> Result<Value> {
        let Some(&addressing) = Addressing::ALL.get(inst.word(0)? as usize) else {
            return inst.malformed("has an unknown addressing mode");
        };
        let filter = if inst.word(2)? == 0 { Filter::Nearest } else { Filter::Linear };
        Ok(self.b.constant(Type::SAMPLER, Sampler { normalized: inst.word(1)? != 0, addressing, filter }.bits()))
    }

    pub fn image_instruction(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        match inst.op {
            Spv::Image => one(self.image(inst)?.handle),
            Spv::ImageSampleExplicitLod | Spv::ImageRead | Spv::ImageFetch => {
                let sampler = self.leaves(inst.word(0)?)?.get(1).copied();
                one(self.read_image(inst, sampler, 1)?)
            }
            Spv::ImageWrite => self.write_image(inst),
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => one(self.image_sizes(inst, 0, 3)?),
            // SPIR-V counts these from 0, in OpenCL's order.
            Spv::ImageQueryOrder => one(b.isub(self.query(inst, ImageProperty::Order)?, ChannelOrder::R as u32)),
            Spv::ImageQueryFormat => one(b.isub(self.query(inst, ImageProperty::Type)?, ChannelType::SnormInt8 as u32)),
            _ => Ok(None),
        }
    }

    pub fn named_image_function(&mut self, name: &str, call: &Inst) -> Result<Option<Values>> {
        match name {
            SAMPLER_INITIALIZER => match self.known(call, 0)? {
                Some(bits) => one(self.b.constant(Type::SAMPLER, bits)),
                None => unsupported("a sampler whose value is not a constant"),
            },
            "read_imagef" | "read_imagei" | "read_imageui" | "read_imageh" => {
                let sampler = (call.operands.len() > 2).then(|| self.typed(call, 1, Type::SAMPLER)).transpose()?;
                one(self.read_image(call, sampler, 1 + usize::from(sampler.is_some()))?)
            }
            "write_imagef" | "write_imagei" | "write_imageui" | "write_imageh" => self.write_image(call),
            "get_image_width" => one(self.image_sizes(call, 0, 1)?),
            "get_image_height" => one(self.image_sizes(call, 1, 1)?),
            "get_image_depth" => one(self.image_sizes(call, 2, 1)?),
            "get_image_dim" => one(self.image_sizes(call, 0, 3)?),
            "get_image_array_size" => {
                let layer = self.image(call)?.kind.dimensions();
                one(self.image_sizes(call, layer, 1)?)
            }
            "get_image_channel_order" => one(self.query(call, ImageProperty::Order)?),
            "get_image_channel_data_type" => one(self.query(call, ImageProperty::Type)?),
            _ => Ok(None),
        }
    }

    /// The first operand.
    fn image(&mut self, inst: &Inst) -> Result<Image> {
        let kind = self.t.spirv.image_type_of(inst.word(0)?)?.kind;
        match self.leaves(inst.word(0)?)?.first() {
            Some(&handle) if self.b.ty(handle) == Type::IMAGE => Ok(Image { handle, kind }),
            _ => inst.malformed("has no image"),
        }
    }

    fn query(&mut self, inst: &Inst, property: ImageProperty) -> Result<Value> {
        Ok(self.b.image_query(self.image(inst)?.handle, property))
    }

    /// Up to `count` sizes from the coordinate `first` on, then zeros, in the type of the result.
    fn image_sizes(&mut self, inst: &Inst, first: usize, count: usize) -> Result<Value> {
        let b = self.b;
        let image = self.image(inst)?;
        let ty = self.result_where(inst, Type::is_int)?;
        let axes = [ImageProperty::SizeX, ImageProperty::SizeY, ImageProperty::SizeZ].into_iter().skip(first);
        let sizes = axes.take(count).map(|axis| b.u2u(ty.bits(), b.image_query(image.handle, axis)));
        Ok(b.vec(&sizes.chain(std::iter::repeat(b.constant(ty.lane(), 0))).take(ty.lanes()).collect::<Values>()))
    }

    /// The lanes that count, at 32 bits.
    fn coordinates(&mut self, inst: &Inst, index: usize, kind: ImageKind) -> Result<Value> {
        let b = self.b;
        let given = self.value_where(inst, index, |ty| ty.is_number() && ty.lanes() >= kind.coordinates())?;
        let used = b.vec(&b.lanes(given)[..kind.coordinates()]);
        Ok(if b.ty(used).is_float() { b.f2f(32, used) } else { b.i2i(32, used) })
    }

    fn read_image(&mut self, inst: &Inst, sampler: Option<Value>, coordinates: usize) -> Result<Value> {
        let b = self.b;
        let image = self.image(inst)?;
        let ty = self.result_where(inst, is_color)?;
        let sampler = sampler.unwrap_or_else(|| b.constant(Type::SAMPLER, Sampler::default().bits()));
        let coordinates = self.coordinates(inst, coordinates, image.kind)?;
        let color = b.image_read(ty.with_bits(32).with_lanes(4), image.handle, sampler, coordinates, image.kind);
        let color = if ty.is_vector() { color } else { b.lane(color, 0) };
        Ok(if ty.is_float() { b.f2f(ty.bits(), color) } else { color })
    }

    fn write_image(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let b = self.b;
        let image = self.image(inst)?;
        let coordinates = self.coordinates(inst, 1, image.kind)?;
        let color = self.value_where(inst, 2, is_color)?;
        let color = if b.ty(color).is_float() { b.f2f(32, color) } else { color };
        let color = if b.ty(color).is_vector() { color } else { b.splat(color, 4) };
        b.image_write(image.handle, coordinates, color, image.kind);
        nothing()
    }
}

/// That of a depth image is a scalar.
fn is_color(ty: Type) -> bool {
    ty == Type::F32 || ty.lanes == 4 && matches!(ty.lane(), Type::F16 | Type::F32 | Type::I32)
}
