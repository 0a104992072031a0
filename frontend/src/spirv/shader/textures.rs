//! Textures, storage images and samplers, as far as OpenCL's images can stand for them.
//!
//! A pointer to one is the handle itself, so a load of it does nothing.

use rspirv::spirv::{Decoration, Dim, ImageOperands, Op};
use vulclan_ir::interface::ImageParameter;
use vulclan_ir::{Type, Values};

use super::reach::Reach;
use super::resources::Resources;
use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::body::Body;
use crate::spirv::translator::Translator;
use crate::spirv::{Id, SpirvModule, unsupported};

/// The `Sampled` operand of the type of a storage image.
const STORAGE: u32 = 2;

impl Translator<'_> {
    pub(super) fn add_texture(&mut self, resources: &mut Resources, id: Id, reach: &Reach) -> Result<()> {
        let spirv = self.spirv;
        let name = self.spirv.resource_name(id);
        let ty = spirv.definition(spirv.pointee_type(id)?)?;
        let sampler_name = match ty.op {
            Op::TypeSampler => Some(name),
            Op::TypeImage | Op::TypeSampledImage => {
                resources.interface.push_image(name.clone(), spirv.texture_parameter(id, ty, reach)?);
                resources.params.push(Type::IMAGE);
                let samples = || reach.instructions.iter().any(|inst| inst.op == Op::ImageSampleExplicitLod);
                (ty.op == Op::TypeSampledImage && samples()).then(|| format!("{name}_sampler"))
            }
            op => return unsupported(format!("the binding `{name}`, of type Op{op:?},")),
        };
        if let Some(name) = sampler_name {
            resources.interface.push_parameter(name, Type::SAMPLER);
            resources.params.push(Type::SAMPLER);
        }
        Ok(())
    }
}

impl SpirvModule {
    fn texture_parameter(&self, id: Id, ty: Inst, reach: &Reach) -> Result<ImageParameter> {
        let name = self.resource_name(id);
        let image = if ty.op == Op::TypeSampledImage { self.definition(ty.word(0)?)? } else { ty };
        if let Some(dim @ (Dim::DimCube | Dim::DimRect | Dim::DimSubpassData)) = Dim::from_u32(image.word(1)?) {
            return unsupported(format!("the image `{name}`, of the kind {dim:?},"));
        }
        if image.word(2)? == 1 {
            return unsupported(format!("the depth image `{name}`"));
        }
        // An image that a function was given may be any.
        let may_be_this = |operand: Id| {
            let loaded = self.definition(operand).ok().filter(|inst| inst.op == Op::Load);
            let source = loaded.and_then(|load| load.operands.first().copied());
            source.is_none_or(|source| source == id || self.storage_class(source).is_none())
        };
        let is_used = |op, ruled_out| {
            let mut uses = reach.instructions.iter().filter(|inst| inst.op == op);
            !self.is_decorated(id, ruled_out) && uses.any(|inst| inst.word(0).is_ok_and(may_be_this))
        };
        let is_written = image.word(5)? == STORAGE && is_used(Op::ImageWrite, Decoration::NonWritable);
        let is_read_write = is_written && is_used(Op::ImageRead, Decoration::NonReadable);
        Ok(ImageParameter { is_written, is_read_write, ..self.image_type(image.result)? })
    }
}

impl Body<'_, '_, '_> {
    /// Leaves reads, writes and queries to the code for OpenCL's images, once it has refused what that would ignore.
    pub(super) fn texture(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let (mask_at, mut level_at) = match inst.op {
            Op::Load if self.is_handle(inst.word(0)?)? => return self.leaves(inst.word(0)?).map(Some),
            Op::ImageSampleExplicitLod | Op::ImageFetch | Op::ImageRead => (2, None),
            Op::ImageWrite => (3, None),
            Op::ImageQuerySizeLod => (2, Some(1)),
            Op::ImageQueryOrder | Op::ImageQueryFormat => return inst.malformed("is in a shader"),
            _ => return Ok(None),
        };
        let mask = ImageOperands::from_bits_retain(inst.operands.get(mask_at).copied().unwrap_or(0));
        let harmless = ImageOperands::LOD
            | ImageOperands::SIGN_EXTEND
            | ImageOperands::ZERO_EXTEND
            | ImageOperands::MAKE_TEXEL_AVAILABLE
            | ImageOperands::MAKE_TEXEL_VISIBLE
            | ImageOperands::NON_PRIVATE_TEXEL;
        if let Some((operand, _)) = mask.difference(harmless).iter_names().next() {
            return unsupported(format!("the image operand {operand}"));
        }
        // An image has one level, which a sampler chooses whatever it is asked for.
        if mask.contains(ImageOperands::LOD) && inst.op != Op::ImageSampleExplicitLod {
            level_at = Some(mask_at + 1);
        }
        match level_at {
            Some(index) if self.known(inst, index)? != Some(0) => unsupported("a mip level other than a constant 0"),
            _ => Ok(None),
        }
    }

    fn is_handle(&mut self, id: Id) -> Result<bool> {
        Ok(matches!(self.t.type_of(id)?.memory.leaf_at(0), Some((_, Type::IMAGE | Type::SAMPLER))))
    }
}
