//! Entry points, and what a kernel's attributes ask of a launch.

use rspirv::spirv::{Capability, ExecutionMode, ExecutionModel, Op};
use rustc_hash::FxHashSet;
use vulclan_ir::link::demangle;

use super::binary::{Section, string};
use super::{Id, Writer};
use crate::llvm::{
    Call, Callee, ConstantId, Definition, Function, GlobalId, Module, Operation, TypeId, Value, Variable,
};
use crate::{Result, unsupported};

/// Newer clangs put a kernel's code in a function with this in front of its name, and call that in place of the kernel.
pub const CODE_PREFIX: &str = "__clang_ocl_kern_imp_";

pub fn calls_its_code(module: &Module, kernel: GlobalId, function: &Function) -> bool {
    let is_its_code = |callee: GlobalId| module[callee].name.strip_prefix(CODE_PREFIX) == Some(&module[kernel].name);
    function.blocks.iter().flat_map(|block| &block.instructions).any(|instruction| {
        matches!(instruction.operation, Operation::Call(Call { callee: Callee::Value(Value::Constant(callee)), .. })
            if module.named_global(callee).is_some_and(is_its_code))
    })
}

/// SPIR's number for the address space `constant`.
const CONSTANT_SPACE: u32 = 2;

impl Writer<'_> {
    /// SPIR-V lets nothing call or link to an entry point. So a kernel that may be called gets a second function.
    pub fn place_bodies(&self, bodies: Vec<(GlobalId, &Function, Section)>) -> Result<()> {
        let constructors = self.constructors()?;
        let names = bodies.iter().map(|&(id, ..)| &self.module[id].name);
        let with_code_apart: FxHashSet<&str> = names.filter_map(|name| name.strip_prefix(CODE_PREFIX)).collect();
        for (global, function, body) in bodies {
            let id = self.ids[global.0];
            let name = &self.module[global].name;
            self.binary.functions.append(&body);
            if constructors.contains(&global) {
                self.link(global, true);
                continue;
            }
            if function.is_kernel && with_code_apart.contains(name.as_str()) && !self.used.borrow().contains(&global) {
                self.binary.names.name(id, name.as_bytes());
                self.entry_point(global, id);
                continue;
            }
            self.link(global, true);
            if function.is_kernel {
                let entry = self.binary.new_id();
                self.describe_parameters(Some(global), function, &self.forward(entry, function, id));
                self.entry_point(global, entry);
            }
        }
        for constructor in constructors {
            let function = self.module.function(constructor).expect("a constructor is a function");
            let entry = self.binary.new_id();
            self.forward(entry, function, self.ids[constructor.0]);
            self.entry_point(constructor, entry);
            self.binary.modes.add(Op::ExecutionMode, &[&[entry, ExecutionMode::Initializer as u32]]);
        }
        Ok(())
    }

    /// The functions that construct the module's variables, in the order in which they run.
    fn constructors(&self) -> Result<Vec<GlobalId>> {
        let module = self.module;
        let entries =
            |name: &str| match module.globals.iter().find(|global| global.name == name).map(|it| &it.definition) {
                Some(&Definition::Variable(Variable { initializer: Some(list), .. })) => module.parts(list),
                _ => &[],
            };
        if !entries("llvm.global_dtors").is_empty() {
            return unsupported("a function that runs when its program ends");
        }
        let read = |&entry: &ConstantId| {
            let &[priority, function, ..] = module.parts(entry) else { return None };
            let is_plain = |function: &Function| {
                function.has_body() && function.parameters.is_empty() && function.result == TypeId::VOID
            };
            let function = module.named_global(function).filter(|&id| module.function(id).is_some_and(is_plain))?;
            Some((module.number(Value::Constant(priority))?, function))
        };
        let Some(mut found) = entries("llvm.global_ctors").iter().map(read).collect::<Option<Vec<_>>>() else {
            return unsupported("a constructor of variables that is no plain function of this module");
        };
        let is_constructed_constant = |definition: &Definition| {
            matches!(
                definition,
                Definition::Variable(Variable {
                    address_space: CONSTANT_SPACE,
                    is_constant: false,
                    initializer: Some(_),
                    ..
                })
            )
        };
        let constant = module.globals.iter().find(|global| is_constructed_constant(&global.definition));
        if let Some(constant) = constant.filter(|_| !found.is_empty()) {
            let name = demangle(&constant.name);
            return unsupported(format!("the `constant` variable {name} with an initializer that is not `constexpr`"));
        }
        found.sort_by_key(|&(priority, _)| priority);
        Ok(found.into_iter().map(|(_, function)| function).collect())
    }

    fn entry_point(&self, kernel: GlobalId, id: Id) {
        let kernel = &self.module[kernel];
        // From SPIR-V 1.4 on, an entry point lists every variable that it may use.
        let inputs: Vec<Id> = match self.binary.needs_version_1_4.get() {
            true => self.binary.variables(),
            false => self.inputs.borrow().iter().map(|input| input.1).collect(),
        };
        let start = [ExecutionModel::Kernel as u32, id];
        self.binary.entry_points.add(Op::EntryPoint, &[&start, &string(&kernel.name), &inputs]);
        // What may be contracted arrives as `llvm.fmuladd`.
        self.binary.modes.add(Op::ExecutionMode, &[&[id, ExecutionMode::ContractionOff as u32]]);
        let modes = [
            ("reqd_work_group_size", ExecutionMode::LocalSize, 3),
            ("work_group_size_hint", ExecutionMode::LocalSizeHint, 3),
            ("intel_reqd_sub_group_size", ExecutionMode::SubgroupSize, 1),
        ];
        for (attribute, mode, count) in modes {
            let Some(sizes) = kernel.attachments.get(attribute).and_then(|node| self.module.numbers(node)) else {
                continue;
            };
            let size = |index| sizes.get(index).map_or(1, |&size: &u64| size.try_into().unwrap_or(u32::MAX));
            if mode == ExecutionMode::SubgroupSize {
                self.binary.require(Capability::SubgroupDispatch);
            }
            self.binary.modes.add(Op::ExecutionMode, &[&[id, mode as u32], &(0..count).map(size).collect::<Vec<_>>()]);
        }
    }
}
