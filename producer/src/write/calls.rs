//! Calls of the program's own functions, and inline assembly.

use rspirv::spirv::Op;
use vulclan_ir::link::demangle;

use super::body::Body;
use super::value::Val;
use crate::llvm::{Access, Call, Callee, Type, TypeId, Value};
use crate::{Result, malformed, unsupported};

impl Body<'_, '_> {
    pub fn call(&self, call: &Call, ty: TypeId) -> Result<Val> {
        let module = self.w.module;
        let callee = match &call.callee {
            Callee::Assembly { template, constraints } => return self.assembly(template, constraints, call, ty),
            &Callee::Value(callee) => callee,
        };
        let global = if let Value::Constant(constant) = callee { module.named_global(constant) } else { None };
        let Some((global, function)) = global.and_then(|global| Some((global, module.function(global)?))) else {
            return self.call_through_pointer(callee, call, ty);
        };
        let name = &module[global].name;
        if let Some(intrinsic) = name.strip_prefix("llvm.") {
            return self.intrinsic(intrinsic, &call.arguments, ty);
        }
        let is_constructor = module[self.global].name.starts_with("__cxx_global_var_init");
        match name.as_str() {
            // A program's variables are never destroyed. clang has warned of each one that asks to be.
            "__cxa_atexit" if ty == TypeId::I32 => return Ok(self.int(ty, 0)),
            // Constructors run in one work-item, so the guard of an inline variable needs no lock.
            "__cxa_guard_acquire" if is_constructor && ty == TypeId::I32 => return Ok(self.int(ty, 1)),
            "__cxa_guard_release" if is_constructor && let [guard] = &call.arguments[..] => {
                return self.store(guard.value, self.int(TypeId::I8, 1), Access::default()).map(|()| Val::NOTHING);
            }
            "__cxa_guard_acquire" => return unsupported("a function's static variable with no constant initializer"),
            _ => {}
        }
        if !function.has_body()
            && let Some(result) = self.builtin(global, &call.arguments, ty)?
        {
            return self.same_type(result, ty).map(|()| result);
        }

        let given = call.arguments.iter().map(|argument| self.type_of(argument.value));
        if function.is_variadic && call.arguments.len() > function.parameters.len() {
            return unsupported(format!("a call of {} with variable arguments", demangle(name)));
        } else if ty != function.result || !given.eq(function.parameters.iter().map(|each| function[each.local].ty)) {
            return unsupported(format!("a call of {} with other types than it has", demangle(name)));
        }
        let mut operands = vec![self.w.ids[global.0]];
        for (argument, parameter) in call.arguments.iter().zip(&function.parameters) {
            operands.push(match self.w.copied_type(parameter)? {
                Some(copied) => self.address(argument.value, copied)?,
                None => self.value(argument.value)?.id,
            });
        }
        self.w.used.borrow_mut().insert(global);
        self.w.function_pointers.note_direct_call(self.global, global);
        Ok(self.raw(Op::FunctionCall, ty, &operands))
    }

    /// Assembly with no text only keeps the compiler from assuming things. An output that is tied to an input, as `"+r"`
    /// is, has that input's value, and any other is undefined.
    fn assembly(&self, template: &[u8], constraints: &str, call: &Call, ty: TypeId) -> Result<Val> {
        if !template.trim_ascii().is_empty() {
            let text = String::from_utf8_lossy(template);
            return unsupported(format!("`{}` as inline assembly", text.trim().lines().next().unwrap_or_default()));
        } else if ty == TypeId::VOID {
            return Ok(Val::NOTHING);
        }
        let is_returned = |constraint: &str| constraint.starts_with('=') && !constraint.contains('*');
        let constraints: Vec<&str> = constraints.split(',').filter(|constraint| !constraint.starts_with('~')).collect();
        let returned: Vec<usize> = (0..constraints.len()).filter(|&place| is_returned(constraints[place])).collect();
        let types: Vec<TypeId> = match self.types.get(ty) {
            _ if returned.len() == 1 => vec![ty],
            Type::Struct { members, .. } if members.len() == returned.len() => members.to_vec(),
            _ => return malformed("the result of inline assembly does not fit its constraints"),
        };
        let mut outputs: Vec<Val> = types.into_iter().map(|ty| self.undefined(ty)).collect();
        for (constraint, argument) in constraints.into_iter().filter(|each| !is_returned(each)).zip(&call.arguments) {
            if let Some(output) = constraint.parse().ok().and_then(|place| returned.binary_search(&place).ok()) {
                let input = self.value(argument.value)?;
                if input.ty != outputs[output].ty {
                    return unsupported("inline assembly that ties operands of different types");
                }
                outputs[output] = input;
            }
        }
        Ok(if let [only] = outputs[..] { only } else { self.construct(ty, &outputs) })
    }
}
