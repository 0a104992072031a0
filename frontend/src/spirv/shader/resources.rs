//! Makes a kernel's arguments of what an entry point uses: in the order of set and binding, then the push constants.

use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::FxHashSet;
use vulclan_ir::interface::{ArgumentKind, KernelInterface};
use vulclan_ir::{ElementType, Space, Type};

use super::reach::Reach;
use crate::spirv::buffer_place::Place;
use crate::spirv::translator::Translator;
use crate::spirv::{Id, SpirvModule, malformed, unsupported};
use crate::{Error, Result};

/// A buffer's size is an input that names its argument in one byte.
const MAX_ARGUMENTS: usize = 256;
const MAX_PUSH_CONSTANT_BYTES: u64 = 1 << 15;

#[derive(Default)]
pub struct Resources {
    pub interface: KernelInterface,
    pub params: Vec<Type>,
    /// Each variable with its argument. Buffers that share a binding share that.
    pub variables: Vec<(Id, usize)>,
}

impl Translator<'_> {
    pub(super) fn resources(&mut self, reach: &Reach) -> Result<Resources> {
        use StorageClass::*;
        let spirv = self.spirv;
        let mut resources = Resources::default();
        let mut bound = Vec::new();
        let mut pushed = Vec::new();
        for &id in &reach.variables {
            let name = spirv.resource_name(id);
            match spirv.storage_class(id).expect("only variables are reached") {
                Uniform | StorageBuffer | UniformConstant => {
                    match [Decoration::DescriptorSet, Decoration::Binding].map(|kind| spirv.decoration_value(id, kind))
                    {
                        [set, Some(binding)] => bound.push(([set.unwrap_or(0), binding], id)),
                        _ => return malformed(format!("`{name}` has no binding")),
                    }
                }
                PushConstant => pushed.push(id),
                Workgroup if spirv.is_decorated(spirv.pointee_type(id)?, Decoration::Block) => {
                    return unsupported(format!("the block `{name}` of work-group memory with an explicit layout"));
                }
                Private | Workgroup => {}
                Input if spirv.is_decorated(id, Decoration::BuiltIn) => {}
                class => return unsupported(format!("the variable `{name}`, of the storage class {class:?},")),
            }
        }
        bound.sort();
        for (binding, id) in bound {
            let first = resources.params.len();
            let pointee = spirv.definition(spirv.pointee_type(id)?)?;
            let argument = match (spirv.storage_class(id), pointee.op) {
                (_, Op::TypeArray | Op::TypeRuntimeArray) => {
                    return unsupported(format!("the array of bindings `{}`", spirv.resource_name(id)));
                }
                (Some(UniformConstant), _) => self.add_texture(&mut resources, id, reach).map(|()| first)?,
                _ => self.add_buffer(&mut resources, id, binding)?,
            };
            resources.variables.push((id, argument));
            resources.interface.arguments[first..].iter_mut().for_each(|added| added.shader_binding = Some(binding));
        }
        match pushed[..] {
            [] => {}
            [id] => self.add_push_constants(&mut resources, id)?,
            _ => return malformed("an entry point uses two blocks of push constants"),
        }
        if resources.params.len() > MAX_ARGUMENTS {
            return Err(Error::Limit(format!("the shader uses more than {MAX_ARGUMENTS} bindings")));
        }
        Ok(resources)
    }

    /// Gives the index of the argument.
    fn add_buffer(&mut self, resources: &mut Resources, id: Id, binding: [u32; 2]) -> Result<usize> {
        let spirv = self.spirv;
        let block = self.spirv.pointee_type(id)?;
        let mut members = 0..spirv.definition(block)?.operands.len() as u32;
        let is_uniform = spirv.storage_class(id) == Some(StorageClass::Uniform)
            && !spirv.is_decorated(block, Decoration::BufferBlock);
        let is_read_only = is_uniform
            || spirv.is_decorated(id, Decoration::NonWritable)
            || members.all(|member| spirv.member_decoration(block, member, Decoration::NonWritable).is_some());
        let same = |other: &&mut vulclan_ir::interface::Argument| {
            other.kind == ArgumentKind::Global && other.shader_binding == Some(binding)
        };
        if let Some(alias) = resources.interface.arguments.last_mut().filter(same) {
            alias.qualifiers.retain(|_| is_read_only);
            return Ok(resources.params.len() - 1);
        }
        let element = self.element_type(block)?;
        let argument = resources.interface.push_argument(spirv.resource_name(id), ArgumentKind::Global, 8, 8);
        argument.element_type = element.map(|element| element.to_string());
        argument.qualifiers.extend(is_read_only.then(|| "const".to_owned()));
        resources.params.push(Type::pointer(Space::Global));
        Ok(resources.params.len() - 1)
    }

    fn add_push_constants(&mut self, resources: &mut Resources, id: Id) -> Result<()> {
        let block = self.spirv.pointee_type(id)?;
        let size = self.fields(Place::of(block))?.iter().map(|field| field.end()).fold(1, u64::max);
        if size > MAX_PUSH_CONSTANT_BYTES {
            return Err(Error::Limit(format!("the push constants take more than {MAX_PUSH_CONSTANT_BYTES} bytes")));
        }
        let name = self.spirv.resource_name(id);
        let lane = self.common_lane(block)?;
        let argument = resources.interface.push_argument(name, ArgumentKind::Struct, size as u32, 8);
        argument.element_type = lane.map(|lane| lane.to_string());
        resources.variables.push((id, resources.params.len()));
        resources.params.push(Type::pointer(Space::Constant));
        Ok(())
    }

    /// What a block is an array of: a vector if its layout is that of OpenCL's, and otherwise the one kind of number in it.
    fn element_type(&mut self, block: Id) -> Result<Option<ElementType>> {
        let Some(lane) = self.common_lane(block)? else { return Ok(None) };
        let mut inst = self.spirv.definition(block)?;
        let mut stride = None;
        while let (Op::TypeStruct, &[inner]) | (Op::TypeArray | Op::TypeRuntimeArray, &[inner, ..]) =
            (inst.op, inst.operands)
        {
            stride = self.spirv.decoration_value(inst.result, Decoration::ArrayStride).or(stride);
            inst = self.spirv.definition(inner)?;
        }
        let vector = self.type_info(inst.result)?.as_value().filter(|ty| ty.lanes <= 4);
        let vector = vector.filter(|ty| stride == Some(ty.padded_bytes() as u32));
        Ok(Some(vector.map_or(lane, |ty| ElementType { ty, ..lane })))
    }

    /// The type of all the numbers in a type, if they have one.
    fn common_lane(&mut self, ty: Id) -> Result<Option<ElementType>> {
        // This refuses a type that contains itself.
        self.type_info(ty)?;
        let mut pending = vec![ty];
        let mut seen = FxHashSet::default();
        let mut lanes = Vec::new();
        while let Some(id) = pending.pop() {
            let inst = self.spirv.definition(id)?;
            match (inst.op, self.type_info(id)?.as_value().filter(|ty| ty.is_number())) {
                _ if !seen.insert(id) => {}
                (Op::TypeStruct, _) => pending.extend(inst.operands),
                (Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix | Op::TypeVector, _) => {
                    pending.push(inst.word(0)?)
                }
                (_, Some(ty)) => lanes.push(ElementType { ty, signed: ty.is_float() || inst.word(1)? != 0 }),
                (_, None) => return Ok(None),
            }
        }
        Ok(lanes.first().copied().filter(|first| lanes.iter().all(|lane| lane == first)))
    }
}

impl SpirvModule {
    /// A GLSL block with no instance name goes by its only member, or else by its own name.
    pub(super) fn resource_name(&self, variable: Id) -> String {
        let of_block = || {
            let block = self.definition(self.pointee_type(variable).ok()?).ok()?;
            self.member_name(block.result, 0).filter(|_| block.operands.len() == 1).or(self.name(block.result))
        };
        self.name(variable).or_else(of_block).unwrap_or_else(|| format!("variable{variable}"))
    }
}
