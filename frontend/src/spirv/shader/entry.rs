//! The kernel function of an entry point. It gives the module's variables their first values, and calls the shader.

use rspirv::spirv::{BuiltIn, ExecutionMode, Op, StorageClass};
use smallvec::smallvec;
use vulclan_ir::image::Sampler;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::ops::{Scope, modes};
use vulclan_ir::{Builder, Function, Kernel, MemType, Signature, Terminator, Type, Value, Values};

use super::reach::Reach;
use super::resources::Resources;
use crate::Result;
use crate::spirv::body::Body;
use crate::spirv::translator::Translator;
use crate::spirv::{Id, malformed, unsupported};

impl Translator<'_> {
    pub fn declare_shader(&mut self, name: &str, entry: Id) -> Result<KernelInterface> {
        Ok(self.named_resources(name, entry, &self.spirv.reach(entry)?)?.interface)
    }

    fn named_resources(&mut self, name: &str, entry: Id, reach: &Reach) -> Result<Resources> {
        let mut resources = self.resources(reach)?;
        resources.interface.name = name.to_owned();
        resources.interface.required_work_group_size = Some(self.work_group_size(entry)?);
        Ok(resources)
    }

    /// A constant that is the built-in `WorkgroupSize` wins over the execution mode.
    fn work_group_size(&mut self, entry: Id) -> Result<[u32; 3]> {
        let size = match self.spirv.constant_for(BuiltIn::WorkgroupSize).map(|constant| constant.operands) {
            Some(&[x, y, z]) => {
                let mut size = |id| self.constant_integer(id).map(|size| size as u32);
                Some([size(x)?, size(y)?, size(z)?])
            }
            _ => self.spirv.required_work_group_size(entry)?,
        };
        size.filter(|size| !size.contains(&0)).map_or_else(|| malformed("the shader has no work-group size, or 0"), Ok)
    }

    pub fn shader(&mut self, name: &str, entry: Id) -> Result<()> {
        use ExecutionMode::{DenormFlushToZero, DenormPreserve, RoundingModeRTZ};
        let spirv = self.spirv;
        let unmet = [RoundingModeRTZ, DenormFlushToZero, DenormPreserve];
        if let Some(mode) = unmet.into_iter().find(|&mode| spirv.has_mode(entry, mode)) {
            return unsupported(format!("the execution mode {mode:?}"));
        }
        let reach = spirv.reach(entry)?;
        let Resources { interface, params, variables } = self.named_resources(name, entry, &reach)?;
        let of_class =
            |class| reach.variables.iter().copied().filter(move |&id| spirv.storage_class(id) == Some(class));
        self.context.arguments = variables.iter().copied().collect();
        self.context.variables = variables.iter().map(|&(id, _)| id).chain(of_class(StorageClass::Private)).collect();

        let mut func = Function::new(name, Signature { params, results: Vec::new() });
        let b = Builder::at_end(&mut func, Function::ENTRY);
        let mut body = Body::new(self, &b);
        let params = b.params(Function::ENTRY);
        for (id, argument) in variables {
            let mut leaves: Values = smallvec![params[argument]];
            if body.t.type_of(id)?.leaf_count == 2 {
                // An image that is combined with a sampler has that as the next argument, if it is ever sampled.
                let binding_of = |index: usize| interface.arguments[index].shader_binding;
                let sampler = params.get(argument + 1).filter(|&&next| b.ty(next) == Type::SAMPLER);
                let sampler = sampler.filter(|_| binding_of(argument + 1) == binding_of(argument));
                leaves.push(sampler.copied().unwrap_or_else(|| b.constant(Type::SAMPLER, Sampler::default().bits())));
            }
            body.values.insert(id, leaves);
        }
        for fence in reach.instructions.iter().filter(|inst| inst.op == Op::MemoryBarrier) {
            body.t.context.fenced |= body.modes(fence, 1)?;
        }
        of_class(StorageClass::Private).try_for_each(|id| body.initialize_variable(&spirv.definition(id)?))?;
        body.clear_work_group_memory(of_class(StorageClass::Workgroup))?;
        let context = body.context_values()?;
        b.call(body.t.function(entry)?, &context, &[]);
        b.terminate(Terminator::ret(&[]));
        self.module.kernel = Some(Kernel { function: self.module.functions.push(func), interface });
        Ok(())
    }
}

impl Body<'_, '_, '_> {
    /// What a call passes after the function's own arguments.
    pub fn context_values(&mut self) -> Result<Values> {
        let mut values = Values::new();
        for id in self.t.context.variables.clone() {
            values.extend(self.leaves(id)?);
        }
        Ok(values)
    }

    /// The work-items share out the variables that start as zeros, as all of WGSL's do.
    fn clear_work_group_memory(&mut self, variables: impl Iterator<Item = Id>) -> Result<()> {
        let b = self.b;
        let mut has_cleared = false;
        for id in variables {
            let Some(&initializer) = self.t.spirv.definition(id)?.operands.get(1) else { continue };
            if !self.is_null(initializer)? {
                return unsupported(format!("the initializer of `{}`", self.t.spirv.resource_name(id)));
            }
            let [x, y, z] = [0, 1, 2].map(|dim| b.u2u(32, b.load_workgroup_size(dim)));
            let address = self.leaves(id)?[0];
            let pointee = self.t.pointee_of(id)?.1;
            self.clear(address, &pointee.memory, b.load_local_invocation_index(), b.imul(b.imul(x, y), z));
            has_cleared = true;
        }
        if has_cleared {
            b.control_barrier(modes::LOCAL, Scope::Workgroup);
        }
        Ok(())
    }

    /// Stores zeros to every `step`th word of a variable, from `first` on. A type of narrow numbers has narrow words.
    pub fn clear(&self, address: Value, ty: &MemType, first: Value, step: Value) {
        let b = self.b;
        let bytes = ty.align().min(4);
        let clear_word = |index| {
            let zero = b.constant(Type::int(bytes as u32 * 8), 0);
            b.store(self.index_pointer(address, index, bytes), zero, bytes as u32, 0);
            b.iadd(index, step)
        };
        b.while_loop(first, |index| b.ult(index, ty.size() / bytes), clear_word);
    }
}
