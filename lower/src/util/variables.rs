//! How each private variable is used.

use vulclan_ir::analysis::{PointerParts, split_pointer};
use vulclan_ir::{Def, Function, Instruction, Op, SecondaryMap, Type, Value, Variable};

/// A load or a store whose address is derived from a variable's.
#[derive(Clone)]
pub struct Access {
    pub variable: Variable,
    pub parts: PointerParts,
    pub ty: Type,
    /// What a store stores.
    pub stored: Option<Value>,
}

/// The type that a load or a store moves, and a store's value.
pub fn moved_by(func: &Function, inst: &Instruction) -> Option<(Type, Option<Value>)> {
    match inst.op {
        Op::Load => Some((func.ty(inst.result()), None)),
        Op::Store => Some((func.ty(inst.args[1]), Some(inst.args[1]))),
        _ => None,
    }
}

impl Access {
    pub fn of(func: &Function, inst: &Instruction) -> Option<Access> {
        let (ty, stored) = moved_by(func, inst)?;
        let parts = split_pointer(func, inst.args[0]);
        let Def::Variable(variable) = func.def(parts.base) else { return None };
        Some(Access { variable, parts, ty, stored })
    }
}

#[derive(Clone, Default)]
pub struct Usage {
    pub accesses: Vec<Access>,
    /// The address is used in some other way, so there may be more accesses than those.
    pub escapes: bool,
}

impl Usage {
    pub fn is_indexed(&self) -> bool {
        self.accesses.iter().any(|access| !access.parts.dynamic.is_empty())
    }
}

pub fn usage(func: &Function) -> SecondaryMap<Variable, Usage> {
    let mut usage = SecondaryMap::<Variable, Usage>::new();
    if func.variables.is_empty() {
        return usage;
    }
    for block in func.reachable_blocks() {
        let mut others: Vec<Value> = func[block].terminator.uses().collect();
        for inst in func.body(block) {
            let is_addressing = matches!(inst.op, Op::Load | Op::Store | Op::PtrAdd);
            others.extend(&inst.args[usize::from(is_addressing)..]);
            if let Some(access) = Access::of(func, inst) {
                usage[access.variable].accesses.push(access);
            }
        }
        for value in others.into_iter().filter(|&value| func.ty(value).space().is_some()) {
            if let Def::Variable(variable) = func.def(split_pointer(func, value).base) {
                usage[variable].escapes = true;
            }
        }
    }
    usage
}
