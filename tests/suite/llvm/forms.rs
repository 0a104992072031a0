//! Forms of LLVM assembly that clang seldom writes, with stated results.

use vulclan::Device;

use super::{build, objections, run};
use crate::support::device;

#[track_caller]
fn gives(assembly: &str, input: &[i32], expected: &[i32]) {
    let program = build(assembly).unwrap();
    for device in [Device::interpreter(), device()] {
        assert_eq!(run(&program, "k", &device, 1, input).unwrap(), expected);
    }
}

fn kernel(body: &str) -> String {
    format!("define spir_kernel void @k(ptr addrspace(1) %out) {{\n{body}\nret void\n}}\n")
}

#[test]
fn offsets_come_from_the_data_layout() {
    let body = "%p = getelementptr {i32, i64}, ptr addrspace(1) %out, i64 0, i32 1
        %s = load {i32, i64}, ptr addrspace(1) %out
        %x = extractvalue {i32, i64} %s, 1
        %y = add i64 %x, 10
        store i64 %y, ptr addrspace(1) %p, align 4";
    gives(&kernel(body), &[1, 2, 3, 4], &[1, 2, 13, 4]);
    gives(&format!("target datalayout = \"e-i64:32\"\n{}", kernel(body)), &[1, 2, 3, 4], &[1, 12, 3, 4]);
}

#[test]
fn initializers_take_every_kind_of_constant() {
    let assembly = r#"
        %mixed = type <{ i1, i8, <4 x i4>, [2 x half], [2 x i24], float, <2 x i16>, [3 x i8], i8, i32 }>
        @"a table" = addrspace(2) constant %mixed <{ i1 true, i8 u0xFE, <4 x i4> <i4 1, i4 -1, i4 poison, i4 2>,
            [2 x half] [half 0xH3C00, half -2.0], [2 x i24] [i24 -1, i24 5], float 0x7FF4000000000000,
            <2 x i16> splat (i16 7), [3 x i8] c"a\\\0A", i8 undef,
            i32 trunc (i64 sub (i64 ptrtoint (ptr addrspace(2) getelementptr (i32, ptr addrspace(2) @0, i64 3) to i64),
                i64 ptrtoint (ptr addrspace(2) @0 to i64)) to i32) }>, align 4
        @0 = private addrspace(2) constant [4 x i32] [i32 1, i32 2, i32 undef, i32 40]
        @last = alias i32, getelementptr ([4 x i32], ptr addrspace(2) @0, i64 0, i64 3)
        @pointer = addrspace(2) constant ptr addrspace(2) @last
        @switch.table = private unnamed_addr constant [2 x i32] [i32 100, i32 200]
        @llvm.used = appending global [1 x ptr] [ptr @k], section "llvm.metadata"
    "#;
    let body = r#"call void @llvm.memcpy(ptr addrspace(1) %out, ptr addrspace(2) @"a table", i64 32, i1 false)
        %1 = load ptr addrspace(2), ptr addrspace(2) @pointer
        load i32, ptr addrspace(2) %1
        %3 = load i32, ptr getelementptr (i8, ptr @switch.table, i64 4)
        %4 = add i32 %2, %3
        %5 = getelementptr i32, ptr addrspace(1) %out, i32 8
        store i32 %4, ptr addrspace(1) %5"#;
    let expected = [0x20f1_fe01, 0xc000_3c00u32 as i32, 0xff_ffff, 5, 0x7fa0_0000, 0x7_0007, 0x0a_5c61, 12, 240];
    gives(&(assembly.to_owned() + &kernel(body)), &[0; 9], &expected);
}

#[test]
fn fills_moves_and_empty_assembly() {
    let body = r#"%first = load i32, ptr addrspace(1) %out
        %byte = trunc i32 %first to i8
        %room = alloca i32, i32 1000
        call void @llvm.memset(ptr align 4 %room, i8 %byte, i64 4000, i1 false)
        call void @llvm.memset(ptr %room, i8 1, i32 %first, i1 false)
        %end = getelementptr i32, ptr %room, i64 999
        %last = load i32, ptr %end
        %same = call i32 asm "", "=r,0,~{memory}"(i32 %last)
        %second = getelementptr i32, ptr addrspace(1) %out, i64 1
        call void @llvm.memcpy(ptr addrspace(1) %out, ptr %room, i64 4, i1 false)
        store i32 %same, ptr addrspace(1) %second
        call void @llvm.memmove(ptr addrspace(1) %second, ptr addrspace(1) %out, i64 8, i1 false)"#;
    assert_eq!(objections(kernel(body).as_bytes()), "");
    gives(&kernel(body), &[3, 0, 0], &[0x0301_0101, 0x0301_0101, 0x0303_0303]);
}

#[test]
fn vectors_of_pointers_and_shuffles_of_any_length() {
    let body = "%all = getelementptr i32, ptr addrspace(1) %out, <3 x i8> <i8 2, i8 0, i8 1>
        %some = shufflevector <3 x ptr addrspace(1)> %all, <3 x ptr addrspace(1)> poison, <1 x i32> zeroinitializer
        %p = extractelement <1 x ptr addrspace(1)> %some, i32 0
        %is = icmp eq <3 x ptr addrspace(1)> %all, zeroinitializer
        %any = call i1 @llvm.vector.reduce.or(<3 x i1> %is)
        %x = select i1 %any, i32 5, i32 6
        store i32 %x, ptr addrspace(1) %p";
    assert_eq!(objections(kernel(body).as_bytes()), "");
    gives(&kernel(body), &[0; 3], &[0, 0, 6]);
}

#[test]
fn masked_accesses_touch_only_their_active_lanes() {
    // The buffer has three numbers and then the mask's bits. The last lane is always off, and would lie outside.
    let start = "%at = getelementptr i32, ptr addrspace(1) %out, i64 3
        %mask = load <4 x i1>, ptr addrspace(1) %at
        %next = getelementptr i32, ptr addrspace(1) %out, i64 1
        %all = getelementptr i32, ptr addrspace(1) %out, <4 x i64> <i64 2, i64 0, i64 1, i64 1000000>
        %data = freeze <4 x i32> <i32 10, i32 20, i32 30, i32 40>";
    let loads = [
        ("load(ptr addrspace(1) %next, i32 4,", [2, 20, 5, 40]),
        ("load(ptr addrspace(1) align 4 %next,", [2, 20, 5, 40]),
        ("gather(<4 x ptr addrspace(1)> %all, i32 4,", [3, 20, 2, 40]),
        ("expandload(ptr addrspace(1) %next,", [2, 20, 3, 40]),
    ];
    let loads = loads.map(|(call, expected)| {
        let call = format!("%x = call <4 x i32> @llvm.masked.{call} <4 x i1> %mask, <4 x i32> %data)");
        (call + "\nstore <4 x i32> %x, ptr addrspace(1) %out, align 4", expected)
    });
    let stores = [
        ("store(<4 x i32> %data, ptr addrspace(1) %next, i32 4,", [1, 10, 3, 30]),
        ("scatter(<4 x i32> %data, <4 x ptr addrspace(1)> align 4 %all,", [1, 30, 10, 5]),
        ("compressstore(<4 x i32> %data, ptr addrspace(1) %next,", [1, 10, 30, 5]),
    ];
    let stores = stores.map(|(call, expected)| (format!("call void @llvm.masked.{call} <4 x i1> %mask)"), expected));
    for (access, expected) in loads.into_iter().chain(stores) {
        let assembly = kernel(&format!("{start}\n{access}"));
        gives(&assembly, &[1, 2, 3, 0b0101], &expected);
        assert_eq!(objections(assembly.as_bytes()), "");
    }
}

/// clang gives a packed struct the type of a plain one if its members lie the same.
#[test]
fn a_copied_argument_may_be_less_aligned_than_its_type() {
    let callee = "define i32 @second(ptr byval({ i32, i32 }) align 1 %pair) {
        %p = getelementptr i8, ptr %pair, i64 4
        %x = load i32, ptr %p, align 1
        ret i32 %x
    }\n";
    let body = "%room = alloca [40 x i32]
        call void @llvm.memcpy(ptr %room, ptr addrspace(1) %out, i64 12, i1 false)
        %offset = load i32, ptr addrspace(1) %out
        %pair = getelementptr i8, ptr %room, i32 %offset
        %x = call i32 @second(ptr byval({ i32, i32 }) align 1 %pair)
        store i32 %x, ptr addrspace(1) %out";
    let input = [1, 0x4433_2211, 0x0877_6655];
    gives(&(callee.to_owned() + &kernel(body)), &input, &[0x5544_3322, input[1], input[2]]);
}

#[test]
fn lanes_and_addresses_in_packed_structs_have_no_padding() {
    let globals = "@number = addrspace(1) global i32 9
        @holder = addrspace(1) global <{ i8, ptr addrspace(1) }> <{ i8 1, ptr addrspace(1) @number }>\n";
    let body =
        "%p = load ptr addrspace(1), ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @holder, i64 1), align 1
        %x = load i32, ptr addrspace(1) %p
        %lane = getelementptr <8 x i24>, ptr addrspace(1) %out, i64 0, i64 4
        store i32 %x, ptr addrspace(1) %lane";
    gives(&(globals.to_owned() + &kernel(body)), &[0; 5], &[0, 0, 0, 9, 0]);
}

#[test]
fn switches_have_any_width_and_any_number_of_cases() {
    let switch = |ty: &str, cases: String| {
        kernel(&format!(
            "entry: %in = load i32, ptr addrspace(1) %out
            %x = sext i32 %in to {ty}
            switch {ty} %x, label %other [ {cases} ]
            join: %r = phi i32 [1, %entry], [1, %entry], [2, %other]
            store i32 %r, ptr addrspace(1) %out
            ret void
            other: br label %join
            unreached:"
        ))
    };
    let many = switch("i64", (0..40_000).map(|case| format!("i64 {}, label %join\n", 2 * case)).collect());
    assert_eq!(objections(many.as_bytes()), "");
    let program = build(&many).unwrap();
    for (input, expected) in [(79_998, 1), (79_997, 2), (0, 1)] {
        assert_eq!(run(&program, "k", &Device::interpreter(), 1, &[input]).unwrap(), [expected]);
    }
    let wide = switch("i128", "i128 18446744073709551615, label %join i128 -2, label %join".to_owned());
    gives(&wide, &[-1], &[2]);
    gives(&wide, &[-2], &[1]);
}

#[test]
fn a_table_has_a_million_entries() {
    const ENTRIES: i32 = 1_000_000;
    let entry = |index: i32| index.wrapping_mul(-1_640_531_535);
    let entries: Vec<String> = (0..ENTRIES).map(|index| format!("i32 {}", entry(index))).collect();
    let table = format!("@table = addrspace(2) constant [{ENTRIES} x i32] [{}]\n", entries.join(", "));
    let body = "%index = load i32, ptr addrspace(1) %out
        %p = getelementptr i32, ptr addrspace(2) @table, i32 %index
        %x = load i32, ptr addrspace(2) %p
        store i32 %x, ptr addrspace(1) %out";
    gives(&(table + &kernel(body)), &[ENTRIES - 1], &[entry(ENTRIES - 1)]);
}
