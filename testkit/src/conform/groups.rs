//! Work-items together: their IDs, barriers, and the reductions and scans of sub-groups and work-groups.

use vulclan_ir::ops::{Group, IndexValue, Reduction, Scope, modes};
use vulclan_ir::{Op, Type};
use vulclan_runtime::WorkSize;

use super::{Setting, Test, at};
use crate::harness::report::Requirement::{OpenCl, Vulkan};
use crate::trial::{Given, Trial};

const GROUPS: u64 = 3;
/// The last sub-group of this is not full on any device.
const ODD_SIZE: u64 = 75;

pub fn tests() -> Vec<Test> {
    let mut tests = vec![Test::new(OpenCl, "work-items/ids".into(), |_| ids())];
    for (name, size) in [("1", 1), ("8", 8), ("75", ODD_SIZE), ("128", 128), ("largest", u64::MAX)] {
        for (kind, mode) in [("local", modes::LOCAL), ("global", modes::GLOBAL)] {
            tests.push(Test::new(Vulkan, format!("barriers/{kind}/{name}"), move |setting| ring(size, mode, setting)));
        }
    }
    for size in [64, ODD_SIZE] {
        tests.push(Test::new(Vulkan, format!("subgroups/ids/{size}"), move |_| subgroup_ids(size)));
    }
    for (name, reduction) in Reduction::named_values() {
        let types = [Type::I32, Type::I64, Type::F32, Type::F64]
            .into_iter()
            .filter(|&ty| reduction.op().info().result.accepts(ty));
        for ty in types {
            let scans = move |group| move |setting: &mut Setting| scans(reduction, ty, group, setting);
            tests.push(Test::new(Vulkan, format!("subgroups/{name}/{ty}"), scans(Group::Subgroup)));
            tests.push(Test::new(OpenCl, format!("work-groups/{name}/{ty}"), scans(Group::Workgroup)));
        }
    }
    tests
}

fn ids() -> Trial {
    const QUERIES: [Op; 7] =
        [Op::GlobalId, Op::LocalId, Op::GroupId, Op::GroupSize, Op::GroupCount, Op::GlobalSize, Op::GlobalOffset];
    let global = [12, 6, 4];
    let local = [6, 3, 2];
    let offset = [1 << 33, 7, 1];
    let words = QUERIES.len() as u64 * 3;
    let out = Given::words(&vec![0; (global.iter().product::<u64>() * words) as usize]);
    let trial = Trial::generate([1, 1], vec![out], |b, params| {
        let along = |index, dim: usize| {
            b.iadd(b.imul(index, global[dim]), b.isub(b.load_global_invocation_id(dim as u32), offset[dim]))
        };
        let own = at(b, params[0], (0..3).fold(b.constant(Type::I64, 0), along), words * 8);
        for (word, (op, dim)) in (0..).zip(QUERIES.into_iter().flat_map(|op| (0..3).map(move |dim| (op, dim)))) {
            b.store(b.offset(own, word * 8), b.emit(op, &[], [dim, 0, 0], &[Type::I64])[0], 8, 0);
        }
    });
    Trial { size: WorkSize::new(&global).local(&local).offset(&offset), ..trial }
}

/// Values go round the group, for a number of passes that the compiler cannot know.
fn ring(size: u64, mode: u32, setting: &mut Setting) -> Trial {
    let size = size.min(setting.device.max_work_group_size());
    let arguments = vec![setting.random_words(GROUPS * size), Given::Local(size as usize * 8), Given::int(5)];
    Trial::generate([GROUPS, size], arguments, |b, params| {
        let id = b.load_global_invocation_id(0);
        let local_id = b.load_local_invocation_id(0);
        let ring = if mode == modes::LOCAL { params[1] } else { at(b, params[0], b.isub(id, local_id), 8) };
        let own = at(b, ring, local_id, 8);
        let result = at(b, params[0], id, 8);
        b.store(own, b.load(Type::I32, result, 8, 0), 8, 0);
        let pass = |count| {
            b.control_barrier(mode, Scope::Workgroup);
            let other = b.load(Type::I32, at(b, ring, b.umod(b.iadd(b.imul(local_id, 7), 33), size), 8), 8, 0);
            b.control_barrier(mode, Scope::Workgroup);
            b.store(own, b.iadd(b.imul(other, 3), b.u2u(32, id)), 8, 0);
            b.iadd(count, 1)
        };
        b.while_loop(b.constant(Type::I32, 0), |count| b.ult(count, params[2]), pass);
        b.store(b.offset(result, 4), b.load(Type::I32, own, 8, 0), 4, 0);
    })
}

fn subgroup_ids(size: u64) -> Trial {
    Trial::generate([GROUPS, size], vec![Given::words(&vec![0; (GROUPS * size * 2) as usize])], |b, params| {
        let ids = [b.load_subgroup_invocation(), b.load_subgroup_id(), b.load_num_subgroups(), b.load_subgroup_size()];
        b.store(at(b, params[0], b.load_global_invocation_id(0), 16), b.vec(&ids), 16, 0);
    })
}

fn scans(reduction: Reduction, ty: Type, group: Group, setting: &mut Setting) -> Trial {
    Trial::generate([GROUPS, ODD_SIZE], vec![setting.random_words(GROUPS * ODD_SIZE * 4)], |b, params| {
        let own = at(b, params[0], b.load_global_invocation_id(0), 32);
        let bits = b.load(ty.as_int(), own, 8, 0);
        // Floats are ±1 and ±2, whose sums and products are exact in any order.
        let small = || b.i2f(ty.bits(), b.imul(b.iadd(b.iand(bits, 1), 1), b.isub(b.iand(bits, 2), 1)));
        let value = if ty.is_float() { small() } else { bits };
        for (word, op) in (1..).zip([Op::Reduce, Op::InclusiveScan, Op::ExclusiveScan]) {
            b.store(b.offset(own, word * 8), b.scan(op, value, reduction, group), 8, 0);
        }
    })
}
