//! Translates an entry point, and describes its arguments.

use rspirv::spirv::{Decoration, ExecutionMode, FunctionParameterAttribute};
use vulclan_ir::interface::{Argument, ArgumentKind, KernelInterface, ModuleData};
use vulclan_ir::{ElementType, Function, Kernel, Signature, Space, Type};

use super::translator::Translator;
use super::type_info::TypeInfo;
use super::{Id, SpirvModule, unsupported};
use crate::{Error, Result};

const OPENCL_C_2: u32 = 200_000;
const MAX_ARGUMENT_BYTES: u64 = 1 << 16;

impl SpirvModule {
    pub(super) fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr).any(|inst| inst.operands == [attribute as u32])
    }

    /// HIP's `extern __shared__` arrays, of those that a kernel uses. A launch gives their size.
    fn unsized_local_arrays(&self, kernel: Id) -> Result<Vec<Id>> {
        let mut arrays: Vec<Id> = self.local_variables.iter().copied().filter(|&id| self.is_import(id)).collect();
        if !arrays.is_empty() {
            let used = self.reach(kernel)?.variables;
            arrays.retain(|id| used.contains(id));
        }
        Ok(arrays)
    }

    /// The interface of a kernel that exists, as far as its declaration gives it.
    pub fn declaration(&self, name: &str) -> Result<KernelInterface> {
        let Some(&(_, id)) = self.entry_points.iter().find(|entry| entry.0 == name) else {
            return Err(Error::BadOption(format!("there is no kernel `{name}`")));
        };
        if self.is_shader() {
            return Translator::new(self).declare_shader(name, id);
        }
        Translator::new(self).declare_kernel(name, id).map(|(interface, _)| interface)
    }
}

impl Translator<'_> {
    /// The kernel function has one parameter for each argument. Other kernels may call the same SPIR-V function, and
    /// get a translation of their own.
    pub fn kernel(&mut self, name: &str, id: Id) -> Result<()> {
        if self.spirv.is_shader() {
            return self.shader(name, id);
        }
        let (interface, signature) = self.declare_kernel(name, id)?;
        let mut func = Function::new(name, signature);
        let function = self.module.functions.push(Function::default());
        self.translate_body(id, &mut func, true)?;
        self.module.functions[function] = func;
        self.module.kernel = Some(Kernel { function, interface });
        Ok(())
    }

    fn declare_kernel(&mut self, name: &str, id: Id) -> Result<(KernelInterface, Signature)> {
        let required_work_group_size = self.spirv.required_work_group_size(id)?;
        let mut interface =
            KernelInterface { name: name.to_owned(), required_work_group_size, ..KernelInterface::default() };
        interface.allows_partial_groups = self.spirv.language_version >= OPENCL_C_2;
        interface.required_subgroup_size = self.spirv.mode_operand(id, ExecutionMode::SubgroupSize);
        interface.variables = self.variables.map(|variables| ModuleData::clone(&variables.initial));
        let mut signature = Signature::default();
        for (index, parameter) in self.parameters(id)?.0.into_iter().enumerate() {
            let argument_name = self.spirv.name(parameter).unwrap_or_else(|| format!("arg{index}"));
            let info = self.type_of(parameter)?;
            let copied = match self.spirv.has_attribute(parameter, FunctionParameterAttribute::ByVal) {
                true => Some(self.pointee_of(parameter)?.1),
                false => info.as_value().is_none().then(|| info.clone()),
            };
            if u64::from(interface.block_size) + copied.as_ref().unwrap_or(&info).memory.size() > MAX_ARGUMENT_BYTES {
                return Err(Error::Limit(format!("the arguments of {name} take more than {MAX_ARGUMENT_BYTES} bytes")));
            }
            let ty = match info.as_value().filter(|_| copied.is_none()) {
                Some(Type::BOOL) => Type::I8,
                Some(ty) if ty.space() == Some(Space::Generic) => Type::pointer(Space::Global),
                ty => ty.unwrap_or(Type::pointer(Space::Constant)),
            };
            let argument = match copied {
                Some(copied) => {
                    let size = copied.memory.size() as u32;
                    let align = copied.memory.align() as u32;
                    interface.push_argument(argument_name, ArgumentKind::Struct, size, align)
                }
                None if ty == Type::IMAGE => interface.push_image(argument_name, self.spirv.image_type_of(parameter)?),
                None => match interface.push_parameter(argument_name.clone(), ty) {
                    Some(argument) => argument,
                    None => return unsupported(format!("the kernel argument `{argument_name}`, of type {ty},")),
                },
            };
            self.describe(argument, parameter, |key| self.spirv.note(key, name)?.split(',').nth(index), &info);
            signature.params.push(ty);
        }
        self.context.variables = self.spirv.unsized_local_arrays(id)?;
        if let Some(&first) = self.context.variables.first() {
            let ty = Type::pointer(Space::Local);
            interface.push_parameter(self.spirv.name(first).unwrap_or_else(|| "shared".to_owned()), ty);
            signature.params.push(ty);
        }
        Ok((interface, signature))
    }

    fn describe<'n>(
        &self,
        argument: &mut Argument,
        parameter: Id,
        note: impl Fn(&str) -> Option<&'n str>,
        info: &TypeInfo,
    ) {
        argument.type_name = note("kernel_arg_type").map(str::to_owned);
        let named = ["kernel_arg_type", "kernel_arg_base_type"].into_iter().find_map(|key| element_type(note(key)?));
        // SPIR-V keeps no sign. A pointer's own pointee proves nothing, since one producer makes all of them bytes.
        let guessed = info.as_value().filter(|ty| ty.is_number()).map(|ty| ElementType { ty, signed: true });
        argument.element_type = named.or(guessed).map(|element| element.to_string());
        let has = |attribute| argument.kind != ArgumentKind::Struct && self.spirv.has_attribute(parameter, attribute);
        let decorated = [
            has(FunctionParameterAttribute::NoAlias).then_some("restrict"),
            has(FunctionParameterAttribute::NoWrite).then_some("const"),
            self.spirv.is_decorated(parameter, Decoration::Volatile).then_some("volatile"),
        ];
        argument.qualifiers = match note("kernel_arg_type_qual") {
            Some(qualifiers) => qualifiers.split_whitespace().map(str::to_owned).collect(),
            None => decorated.into_iter().flatten().map(str::to_owned).collect(),
        };
    }
}

/// The scalar or vector type that a producer's type name is, or points to.
fn element_type(written: &str) -> Option<ElementType> {
    let written = written.strip_suffix('*').unwrap_or(written);
    ElementType::named(&written.replace(" __attribute__((ext_vector_type(", "").replace(")))", ""))
}
