//! The variables outside functions.

use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::Writer;
use super::initializers::Content;
use super::types::storage_class;
use crate::llvm::{ConstantKind, Definition, GlobalId, TypeId, Variable};
use crate::{Error, Result, at_line, unsupported};

/// The front end takes no more.
const MAX_ALIGN: u64 = 1 << 16;

/// A variable that is ready to be written.
struct Planned {
    class: StorageClass,
    /// The type to declare it with if its content is all zeros.
    ty: TypeId,
    align: u32,
    content: Content,
}

impl Writer<'_> {
    /// Gives those that are left out, each with the reason.
    pub fn define_variables(&self) -> Result<FxHashMap<GlobalId, Error>> {
        let mut planned = FxHashMap::default();
        let mut refusals = Vec::new();
        let mut pointers_to = FxHashMap::<GlobalId, Vec<GlobalId>>::default();
        for id in self.module.global_ids() {
            let Definition::Variable(variable) = &self.module[id].definition else { continue };
            match self.plan(id, variable) {
                Ok(plan) => {
                    plan.content.targets().for_each(|target| pointers_to.entry(target).or_default().push(id));
                    planned.insert(id, plan);
                }
                Err(error @ Error::MalformedAssembly(_)) => return Err(at_line(error, self.module[id].line)),
                Err(error) => refusals.push((id, error)),
            }
        }
        let mut refused = FxHashMap::default();
        while let Some((id, error)) = refusals.pop() {
            refusals.extend(pointers_to.remove(&id).into_iter().flatten().map(|holder| (holder, error.clone())));
            planned.remove(&id);
            refused.insert(id, error);
        }

        // A variable comes after those that it points to. A ring has to refer forwards, which the front end allows.
        let mut pending: Vec<(GlobalId, Option<Planned>)> = self.module.global_ids().map(|id| (id, None)).collect();
        pending.reverse();
        while let Some((id, ready)) = pending.pop() {
            if let Some(plan) = ready {
                self.define_variable(id, &plan)?;
            } else if let Some(plan) = planned.remove(&id) {
                let targets: Vec<_> = plan.content.targets().map(|target| (target, None)).collect();
                pending.push((id, Some(plan)));
                pending.extend(targets);
            }
        }
        Ok(refused)
    }

    pub fn alignment(&self, stated: Option<u64>, ty: TypeId) -> Result<u32> {
        match stated.unwrap_or(self.module.layout(ty)?.align) {
            align @ ..=MAX_ALIGN => Ok(align as u32),
            _ => Err(Error::Limit(format!("a variable is aligned to more than {MAX_ALIGN} bytes"))),
        }
    }

    fn plan(&self, id: GlobalId, variable: &Variable) -> Result<Planned> {
        let name = &self.module[id].name;
        if variable.is_metadata {
            return unsupported(format!("the use of `{name}`"));
        }
        let class = match storage_class(variable.address_space)? {
            // Each function that uses such a table gets a copy of it.
            StorageClass::Function if variable.is_constant && variable.has_unnamed_address => {
                StorageClass::UniformConstant
            }
            StorageClass::Function | StorageClass::Generic => {
                return unsupported(format!(
                    "the variable `{name}`, which is not in global, constant or local memory,"
                ));
            }
            class => class,
        };
        let Some(initializer) = variable.initializer else {
            // Its type may be an opaque struct.
            return Ok(Planned { class, ty: TypeId::I8, align: 1, content: Content::default() });
        };
        if class == StorageClass::Workgroup && !matches!(self.module[initializer].kind, ConstantKind::Undefined) {
            return unsupported(format!("the initializer of the local variable `{name}`"));
        }
        let content = self.content(initializer)?;
        for target in content.targets() {
            if let Definition::Variable(Variable { address_space: 0 | 3, .. }) = self.module[target].definition {
                return unsupported("a pointer to private or local memory as an initializer");
            }
        }
        let align = self.alignment(variable.align, variable.ty)?;
        Ok(Planned { class, ty: self.variable_type(variable.ty)?, align, content })
    }

    fn define_variable(&self, global: GlobalId, plan: &Planned) -> Result<()> {
        let Definition::Variable(variable) = &self.module[global].definition else { return Ok(()) };
        let is_defined = variable.initializer.is_some();
        let (initializer, ty) = if !is_defined || plan.class == StorageClass::Workgroup {
            (None, plan.ty)
        } else if plan.content.is_zero() {
            (Some(self.null(plan.ty)), plan.ty)
        } else {
            self.initializer(&plan.content).map(|(constant, ty)| (Some(constant), ty))?
        };
        let id = self.ids[global.0];
        let pointer = self.pointer_type(plan.class, self.type_id(ty));
        self.binary.declarations.add(Op::Variable, &[&[pointer, id, plan.class as u32], initializer.as_slice()]);
        self.binary.decorations.decorate(id, Decoration::Alignment, &[plan.align]);
        if variable.is_constant {
            self.binary.decorations.decorate(id, Decoration::Constant, &[]);
        }
        self.link(global, is_defined);
        self.binary.check_size()
    }
}
