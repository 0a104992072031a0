//! Finds which arguments a kernel reads, writes and branches on. It changes no code.
//!
//! Calls must be inlined and copies lowered, and the parameters must still be there. `const` is no help, since a kernel
//! may cast it away.

use std::collections::BTreeSet;

use vulclan_ir::analysis::{Cfg, split_pointer};
use vulclan_ir::interface::{ArgumentKind, BufferSource, Input, KernelInterface};
use vulclan_ir::ops::Effect;
use vulclan_ir::usage::{Reach, Usage};
use vulclan_ir::{Assumptions, Def, Flow, Function, Instruction, Op, SecondaryMap, Space, Value};

pub fn find_usage(func: &Function, interface: &KernelInterface) -> Usage {
    let cfg = Cfg::new(func);
    let mut positions = SecondaryMap::new();
    for &block in &cfg.order {
        func[block].params.iter().enumerate().for_each(|(position, &param)| positions[param] = position);
    }
    let search = Search { func, cfg, positions, interface };
    let (steering, loads) = search.steering();
    let is_opaque = func.instructions().any(touches_unknown_memory);
    let reach = |ops| {
        let reach = search.reach(ops);
        Reach { is_unbounded: reach.is_unbounded || is_opaque, ..reach }
    };
    Usage {
        read: reach(&[Op::Load, Op::Atomic]),
        written: reach(&[Op::Store, Op::Atomic]),
        steering,
        is_steered_by_memory: loads && search.cfg.has_cycle(),
        assumed: Assumptions::NONE,
        ignores_groups: func.instructions().all(ignores_groups)
            && func.uses().all(|value| func.ty(value).space() != Some(Space::Local)),
    }
}

struct Search<'a> {
    func: &'a Function,
    cfg: Cfg,
    /// Each parameter's place among those of its block.
    positions: SecondaryMap<Value, usize>,
    interface: &'a KernelInterface,
}

impl Search<'_> {
    /// Where the addresses of these ops come from.
    fn reach(&self, ops: &[Op]) -> Reach {
        let func = self.func;
        let may_be_global = |&address: &Value| {
            matches!(func.ty(address).space(), Some(Space::Global | Space::Constant | Space::Generic))
        };
        let accesses = func.instructions().filter(|inst| ops.contains(&inst.op));
        let addresses = accesses.map(|inst| inst.args[0]).filter(may_be_global).collect();

        let mut sources = BTreeSet::new();
        let mut is_unbounded = false;
        let mut loads_distance = false;
        let arguments = self.walk_back(addresses, |inst| {
            let ty = func.ty(inst.result());
            match inst.op {
                Op::LoadInput => sources.extend(inst.input().map(BufferSource::Input)),
                Op::IntToPtr => {
                    is_unbounded |= func.producer(inst.args[0]).is_none_or(|source| source.op != Op::LoadInput)
                }
                Op::PtrAdd => is_unbounded |= func.as_constant(inst.args[0]).is_some(),
                _ if is_pure(inst) => {}
                _ => {
                    is_unbounded |= ty.space().is_some();
                    loads_distance |= ty.is_int() && ty.bits() == 64;
                }
            }
            // Integers are followed too, since an offset may be the distance to another buffer.
            is_pure(inst) && !ty.is_bool()
        });
        sources.extend(arguments.into_iter().map(BufferSource::Argument));
        sources.extend(self.interface.buffer_arguments().filter(|_| loads_distance));
        Reach { sources: sources.into_iter().collect(), is_unbounded }
    }

    /// The arguments that the branches depend on, and whether they depend on memory too.
    fn steering(&self) -> (Vec<u32>, bool) {
        let terminators = self.cfg.order.iter().map(|&block| &self.func[block].terminator);
        let branches = terminators.filter(|terminator| matches!(terminator.flow, Flow::Branch | Flow::Switch(_)));
        let conditions = branches.map(|terminator| terminator.args[0]).collect();

        let mut loads = false;
        let arguments = self.walk_back(conditions, |inst| {
            let is_followed = is_pure(inst) || self.reads_struct_argument(inst);
            loads |= !is_followed;
            is_followed
        });
        (arguments, loads)
    }

    fn reads_struct_argument(&self, inst: &Instruction) -> bool {
        let base = (inst.op == Op::Load).then(|| split_pointer(self.func, inst.args[0]).base);
        let index = self.func.params().iter().position(|&param| Some(param) == base);
        index.is_some_and(|index| self.interface.arguments[index].kind == ArgumentKind::Struct)
    }

    /// Visits each instruction that `pending` is computed from, going past those that `visit` accepts. Gives the indices
    /// of the arguments that it comes to.
    fn walk_back(&self, mut pending: Vec<Value>, mut visit: impl FnMut(&Instruction) -> bool) -> Vec<u32> {
        let func = self.func;
        let mut seen = SecondaryMap::<Value, bool>::new();
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut seen[value], true) {
                continue;
            }
            match func.def(value) {
                Def::Result(inst) if visit(&func[inst]) => pending.extend(&func[inst].args),
                Def::Param(block) => {
                    let edges = self.cfg.incoming[block].iter().map(|&(from, edge)| &func[from].terminator.edges[edge]);
                    pending.extend(edges.map(|edge| edge.args[self.positions[value]]));
                }
                _ => {}
            }
        }
        (0..).zip(func.params()).filter(|&(_, &param)| seen[param]).map(|(index, _)| index).collect()
    }
}

fn is_pure(inst: &Instruction) -> bool {
    inst.op.info().effect == Effect::None
}

/// An op that is not listed here is taken to see the work-group.
fn ignores_groups(inst: &Instruction) -> bool {
    use Op::*;
    inst.op.info().is_alu
        || matches!(inst.op, Vec | Extract | Bitcast | PtrAdd | PtrToInt | IntToPtr | PtrCast)
        || matches!(inst.op, Load | Store | Atomic | TexelFetch | TexelStore | ImageQuery | LoadArgument)
        || matches!(inst.op, GlobalId | GlobalSize | GlobalOffset | WorkDim)
        || inst.op == LoadInput
            && inst.input().is_some_and(|input| matches!(input, Input::BufferSize(_)) || input.is_address())
}

/// A kernel may call any op by name. One that is not listed here is taken to reach everything.
fn touches_unknown_memory(inst: &Instruction) -> bool {
    use Op::*;
    let is_followed = matches!(inst.op, Load | Store | Atomic);
    let is_of_a_group = matches!(inst.op, ControlBarrier | SubgroupBarrier | MemoryBarrier) || inst.op.is_collective();
    // An image's parameter says how it is used.
    let is_of_an_image = matches!(inst.op, TexelFetch | TexelStore);
    !(is_pure(inst) || is_followed || is_of_a_group || is_of_an_image)
}
