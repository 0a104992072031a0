use vulclan_ir::{Module, Op, Space, VariableData, text};
use vulclan_lower::inline::inline_calls;
use vulclan_lower::memory::accesses::lower_accesses;
use vulclan_lower::memory::scratch::{Policy, lower_variables_to_scratch, natural_size_and_align};

use crate::support::{count, function, kernel, preserves, run};

const NATURAL: Policy = Policy { spaces: &[Space::Private], threshold: 16, size_and_align: &natural_size_and_align };

/// Returns the size of the scratch area.
fn lower(module: &mut Module, policy: &Policy) -> u32 {
    let kernel = module.kernel.as_mut().unwrap();
    lower_variables_to_scratch(&mut module.functions[kernel.function], &mut kernel.interface.scratch_size, policy)
        .unwrap();
    kernel.interface.scratch_size
}

/// Runs two work-items with `%x` as 1 and 2, and `%offset` as four times that, which store `%result`.
#[track_caller]
fn lowered(variables: &str, body: &str, policy: &Policy, expected: [u32; 2]) -> (Module, u32) {
    let start = "%x: i32 = load %own align=4\n%index: i64 = u2u %x\n%offset: i64 = imul %index, 4:i64";
    let mut module = kernel("", variables, 4, &format!("{start}\n{body}\nstore %own, %result align=4\nreturn"));
    let mut size = 0;
    assert_eq!(preserves(&mut module, 2, &[1, 2], |module| size = lower(module, policy)), expected);
    (module, size)
}

const INDEXED: &str = "
    %second: ptr.private = ptr_add $a, 4:i64
    store %second, 70:i32 align=4
    %third: ptr.private = ptr_add $a, 8:i64
    store %third, 80:i32 align=4
    %place: ptr.private = ptr_add $a, %offset
    %result: i32 = load %place align=4";

#[test]
fn a_large_indexed_variable_moves() {
    let (module, size) = lowered("var $a [5 x i32] align=4", INDEXED, &NATURAL, [70, 80]);
    assert_eq!(size, 20);
    insta::assert_snapshot!(text::print(&module));
}

#[test]
fn one_at_the_threshold_stays() {
    let (module, size) = lowered("var $a [4 x i32] align=4", INDEXED, &NATURAL, [70, 80]);
    assert_eq!((size, count(&module, Op::LoadScratch)), (0, 0));
}

#[test]
fn a_large_one_with_fixed_indices_stays() {
    let body = "%place: ptr.private = ptr_add $a, 40:i64\nstore %place, %x align=4\n%result: i32 = load %place align=4";
    assert_eq!(lowered("var $a [100 x i32] align=4", body, &NATURAL, [1, 2]).1, 0);
}

#[test]
fn only_the_given_spaces_move() {
    let policy = Policy { spaces: &[Space::Local], ..NATURAL };
    assert_eq!(lowered("var $a [5 x i32] align=4", INDEXED, &policy, [70, 80]).1, 0);
}

const TWO_INDEXED: &str = "
    %in_bytes: ptr.private = ptr_add $bytes, %offset
    store %in_bytes, 5:i8 align=1
    %in_a: ptr.private = ptr_add $a, %offset
    store %in_a, %x align=4
    %byte: i8 = load %in_bytes align=1
    %word: i32 = load %in_a align=4
    %wide: i32 = u2u %byte
    %result: i32 = iadd %wide, %word";

#[test]
fn each_gets_one_aligned_offset() {
    let (mut module, size) =
        lowered("var $bytes [17 x i8] align=1\nvar $a [8 x i32] align=16", TWO_INDEXED, &NATURAL, [6, 7]);
    assert_eq!(size, 32 + 32);
    assert_eq!(lower(&mut module, &NATURAL), 64, "a second run places nothing again");
}

#[test]
fn the_size_and_alignment_function_decides_the_layout() {
    let padded = |variable: &VariableData| (variable.ty.size() + 100, 256);
    let policy = Policy { size_and_align: &padded, ..NATURAL };
    assert_eq!(
        lowered("var $bytes [9 x i8] align=1\nvar $a [3 x i32] align=4", TWO_INDEXED, &policy, [6, 7]).1,
        256 + 112
    );
}

#[test]
fn stores_carry_an_alignment_and_a_write_mask() {
    let body = "
        %vector: i32x3 = vec 7:i32, 8:i32, %x
        store $a, %vector align=16
        %place: ptr.private = ptr_add $a, %offset
        %result: i32 = load %place align=4";
    let (module, _) = lowered("var $a [2 x i32x3] align=16", body, &NATURAL, [8, 2]);
    assert!(text::print(&module).contains("align=16 write_mask=7"));
}

#[test]
fn a_write_mask_leaves_other_lanes_alone() {
    let body = "
        %old: i32x2 = vec 1:i32, 2:i32
        store_scratch 0:i64, %old align=8 write_mask=3
        %new: i32x2 = vec 8:i32, 9:i32
        store_scratch 0:i64, %new align=8 write_mask=2
        %both: i32x2 = load_scratch 0:i64 align=8
        store %own, %both align=8
        return";
    let mut module = kernel("", "", 8, body);
    module.kernel.as_mut().unwrap().interface.scratch_size = 8;
    assert_eq!(run(&module, 1, &[0, 0]), [1, 9]);
    lower_accesses(function(&mut module), &Default::default(), &Default::default(), None, false).unwrap();
    assert_eq!(count(&module, Op::StoreScratchWord), 3);
}

#[test]
fn booleans_are_stored_as_32_bits() {
    let body = "
        %is_two: bool = ieq %x, 2:i32
        %place: ptr.private = ptr_add $flags, %offset
        store %place, %is_two align=4
        %flag: bool = load %place align=4
        %result: i32 = bcsel %flag, 10:i32, 20:i32";
    let (module, size) = lowered("var $flags [8 x bool] align=4", body, &NATURAL, [20, 10]);
    assert_eq!(size, 32);
    assert!(text::print(&module).contains(": i32 = load_scratch"));
}

#[test]
fn a_small_variable_whose_address_escapes_moves() {
    let body = "
        store $a, 10:i32 align=4
        store $b, 20:i32 align=4
        %is_one: bool = ieq %x, 1:i32
        %chosen: ptr.private = bcsel %is_one, $a, $b
        %result: i32 = load %chosen align=4";
    let (module, size) = lowered("var $a i32 align=4\nvar $b i32 align=4", body, &NATURAL, [10, 20]);
    assert_eq!((size, count(&module, Op::LoadScratch)), (8, 1));
}

#[test]
fn a_small_variable_that_is_reinterpreted_moves() {
    let body = "%real: f32 = u2f %x\nstore $a, %real align=4\n%result: i32 = load $a align=4";
    assert_eq!(lowered("var $a f32 align=4", body, &NATURAL, [1f32.to_bits(), 2f32.to_bits()]).1, 4);
}

/// A function that keeps `%x` in an indexed array of 32 bytes during `middle`, and returns it plus that one's `%inner`.
fn keeping(name: &str, middle: &str) -> String {
    format!(
        "func @{name} -> (i32) {{\nvar $a [8 x i32] align=4\nb0(%x: i32, %offset: i64):
         %place: ptr.private = ptr_add $a, %offset\nstore %place, %x align=4\n{middle}
         %kept: i32 = load %place align=4\n%sum: i32 = iadd %kept, %inner\nreturn %sum\n}}\n"
    )
}

#[test]
fn inlined_calls_share_scratch_with_each_other_and_not_with_their_callers() {
    let twice = "%first: i32 = call @leaf(100:i32, %offset)\n%inner: i32 = call @leaf(%first, %offset)";
    let functions = keeping("leaf", "%inner: i32 = iadd %x, 1:i32") + &keeping("outer", twice);
    let body = "%x: i32 = load %own align=4\n%index: i64 = u2u %x\n%offset: i64 = imul %index, 4:i64
        %result: i32 = call @outer(%x, %offset)\nstore %own, %result align=4\nreturn";
    let mut module = kernel(&functions, "", 4, body);
    let mut size = 0;
    let results = preserves(&mut module, 2, &[1, 2], |module| {
        let id = module.kernel.as_ref().unwrap().function;
        module.kernel.as_mut().unwrap().function = inline_calls(module, id).unwrap();
        size = lower(module, &NATURAL);
    });
    assert_eq!((results, size), (vec![404, 405], 64));
}

#[test]
fn the_variables_may_fill_the_limit_but_not_pass_it() {
    let body = |name: &str| format!("%in_{name}: ptr.private = ptr_add ${name}, %id\nstore %in_{name}, 1:i8 align=1\n");
    let place = |second_size: u32| {
        let variables = format!("var $a [{} x i8] align=1\nvar $b [{second_size} x i8] align=1", 1 << 25);
        let mut module = kernel("", &variables, 4, &(body("a") + &body("b") + "return"));
        lower_variables_to_scratch(function(&mut module), &mut 0, &NATURAL).map_err(|error| error.to_string())
    };
    assert_eq!(place(1 << 25), Ok(true));
    assert!(place((1 << 25) + 1).unwrap_err().contains("more than 67108864 bytes"));
    assert!(place(1 << 26).is_err());
}

#[test]
fn it_tells_whether_it_has_changed_anything() {
    let changes = |body: &str| {
        let mut module = kernel("", "var $a i32 align=4", 8, &format!("{body}\nreturn"));
        lower_variables_to_scratch(function(&mut module), &mut 0, &NATURAL).unwrap()
    };
    assert!(!changes("store $a, 1:i32 align=4"));
    assert!(changes("%address: i64 = ptr_to_int $a\nstore %own, %address align=8"));
}
