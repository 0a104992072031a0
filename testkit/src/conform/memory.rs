//! Loads and stores of each type in each memory, loads that must not run, and atomics.

use std::iter::repeat;

use vulclan_ir::float::Format;
use vulclan_ir::ops::{AtomicOp, IndexValue, Order, Scope, modes};
use vulclan_ir::{Builder, MemType, Space, Type, Value, Values};

use super::{Setting, Test, at};
use crate::harness::report::Requirement::{OpenCl, Vulkan};
use crate::operands::FLOATS;
use crate::trial::{Given, Trial};

const GROUPS: u64 = 3;
const GROUP: u64 = 32;
const ITEMS: u64 = GROUPS * GROUP;

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for space in [Space::Global, Space::Local, Space::Private] {
        for lane in [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32] {
            for (ty, is_aligned) in
                [1, 2, 3, 4, 16].map(|lanes| (lane.with_lanes(lanes), true)).into_iter().chain([(lane, false)])
            {
                // Local and private memory are words, and Vulkan has no unaligned access.
                let requirement =
                    if is_aligned && (space == Space::Global || lane.bits() == 32) { Vulkan } else { OpenCl };
                let name = format!("memory/{}/{ty}{}", space.name(), if is_aligned { "" } else { "-unaligned" });
                tests.push(Test::new(requirement, name, move |setting| moves(space, ty, is_aligned, setting)));
            }
        }
    }
    for (form, name) in ["null-test", "uniform-test", "own-test", "loop-of-no-passes"].into_iter().enumerate() {
        tests
            .push(Test::new(Vulkan, format!("memory/guarded-load/{name}"), move |setting| guarded_load(form, setting)));
    }
    for (name, op) in AtomicOp::named_values() {
        let types = if op.is_float() { &FLOATS[..] } else { &[Type::I32, Type::I64] };
        for (space, &ty) in [Space::Global, Space::Local].into_iter().flat_map(|space| repeat(space).zip(types)) {
            let make = if op.is_float() { float_atomic } else { atomic };
            // Few devices have all the float atomics, and vulclan makes the rest.
            let requirement = if op.is_float() { OpenCl } else { Vulkan };
            let name = format!("atomics/{}/{name}/{ty}", space.name());
            tests.push(Test::new(requirement, name, move |setting| make(op, space, ty, setting)));
        }
    }
    tests
}

fn barrier(b: &Builder) {
    b.control_barrier(modes::LOCAL | modes::GLOBAL, Scope::Workgroup);
}

/// Each work-item puts a value in the memory, right beside those of others, and fetches another.
fn moves(space: Space, ty: Type, is_aligned: bool, setting: &mut Setting) -> Trial {
    const OWN: u64 = 16;
    let (stride, align) = if is_aligned { (ty.padded_bytes(), ty.padded_bytes() as u32) } else { (ty.bytes() + 1, 1) };
    let words = (ITEMS * stride).div_ceil(8);
    let local_bytes = GROUP * stride;
    // Small integers, so that no float is a NaN.
    let input = Given::Buffer((0..words * 8).map(|_| setting.rng.u8(..0x7f)).collect());
    let zeros = Given::words(&vec![0; words as usize]);
    Trial::generate(
        [GROUPS, GROUP],
        vec![input, zeros.clone(), zeros, Given::Local(local_bytes as usize)],
        |b, params| {
            let id = b.load_global_invocation_id(0);
            let local_id = b.load_local_invocation_id(0);
            let fetch = |array: Value, index: Value| b.load(ty, at(b, array, index, stride), align, 0);
            let put = |array: Value, index: Value, value: Value| b.store(at(b, array, index, stride), value, align, 0);
            let fetched = if space == Space::Private {
                let array = b.func_mut().add_variable(
                    "array",
                    MemType::array(MemType::Value(Type::I8), OWN * stride),
                    align.into(),
                );
                let fill = |index: Value| {
                    put(array, b.iand(b.iadd(index, id), OWN - 1), fetch(params[0], b.ixor(id, index)));
                    b.iadd(index, 1)
                };
                b.while_loop(b.constant(Type::I64, 0), |index| b.ult(index, OWN), fill);
                fetch(array, b.iand(b.imul(id, 7), OWN - 1))
            } else {
                let (array, index) = if space == Space::Local { (params[3], local_id) } else { (params[2], id) };
                put(array, index, fetch(params[0], id));
                barrier(b);
                fetch(array, b.ixor(index, 21))
            };
            put(params[1], id, fetched);
        },
    )
}

fn guarded_load(form: usize, setting: &mut Setting) -> Trial {
    Trial::generate([GROUPS, GROUP], vec![setting.random_words(ITEMS), Given::Null, Given::int(0)], |b, params| {
        let &[data, missing, zero] = params else { unreachable!("there are three arguments") };
        let own = at(b, data, b.load_global_invocation_id(0), 8);
        let value = b.load(Type::I32, own, 8, 0);
        let load = |index| b.load(Type::I32, at(b, missing, index, 4), 4, 0);
        let step = |index| {
            b.store(own, load(index), 8, 0);
            b.iadd(index, 1)
        };
        let guarded = |never| {
            b.if_else(
                never,
                || Values::from_slice(&[b.load(Type::I32, missing, 4, 0)]),
                || Values::from_slice(&[b.inot(value)]),
            )[0]
        };
        let result = match form {
            0 => guarded(b.ine(b.ptr_to_int(missing), 0)),
            1 => guarded(b.ine(zero, 0)),
            2 => guarded(b.ult(value, zero)),
            _ => b.while_loop(b.constant(Type::I32, 0), |index| b.ult(index, zero), step),
        };
        b.store(b.offset(own, 4), result, 4, 0);
    })
}

/// Each work-item uses a word of its own, and a shared one too where the order cannot matter.
fn atomic(op: AtomicOp, space: Space, ty: Type, setting: &mut Setting) -> Trial {
    let arguments = vec![setting.random_words(ITEMS * 4), Given::Local(GROUP as usize * 32)];
    Trial::generate([GROUPS, GROUP], arguments, |b, params| {
        let id = b.load_global_invocation_id(0);
        let local_id = b.load_local_invocation_id(0);
        let in_buffer = at(b, params[0], id, 32);
        let (own, first) =
            if space == Space::Local { (at(b, params[1], local_id, 32), params[1]) } else { (in_buffer, params[0]) };
        let start = b.load(ty, b.offset(in_buffer, 0), 8, 0);
        let value = b.load(ty, b.offset(in_buffer, 8), 8, 0);
        let apply = |place, expected| b.atomic(place, value, expected, op, Scope::Device, Order::Relaxed);
        if space == Space::Local {
            [0, 16].into_iter().for_each(|offset| b.store(b.offset(own, offset), start, 8, 0));
            barrier(b);
        }
        let old = apply(own, b.ixor(start, b.iand(value, 1)));
        b.store(b.offset(in_buffer, 24), old, 8, 0);
        if op.combiner().is_some() {
            apply(b.offset(first, 16), start);
        }
        if space == Space::Local {
            barrier(b);
            for offset in [0, 16] {
                b.store(b.offset(in_buffer, offset), b.load(ty, b.offset(own, offset), 8, 0), 8, 0);
            }
        }
    })
}

/// Each work-item updates a float of its own, right beside those of others, and then one that its group shares.
fn float_atomic(op: AtomicOp, space: Space, ty: Type, setting: &mut Setting) -> Trial {
    const NUMBERS: [f64; 8] = [0.0, -0.0, 0.3, -1.7, 1000.1, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let size = ty.bytes();
    let align = size as u32;
    let floats = |number: &mut dyn FnMut(usize) -> f64| {
        let bytes = |index| Format(ty.bits()).encode(number(index)).to_le_bytes().into_iter().take(size as usize);
        Given::Buffer((0..ITEMS as usize).flat_map(bytes).collect())
    };
    let arguments = vec![
        floats(&mut |index| NUMBERS[index % 8]),
        floats(&mut |index| NUMBERS[index / 8 % 8]),
        // The sum of these is exact in any order.
        floats(&mut |_| setting.rng.i32(-20..20).into()),
        floats(&mut |_| 3.0),
        Given::Local((GROUP * size) as usize),
        Given::Local((GROUP * size) as usize),
    ];
    Trial::generate([GROUPS, GROUP], arguments, |b, params| {
        let id = b.load_global_invocation_id(0);
        let local_id = b.load_local_invocation_id(0);
        let in_buffers = [0, 3].map(|param| at(b, params[param], id, size));
        let in_local_memory = [4, 5].map(|param| at(b, params[param], local_id, size));
        let copy = |to: [Value; 2], from: [Value; 2]| {
            barrier(b);
            to.into_iter().zip(from).for_each(|(to, from)| b.store(to, b.load(ty, from, align, 0), align, 0));
            barrier(b);
        };
        let (own, shared) = match space {
            Space::Local => (in_local_memory[0], params[5]),
            _ => (in_buffers[0], at(b, params[3], b.load_workgroup_id(0), size)),
        };
        let apply =
            |place, operand| b.atomic(place, b.load(ty, operand, align, 0), 0, op, Scope::Device, Order::Relaxed);
        if space == Space::Local {
            copy(in_local_memory, in_buffers);
        }
        let operand = at(b, params[1], id, size);
        b.store(operand, apply(own, operand), align, 0);
        apply(shared, at(b, params[2], id, size));
        if space == Space::Local {
            copy(in_buffers, in_local_memory);
        }
    })
}
