//! What a kernel is found to read, write and branch on.

use vulclan_ir::interface::BufferSource;
use vulclan_ir::usage::{Reach, Usage};
use vulclan_lower::usage::find_usage;

use crate::support::parse;

/// The kernel has the buffers `%a` and `%b`, the numbers `%n` and `%m`, and its ID in `%id`.
fn usage_of(body: &str) -> Usage {
    let module = parse(&format!(
        "func @k {{\nentry(%a: ptr.global, %b: ptr.global, %n: i64, %m: i64):\n\
         %id: i64 = load_global_invocation_id\n{body}\n}}\nkernel @k"
    ));
    let kernel = module.kernel.as_ref().unwrap();
    find_usage(&module.functions[kernel.function], &kernel.interface)
}

/// The buffers among its sources, and whether it is unbounded.
fn buffers(reach: &Reach) -> (Vec<u32>, bool) {
    let has = |&index: &u32| reach.sources.contains(&BufferSource::Argument(index));
    ((0..2).filter(has).collect(), reach.is_unbounded)
}

#[test]
fn an_index_from_one_buffer_does_not_make_a_store_to_another_reach_it() {
    let usage = usage_of(
        "%w: i32 = load %a align=4\n%i: i64 = u2u %w\n%p: ptr.global = ptr_add %b, %i\nstore %p, %n align=8\nreturn",
    );
    assert_eq!([&usage.read, &usage.written].map(buffers), [(vec![0], false), (vec![1], false)]);
    assert_eq!((usage.steering, usage.is_steered_by_memory), (vec![], false));
}

#[test]
fn a_pointer_is_followed_through_choices_and_distances() {
    let by_branch = "%c: bool = ult %id, %n\nbranch %c, join(%a), join(%b)\njoin(%p: ptr.global):";
    let by_select = "%c: bool = ult %id, %n\n%p: ptr.global = bcsel %c, %a, %b";
    let by_distance =
        "%x: i64 = ptr_to_int %a\n%y: i64 = ptr_to_int %b\n%d: i64 = isub %y, %x\n%p: ptr.global = ptr_add %a, %d";
    for pointer in [by_branch, by_select, by_distance] {
        let usage = usage_of(&format!("{pointer}\nstore %p, %m align=8\nreturn"));
        assert_eq!([&usage.read, &usage.written].map(buffers), [(vec![], false), (vec![0, 1], false)], "{pointer}");
    }
}

#[test]
fn a_wide_offset_from_memory_may_be_the_distance_to_another_argument() {
    let usage = usage_of("%d: i64 = load %a align=8\n%p: ptr.global = ptr_add %a, %d\nstore %p, %n align=8\nreturn");
    assert_eq!(buffers(&usage.written), (vec![0, 1], false));
}

#[test]
fn an_op_that_takes_a_bare_address_may_write_anywhere() {
    assert!(usage_of("%x: i64 = ptr_to_int %a\nstore_global %x, %n align=8\nreturn").written.is_unbounded);
}

#[test]
fn a_pointer_from_memory_or_from_a_number_may_be_anywhere() {
    for pointer in ["%p: ptr.global = load %a align=8", "%p: ptr.global = int_to_ptr %n"] {
        let usage = usage_of(&format!("{pointer}\nstore %p, %m align=8\nreturn"));
        assert!(usage.written.is_unbounded && !usage.read.is_unbounded, "{pointer}");
    }
}

#[test]
fn only_what_a_branch_depends_on_steers() {
    let counting_to = |limit: &str| {
        usage_of(&format!(
            "{limit}\njump head(%id)\nhead(%i: i64):\nstore %b, %m align=8\n%next: i64 = iadd %i, 1:i64\n\
             %c: bool = ult %next, %limit\nbranch %c, head(%next), done\ndone:\nreturn"
        ))
    };
    let by_argument = counting_to("%limit: i64 = imul %n, %n");
    assert_eq!((by_argument.steering, by_argument.is_steered_by_memory), (vec![2], false));
    assert!(counting_to("%limit: i64 = load %a align=8").is_steered_by_memory);
}
