//! Whether two accesses of a kernel may touch the same bytes.

use vulclan_ir::analysis::{Cfg, split_pointer, spread};
use vulclan_ir::interface::{ArgumentKind, KernelInterface};
use vulclan_ir::{Def, Function, Instruction, Op, Space, Value};

use super::variables::moved_by;

/// An address, and the number of bytes there.
pub type Range = (Value, u64);

/// What a plain load or store touches.
pub fn range_of(func: &Function, inst: &Instruction) -> Option<Range> {
    moved_by(func, inst).filter(|_| !inst.is_volatile()).map(|(ty, _)| (inst.args[0], ty.bytes()))
}

/// Whether an offset may be the distance between two objects, and so lead from one into the other. C forbids that, but
/// it works on every GPU.
pub fn may_cross_objects(func: &Function) -> bool {
    if !func.instructions().any(|inst| inst.op == Op::PtrToInt) {
        return false;
    }
    let holds_address = spread(func, &Cfg::new(func), |inst, follows| {
        let is_number = inst.results.iter().any(|&result| func.ty(result).is_number());
        inst.op == Op::PtrToInt || follows && is_number
    });
    let escapes = |inst: &Instruction| {
        matches!(inst.op, Op::PtrAdd | Op::Store | Op::Atomic | Op::Call)
            && inst.args.iter().any(|&arg| holds_address[arg])
    };
    func.instructions().any(escapes)
}

#[derive(Default)]
pub struct Aliasing {
    /// The kernel's parameters, and whether each is the only way to its memory.
    params: Vec<(Value, bool)>,
}

impl Aliasing {
    /// With `are_distinct`, each buffer is as if it were `restrict`.
    pub fn of_kernel(func: &Function, interface: &KernelInterface, are_distinct: bool) -> Aliasing {
        let is_unique = interface.arguments.iter().map(|argument| {
            are_distinct
                || argument.kind == ArgumentKind::Local
                || argument.qualifiers.iter().any(|word| word == "restrict")
        });
        Aliasing { params: func.params().iter().copied().zip(is_unique).collect() }
    }

    pub fn may_overlap(&self, func: &Function, (a, a_bytes): Range, (b, b_bytes): Range) -> bool {
        // The same buffer may be passed as both a global and a constant argument.
        let memory = |pointer| {
            func.ty(pointer).space().map(|space| if space == Space::Constant { Space::Global } else { space })
        };
        if memory(a) != memory(b) {
            return [memory(a), memory(b)].contains(&Some(Space::Generic));
        }
        let a = split_pointer(func, a);
        let b = split_pointer(func, b);
        if a.base != b.base {
            // A base of unknown origin gives `None`, and may point into any object.
            let is_unique = |base: Value| match func.def(base) {
                Def::Variable(_) | Def::Global(_) => Some(true),
                _ => self.params.iter().find(|param| param.0 == base).map(|param| param.1),
            };
            let uniqueness = is_unique(a.base).zip(is_unique(b.base));
            return !uniqueness.is_some_and(|(a_is_unique, b_is_unique)| a_is_unique || b_is_unique);
        }
        let distance = b.constant.wrapping_sub(a.constant);
        a.dynamic != b.dynamic || distance < a_bytes || distance.wrapping_neg() < b_bytes
    }
}
