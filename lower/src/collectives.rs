//! Lowers work-group collectives to sub-group ones, and sub-groups to what the target has.
//!
//! Each sub-group puts its total in local memory, and every work-item then adds up the totals. A target without
//! sub-groups gets ones of a single work-item, which OpenCL allows.

use vulclan_ir::ops::{Group, Reduction, Scope, modes};
use vulclan_ir::{
    Builder, Def, FuncId, Function, GlobalData, Instruction, MemType, Module, Op, Space, Type, Value, Values,
};

/// The totals that local memory holds at once. More sub-groups than this take turns.
const TOTALS: u32 = 32;

/// No half is reduced or scanned.
pub fn lower_workgroup_collectives(module: &mut Module, kernel: FuncId) -> bool {
    let is_wide = |inst: &Instruction| inst.acts_among() == Some(Group::Workgroup);
    let func = &mut module.functions[kernel];
    if !func.instructions().any(is_wide) {
        return false;
    }
    let name = "totals".to_owned();
    let ty = MemType::array(MemType::Value(Type::I64), TOTALS.into());
    let totals = module.globals.push(GlobalData { name, space: Space::Local, ty, align: 8, initializer: None });
    let totals = func.intern(Type::pointer(Space::Local), Def::Global(totals));
    func.rewrite(|b, inst| match inst.op {
        Op::WorkgroupBroadcast => Some(broadcast(b, inst, totals)),
        _ => {
            inst.reduction_op().filter(|_| is_wide(inst)).map(|reduction| across_workgroup(b, inst, reduction, totals))
        }
    })
}

fn broadcast(b: &Builder, inst: &Instruction, place: Value) -> Value {
    let publish = || {
        b.store(place, inst.args[0], 8, 0);
        Values::new()
    };
    b.if_else(b.ieq(b.load_local_invocation_index(), inst.args[1]), publish, Values::new);
    b.control_barrier(modes::LOCAL, Scope::Workgroup);
    let value = b.load(b.ty(inst.result()), place, 8, 0);
    b.control_barrier(modes::LOCAL, Scope::Workgroup);
    value
}

fn across_workgroup(b: &Builder, inst: &Instruction, reduction: Reduction, totals: Value) -> Value {
    let ty = b.ty(inst.result());
    let in_subgroup = |op: Op| b.scan(op, inst.args[0], reduction, Group::Subgroup);
    let own_total = in_subgroup(Op::Reduce);
    let own_id = b.load_subgroup_id();
    let count = b.load_num_subgroups();
    let wanted = if inst.op == Op::Reduce { count } else { own_id };
    let total_of = |id: Value| b.ptr_add(totals, b.ishl(b.u2u(64, b.iand(id, TOTALS - 1)), 3));
    let barrier = || b.control_barrier(modes::LOCAL, Scope::Workgroup);

    let sum = b.func_mut().add_variable("sum", MemType::Value(ty), 1);
    b.store(sum, b.constant(ty, reduction.identity(ty)), 1, 0);
    let turn = |first: Value| {
        let publish = || {
            b.store(total_of(own_id), own_total, 8, 0);
            Values::new()
        };
        let has_its_turn = b.ult(b.isub(own_id, first), TOTALS);
        let is_first_in_subgroup = b.ieq(b.load_subgroup_invocation(), 0);
        b.if_else(b.iand(has_its_turn, is_first_in_subgroup), publish, Values::new);
        barrier();
        let next = b.iadd(first, TOTALS);
        let add = |id| {
            let so_far = b.load(ty, sum, 1, 0);
            let total = b.load(ty, total_of(id), 8, 0);
            b.store(sum, b.alu(reduction.op(), &[so_far, total]), 1, 0);
            b.iadd(id, 1)
        };
        b.while_loop(first, |id| b.ult(id, b.umin(wanted, next)), add);
        barrier();
        next
    };
    b.while_loop(b.constant(Type::I32, 0), |first| b.ult(first, count), turn);
    let others = b.load(ty, sum, 1, 0);
    if inst.op == Op::Reduce { others } else { b.alu(reduction.op(), &[others, in_subgroup(inst.op)]) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subgroups {
    Absent,
    /// The driver's count of sub-groups leaves out the last one if it is not full.
    Miscounted,
    Native,
}

pub fn lower_subgroups(func: &mut Function, subgroups: Subgroups) -> bool {
    // Vulkan has no value for the size of a sub-group that is not full. At the entry all its work-items can be counted.
    let is_asked = subgroups != Subgroups::Absent && func.instructions().any(|inst| inst.op == Op::SubgroupSize);
    let count_members = |b: &Builder| b.reduce(b.constant(Type::I32, 1), Reduction::IAdd, Group::Subgroup);
    let size = is_asked.then(|| Builder::at_start(func, Function::ENTRY, count_members));
    func.rewrite(|b, inst| {
        let group_size =
            || b.u2u(32, (1..3).fold(b.load_workgroup_size(0), |size, dim| b.imul(size, b.load_workgroup_size(dim))));
        Some(Values::from_slice(&[match (inst.op, subgroups) {
            (Op::SubgroupBarrier, Subgroups::Absent) => {
                b.memory_barrier(inst.modes()?, inst.scope()?);
                return Some(Values::new());
            }
            (Op::SubgroupSize | Op::SubgroupMaxSize, Subgroups::Absent) => b.constant(Type::I32, 1),
            (Op::SubgroupInvocation, Subgroups::Absent) => b.constant(Type::I32, 0),
            (Op::SubgroupId, Subgroups::Absent) => b.load_local_invocation_index(),
            (Op::SubgroupCount, Subgroups::Absent) => group_size(),
            (Op::Reduce | Op::InclusiveScan, Subgroups::Absent) => inst.args[0],
            (Op::ExclusiveScan, Subgroups::Absent) => {
                let ty = b.ty(inst.result());
                b.constant(ty, inst.reduction_op()?.identity(ty))
            }
            (Op::SubgroupCount, Subgroups::Miscounted) => {
                b.iadd(b.udiv(b.isub(group_size(), 1), b.load_max_subgroup_size()), 1)
            }
            (Op::SubgroupSize, _) => size?,
            _ => return None,
        }]))
    })
}
