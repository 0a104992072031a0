//! Integers and offsets in 32 bits.

use vulclan_ir::{Module, Op, Type};
use vulclan_lower::memory::offsets::{Policy, narrow_offsets};
use vulclan_lower::opt::narrow::narrow_integers;
use vulclan_lower::opt::rounds::tidy;

use crate::optimizer::{edge_words, random_arithmetic};
use crate::support::{count, function, kernel, preserves};

fn narrow(module: &mut Module, has_small_ids: bool) {
    narrow_integers(function(module), has_small_ids);
    tidy(function(module), &Default::default());
}

fn has_wide(module: &mut Module, op: Op) -> bool {
    let func = &*function(module);
    func.instructions().any(|inst| inst.op == op && func.ty(inst.args[0]) == Type::I64)
}

#[test]
fn random_arithmetic_keeps_its_results() {
    for seed in 0..1500 {
        preserves(&mut random_arithmetic(seed), 32, &edge_words(), |module| narrow(module, true));
    }
}

#[test]
fn an_id_is_divided_and_converted_as_a_word_only_if_it_is_small() {
    let body = "%n: i32 = load %own align=4\n%wide: i64 = i2i %n\n%row: i64 = udiv %id, %wide\n%f: f32 = u2f %row
        store %own, %f align=4\nreturn";
    for has_small_ids in [true, false] {
        let mut module = kernel("", "", 4, body);
        let results = preserves(&mut module, 4, &[1, 1, u32::MAX, 1], |module| narrow(module, has_small_ids));
        assert_eq!(results, [0f32, 1.0, 0.0, 3.0].map(f32::to_bits));
        assert_eq!(has_wide(&mut module, Op::UDiv), !has_small_ids);
        assert_eq!(has_wide(&mut module, Op::U2F), !has_small_ids);
    }
}

#[test]
fn a_counter_is_narrowed_only_if_its_test_keeps_it_in_a_word() {
    // The second counts by 2^31 up to a bound that a word cannot hold.
    for (bound, step, is_narrowed, last) in
        [("u2u %n", 1u64, true, [5, 0]), ("ishl %wide, 30:i32", 1 << 31, false, [1 << 31, 1])]
    {
        let body = format!(
            "%n: i32 = load %own align=4\n%wide: i64 = u2u %n\n%bound: i64 = {bound}\njump head(0:i64)
            head(%i: i64):\n%more: bool = ult %i, %bound\nbranch %more, body, done
            body:\n%next: i64 = iadd %i, {step}:i64\njump head(%next)
            done:\nstore %own, %i align=8\nreturn"
        );
        let mut module = kernel("", "", 8, &body);
        assert_eq!(preserves(&mut module, 1, &[5, 0], |module| narrow(module, true)), last);
        assert_eq!(has_wide(&mut module, Op::IAdd), !is_narrowed);
    }
}

#[test]
fn neighbours_share_an_offset_even_where_the_index_wraps() {
    // The index is 2^32 - 1, so only with its constant is it in the buffer.
    let access = |name: &str, constant: u32| {
        format!(
            "%i{name}: i32 = iadd %index, {constant}:i32\n%w{name}: i64 = u2u %i{name}\n%o{name}: i64 = ishl %w{name}, 2:i32
            %p{name}: ptr.global = ptr_add %buffer, %o{name}\n%{name}: i32 = load %p{name} align=4\n"
        )
    };
    let body = format!(
        "%index: i32 = load %buffer align=4\n{}{}%sum: i32 = iadd %a, %b\nstore %buffer, %sum align=4\nreturn",
        access("a", 2),
        access("b", 3)
    );
    for prefers_unsigned in [false, true] {
        let mut module = kernel("", "", 4, &body);
        let results = preserves(&mut module, 1, &[u32::MAX, 30, 12], |module| {
            let small_buffers = &function(module).params().to_vec();
            narrow_offsets(
                function(module),
                &Policy { small_buffers, includes_global: true, has_small_ids: true, prefers_unsigned },
            );
            tidy(function(module), &Default::default());
        });
        assert_eq!((results[0], count(&module, Op::IShl)), (42, 1));
    }
}
