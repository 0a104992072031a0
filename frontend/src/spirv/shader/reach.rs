//! Finds what an entry point uses, in its own function and in all that it calls.

use std::collections::BTreeSet;

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashSet;

use crate::Result;
use crate::spirv::binary::Inst;
use crate::spirv::{Id, SpirvModule};

pub struct Reach<'m> {
    /// Those at module scope.
    pub variables: BTreeSet<Id>,
    pub instructions: Vec<Inst<'m>>,
}

/// The operands that may be pointers. Others may be literals, which would pass for IDs.
fn pointer_operands<'m>(inst: &Inst<'m>) -> &'m [Id] {
    let first = |count: usize| inst.operands.get(..count).unwrap_or_default();
    match inst.op {
        Op::FunctionCall | Op::Select | Op::Phi | Op::PtrEqual | Op::PtrNotEqual | Op::ReturnValue => inst.operands,
        Op::Store | Op::CopyMemory => first(2),
        Op::ExtInst => inst.words_from(2),
        Op::Load | Op::CopyObject | Op::Bitcast | Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength => {
            first(1)
        }
        Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT | Op::ImageTexelPointer => first(1),
        op if (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32)) => first(1),
        _ => &[],
    }
}

impl SpirvModule {
    pub fn reach(&self, entry: Id) -> Result<Reach<'_>> {
        let mut reach = Reach { variables: BTreeSet::new(), instructions: Vec::new() };
        let mut pending = vec![entry];
        let mut seen = FxHashSet::from_iter([entry]);
        while let Some(function) = pending.pop() {
            let mut inst = self.definition(function)?;
            if inst.op != Op::Function {
                return inst.malformed("is used as a function");
            }
            while inst.op != Op::FunctionEnd {
                if inst.op == Op::FunctionCall && seen.insert(inst.word(0)?) {
                    pending.push(inst.word(0)?);
                }
                let is_shared =
                    |&&id: &&Id| self.storage_class(id).is_some_and(|class| class != StorageClass::Function);
                reach.variables.extend(pointer_operands(&inst).iter().filter(is_shared));
                reach.instructions.push(inst);
                inst = self.inst_at(inst.end)?;
            }
        }
        Ok(reach)
    }

    /// Absent unless `id` is a variable.
    pub(super) fn storage_class(&self, id: Id) -> Option<StorageClass> {
        let variable = self.definition(id).ok().filter(|inst| inst.op == Op::Variable)?;
        StorageClass::from_u32(*variable.operands.first()?)
    }
}
