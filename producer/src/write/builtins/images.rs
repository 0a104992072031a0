//! The built-ins for images and samplers.

use rspirv::spirv::{Dim, ImageOperands, Op, SamplerAddressingMode, SamplerFilterMode};

use super::table::ImageFunction;
use super::{Body, Call, Val};
use crate::llvm::{Image, Type, TypeId};
use crate::{Result, unsupported};

/// The fields of a sampler's literal in OpenCL C.
const NORMALIZED: u64 = 0x1;
const ADDRESSING: u64 = 0xe;
const LINEAR: u64 = 0x20;

impl Body<'_, '_> {
    pub(super) fn sampler(&self, call: &Call) -> Result<Option<Val>> {
        let Some(bits) = call.known(0) else { return unsupported("a sampler whose value is not a constant") };
        // SPIR-V has the modes in the same order.
        let Some(addressing) = SamplerAddressingMode::from_u32((bits & ADDRESSING) as u32 >> 1) else {
            return unsupported(format!("the sampler {bits:#x}"));
        };
        let filter = if bits & LINEAR == 0 { SamplerFilterMode::Nearest } else { SamplerFilterMode::Linear };
        let ty = self.types.intern(Type::Sampler);
        let operands = [addressing as u32, (bits & NORMALIZED) as u32, filter as u32];
        Ok(Some(Val { id: self.w.binary.declare(Op::ConstantSampler, Some(self.w.type_id(ty)), &operands), ty }))
    }

    pub(super) fn image_function(&self, function: ImageFunction, call: &Call) -> Option<Val> {
        let (&handle, rest) = call.arguments.split_first()?;
        let Type::Image(image) = self.types.get(handle.ty) else { return None };
        Some(match (function, rest) {
            (ImageFunction::Read, &[coordinates]) => self.op(Op::ImageRead, call.result, &[handle, coordinates]),
            (ImageFunction::Read, &[sampler, coordinates]) if self.types.get(sampler.ty) == Type::Sampler => {
                let ty = self.w.binary.declare(Op::TypeSampledImage, None, &[self.w.type_id(handle.ty)]);
                let sampled = self.typed(Op::SampledImage, ty, &[handle.id, sampler.id]);
                let operands = [sampled, coordinates.id, ImageOperands::LOD.bits(), self.int(TypeId::FLOAT, 0).id];
                if call.result != TypeId::FLOAT {
                    return Some(self.raw(Op::ImageSampleExplicitLod, call.result, &operands));
                }
                // A depth is the first of four components.
                self.parts(self.raw(Op::ImageSampleExplicitLod, self.types.vector(4, TypeId::FLOAT), &operands))[0]
            }
            (ImageFunction::Write, &[coordinates, color]) => {
                self.effect(Op::ImageWrite, &[handle.id, coordinates.id, color.id]);
                Val::NOTHING
            }
            (ImageFunction::Size { axis }, []) => *self.image_sizes(handle, image).get(axis as usize)?,
            (ImageFunction::Layers, []) => self.resize(*self.image_sizes(handle, image).last()?, TypeId::I64, false),
            (ImageFunction::Sizes, []) => match self.image_sizes(handle, image)[..] {
                [width, height, depth] if !image.is_array => {
                    self.construct(self.types.vector(4, TypeId::I32), &[width, height, depth, self.int(TypeId::I32, 0)])
                }
                [width, height, ..] => self.construct(self.types.vector(2, TypeId::I32), &[width, height]),
                _ => return None,
            },
            (ImageFunction::Property(op, first), []) => {
                self.combine(Op::IAdd, self.op(op, TypeId::I32, &[handle]), self.int(TypeId::I32, first.into()))
            }
            _ => return None,
        })
    }

    /// The size in each dimension, and then that of an array.
    fn image_sizes(&self, handle: Val, image: Image) -> Vec<Val> {
        let dimensions = match image.dim {
            Dim::Dim3D => 3,
            Dim::Dim2D => 2,
            _ => 1,
        };
        let count = dimensions + u32::from(image.is_array);
        let ty = if count == 1 { TypeId::I32 } else { self.types.vector(count, TypeId::I32) };
        self.parts(match image.dim == Dim::DimBuffer || image.is_multisampled {
            true => self.op(Op::ImageQuerySize, ty, &[handle]),
            false => self.raw(Op::ImageQuerySizeLod, ty, &[handle.id, self.word(0)]),
        })
    }
}
