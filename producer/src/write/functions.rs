//! The headers of functions: those that are defined, those that are imported, and those that only forward a call.

use rspirv::spirv::{Decoration, FunctionControl, FunctionParameterAttribute, LinkageType, Op};
use vulclan_ir::link::{LIMIT_PREFIX, UNSUPPORTED_PREFIX};

use super::binary::Section;
use super::body::Body;
use super::{Id, Writer};
use crate::llvm::{Definition, Function, GlobalId, Parameter, TypeId};
use crate::{Error, Result};

/// A refusal is cut at this length, since it may quote a name of any length.
const MAX_MESSAGE_CHARS: usize = 2000;

impl<'m> Writer<'m> {
    pub fn define_functions(&self) -> Result<()> {
        let mut definitions: Vec<GlobalId> = self.module.global_ids().collect();
        definitions.sort_by_key(|&id| self.module[id].line);
        let mut bodies = Vec::new();
        for &id in &definitions {
            if let Definition::Function(function) = &self.module[id].definition
                && function.has_body()
            {
                bodies.push((id, function, self.function_body(id, function)?));
            }
        }
        for id in definitions {
            if let Definition::Alias(target) = self.module[id].definition
                && let Some(function) = self.module.function(id)
                && let Some(target) = self.module.named_global(target)
            {
                self.used.borrow_mut().insert(target);
                self.function_pointers.note_direct_call(id, target);
                self.forward(self.ids[id.0], function, self.ids[target.0]);
                self.link(id, true);
            }
        }
        self.define_dispatchers()?;
        self.place_bodies(bodies)?;
        let mut used: Vec<GlobalId> = self.used.take().into_iter().collect();
        used.sort_by_key(|id| id.0);
        for id in used {
            if let Definition::Function(function) = &self.module[id].definition
                && !function.has_body()
            {
                let section = &self.binary.imported_functions;
                self.function_header(section, self.ids[id.0], function, &self.parameter_ids(function));
                section.add(Op::FunctionEnd, &[]);
                self.link(id, false);
            }
        }
        Ok(())
    }

    /// The whole function, with a body that is either its translation or its refusal.
    fn function_body(&self, global: GlobalId, function: &'m Function<'m>) -> Result<Section> {
        let section = Section::default();
        let parameters = self.parameter_ids(function);
        self.function_header(&section, self.ids[global.0], function, &parameters);
        self.describe_parameters(Some(global), function, &parameters);
        let (prefix, message) = match Body::new(self, global, function).translate(&parameters) {
            Ok(code) => {
                section.append(&code);
                section.add(Op::FunctionEnd, &[]);
                return self.binary.check_size().map(|()| section);
            }
            Err(Error::Unsupported(feature)) => (UNSUPPORTED_PREFIX, feature),
            Err(Error::Limit(problem)) => self.binary.check_size().map(|()| (LIMIT_PREFIX, problem))?,
            Err(error) => return Err(error),
        };
        let name: String = prefix.chars().chain(message.chars().take(MAX_MESSAGE_CHARS)).collect();
        let refusal = self.helper(&name, TypeId::VOID, &[]);
        section.add(Op::Label, &[&[self.binary.new_id()]]);
        section.add(Op::FunctionCall, &[&[self.type_id(TypeId::VOID), self.binary.new_id(), refusal]]);
        section.add(Op::Unreachable, &[]);
        section.add(Op::FunctionEnd, &[]);
        Ok(section)
    }

    pub fn parameter_ids(&self, function: &Function) -> Vec<Id> {
        function.parameters.iter().map(|_| self.binary.new_id()).collect()
    }

    /// A type that has no values only occurs in the header of a function that is refused, and any will do for it.
    fn type_in_header(&self, ty: TypeId) -> Id {
        let is_usable = ty == TypeId::VOID || self.check_value_type(ty).is_ok();
        self.type_id(if is_usable { ty } else { TypeId::I64 })
    }

    /// What a `byval` parameter points to. Its size is that of the callee's copy.
    pub fn copied_type(&self, parameter: &Parameter) -> Result<Option<Id>> {
        parameter.attributes.by_value.map(|ty| Ok(self.type_id(self.variable_type(ty)?))).transpose()
    }

    pub fn parameter_type(&self, function: &Function, parameter: &Parameter) -> Id {
        let ty = function[parameter.local].ty;
        match (self.class_of(ty), self.copied_type(parameter)) {
            (Ok(class), Ok(Some(copied))) => self.pointer_type(class, copied),
            _ => self.type_in_header(ty),
        }
    }

    pub fn header(&self, section: &Section, id: Id, result: Id, types: &[Id], parameters: &[Id]) {
        let ty = self.binary.declare(Op::TypeFunction, None, &[&[result], types].concat());
        section.add(Op::Function, &[&[result, id, FunctionControl::NONE.bits(), ty]]);
        for (&ty, &parameter) in types.iter().zip(parameters) {
            section.add(Op::FunctionParameter, &[&[ty, parameter]]);
        }
    }

    fn function_header(&self, section: &Section, id: Id, function: &Function, parameters: &[Id]) {
        let types: Vec<Id> = function.parameters.iter().map(|each| self.parameter_type(function, each)).collect();
        self.header(section, id, self.type_in_header(function.result), &types, parameters);
    }

    /// A kernel's metadata has the names of its parameters even if clang has dropped those of values.
    pub fn describe_parameters(&self, global: Option<GlobalId>, function: &Function, ids: &[Id]) {
        let listed =
            global.and_then(|global| self.module.strings(self.module[global].attachments.get("kernel_arg_name")?));
        let decorations = &self.binary.decorations;
        for (index, (parameter, &id)) in function.parameters.iter().zip(ids).enumerate() {
            let name = listed.as_ref().and_then(|names| names.get(index));
            self.binary.names.name(id, name.map_or(&function[parameter.local].name, |name| name.as_bytes()));
            if let Some(copied) = parameter.attributes.by_value
                && let Ok(align) = self.alignment(parameter.attributes.align, copied)
            {
                decorations.decorate(id, Decoration::FuncParamAttr, &[FunctionParameterAttribute::ByVal as u32]);
                decorations.decorate(id, Decoration::Alignment, &[align]);
            } else if parameter.attributes.is_restrict {
                decorations.decorate(id, Decoration::FuncParamAttr, &[FunctionParameterAttribute::NoAlias as u32]);
            }
        }
    }

    /// Defines `id` as a function with the signature of `function` that only calls `target`. Gives its parameters.
    pub fn forward(&self, id: Id, function: &Function, target: Id) -> Vec<Id> {
        let section = &self.binary.functions;
        let parameters = self.parameter_ids(function);
        self.function_header(section, id, function, &parameters);
        section.add(Op::Label, &[&[self.binary.new_id()]]);
        self.tail_call(function.result, target, &parameters);
        section.add(Op::FunctionEnd, &[]);
        parameters
    }

    /// Ends a block by returning what a call gives.
    pub fn tail_call(&self, ty: TypeId, target: Id, arguments: &[Id]) {
        let section = &self.binary.functions;
        let result = self.binary.new_id();
        section.add(Op::FunctionCall, &[&[self.type_in_header(ty), result, target], arguments]);
        if ty == TypeId::VOID {
            section.add(Op::Return, &[]);
        } else {
            section.add(Op::ReturnValue, &[&[result]]);
        }
    }

    /// Imports a function that the front end knows by its name.
    pub fn helper(&self, name: &str, result: TypeId, parameters: &[TypeId]) -> Id {
        let result = self.type_id(result);
        let types: Vec<Id> = parameters.iter().map(|&ty| self.type_id(ty)).collect();
        let ty = self.binary.declare(Op::TypeFunction, None, &[&[result], &types[..]].concat());
        *self.helpers.borrow_mut().entry((name.to_owned(), ty)).or_insert_with(|| {
            let id = self.binary.new_id();
            let section = &self.binary.imported_functions;
            self.header(section, id, result, &types, &types.iter().map(|_| self.binary.new_id()).collect::<Vec<_>>());
            section.add(Op::FunctionEnd, &[]);
            // An intrinsic has a name for each of its types, and the front end reads only the start of it.
            let suffix = if name.starts_with("llvm.") { format!(".{ty}") } else { String::new() };
            self.link_as(id, &format!("{name}{suffix}"), LinkageType::Import);
            id
        })
    }
}
