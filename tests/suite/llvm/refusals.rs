//! What cannot be translated stops only the kernels that reach it, and damage gets one message with its line.

use vulclan::{BuildOptions, Device, ErrorKind};

use super::{build, run};

#[test]
fn a_refusal_names_the_source_line_and_spares_other_kernels() {
    let source = "int odd(int x) {\n    __asm__(\"nop\");\n    return x;\n}
        kernel void bad(global int *out) { *out = odd(1); }
        kernel void good(global int *out) { *out = 7; }";
    let device = Device::interpreter();
    let program = device.build(source, &BuildOptions::new()).unwrap();
    assert_eq!(run(&program, "good", &device, 1, &[0]).unwrap(), [7]);
    let message = program.kernel("bad", &device).map(drop).unwrap_err().to_string();
    assert!(message.contains("line 2") && message.contains("`nop` as inline assembly is not supported"), "{message}");
}

#[test]
fn each_kind_of_refusal_is_named() {
    let rows = [
        ("", "%x = fadd fp128 0xL00000000000000003FFE000000000000, poison", "the type `fp128`"),
        ("", "%n = load i32, ptr addrspace(1) %out\n%p = alloca i8, i32 %n", "private memory at run time"),
        ("", "%x = va_arg ptr null, i32", "the instruction `va_arg`"),
        ("", "%x = call i64 @llvm.readcyclecounter()", "the intrinsic `llvm.readcyclecounter`"),
        ("", "%x = add i2000 1, 1", "2000-bit integer"),
        ("", "%x = freeze <300 x i8> poison", "more than 256 lanes"),
        ("", "%x = freeze [100000 x i8] poison", "more than 16384 members"),
        ("", "call void @good(i32 1)", "other types than it has"),
        ("@v = global i32 0", "store i32 1, ptr @v", "not in global, constant or local memory"),
        (
            "@l = addrspace(3) global i8 undef\n@v = addrspace(1) global ptr addrspace(3) @l\n@w = addrspace(1) global ptr addrspace(1) @v",
            "store i8 1, ptr addrspace(1) @w",
            "a pointer to private or local memory",
        ),
        ("%t = type { %t }", "%p = alloca %t", "nest more than 128 deep"),
    ];
    let device = Device::interpreter();
    for (globals, body, reason) in rows {
        let kernel =
            |name, body| format!("define spir_kernel void @{name}(ptr addrspace(1) %out) {{\n{body}\nret void\n}}");
        let good = kernel("good", "store i32 7, ptr addrspace(1) %out");
        let program = build(&format!("{globals}\n{}\n{good}", kernel("bad", body))).unwrap();
        assert_eq!(run(&program, "good", &device, 1, &[0]).unwrap(), [7]);
        let message = program.kernel("bad", &device).map(drop).unwrap_err().to_string();
        assert!(message.contains(reason) && message.contains("in `bad`, line "), "{message}");
    }
}

/// Each function has a copy of such a table, which ends with it.
#[test]
fn the_address_of_a_private_table_may_not_outlive_its_function() {
    let module = |end: &str| {
        let text = format!(
            "@table = private unnamed_addr constant [2 x i32] [i32 5, i32 6]
            define void @f(ptr %to, i32 %index) {{
                %p = getelementptr i32, ptr @table, i32 %index
                {end}
                ret void
            }}
            define spir_kernel void @k(ptr addrspace(1) %out) {{
                %room = alloca i64
                %index = load i32, ptr addrspace(1) %out
                call void @f(ptr %room, i32 %index)
                %x = load i32, ptr %room
                store i32 %x, ptr addrspace(1) %out
                ret void
            }}"
        );
        run(&build(&text).unwrap(), "k", &Device::interpreter(), 1, &[1])
    };
    assert_eq!(module("%x = load i32, ptr %p\nstore i32 %x, ptr %to").unwrap(), [6]);
    let message = module("store ptr %p, ptr %to").unwrap_err().to_string();
    assert!(message.contains("line 4") && message.contains("passing on the address of a constant"), "{message}");
}

#[test]
fn a_library_with_a_destructor_is_refused() {
    let source = "global int start; __attribute__((destructor)) void clear(void) { start = 0; }";
    let error = Device::interpreter().build(source, &BuildOptions::new().option("-cl-std=CL2.0")).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("when its program ends"), "{error}");
    build("@llvm.global_ctors = appending global [0 x { i32, ptr, ptr }] zeroinitializer").unwrap();
}

#[test]
fn damage_is_reported_with_its_line() {
    let rows = [
        ("define void @f() {\n%x = add i32 1, 2\n", "line 2: expected an instruction, but the text ends"),
        ("define i32 @f() {\n\nret i32 %x\n}", "`%x` is used but not defined"),
        (
            "define void @f(i8 %x) {\n%y = add i32 %x, 1\nret void }",
            "line 2: a value has the wrong type: i8 in place of i32",
        ),
        ("define void @f() {\n%x = add i32 %y, 1\n%y = add i32 1, 1\nret void }", "line 2: a value is used before"),
        ("\n@v = global [2 x i8] [i8 1]", "line 2: a constant has 1 parts, and its type has 2"),
        ("@v = global float 0x3FF0000000000001", "line 1: expected a value (float)"),
        ("@v = global i8 0\n@v = global i8 0", "line 2: `@v` is defined twice"),
        ("!0 = !{!1}", "line 1: `!1` is used but not defined"),
        ("\n\n\u{1}\u{2}", "line 3: expected a definition or a declaration"),
        ("target triple = \"x86_64-pc-linux-gnu\"", "LLVM assembly for `x86_64`"),
        ("target datalayout = \"e-p:32:32\"", "32-bit LLVM assembly"),
    ];
    for (assembly, reason) in rows {
        let message = build(assembly).map(drop).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn deep_nesting_meets_a_limit_on_a_small_stack() {
    const DEPTH: usize = 100_000;
    let texts = [
        format!("@v = global {}", "[1 x ".repeat(DEPTH)),
        format!("@v = global {}", "void (".repeat(DEPTH)),
        format!("@v = global i64 {}", "add (i64 ".repeat(DEPTH)),
        format!("!0 = {}", "!{".repeat(DEPTH)),
        format!("!0 = {}", "!DIFile(next: ".repeat(DEPTH)),
    ];
    let refuse_all = || texts.iter().for_each(|text| assert_eq!(build(text).unwrap_err().kind(), ErrorKind::Limit));
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, refuse_all).map(drop).unwrap()
    });
}

#[test]
fn private_memory_may_be_allocated_in_a_branch_but_not_in_a_loop() {
    let module = |next: &str| {
        let text = format!(
            "define spir_kernel void @k(ptr addrspace(1) %out) {{
                %index = load i32, ptr addrspace(1) %out
                br label %later
            later:
                %room = alloca i32, i64 4
                %p = getelementptr i32, ptr %room, i32 %index
                store i32 7, ptr %p
                %x = load i32, ptr %p
                store i32 %x, ptr addrspace(1) %out
                br label %check
            check:
                %again = icmp eq i32 %x, 0
                br i1 %again, label %{next}, label %end
            end:
                ret void
            }}"
        );
        run(&build(&text).unwrap(), "k", &Device::interpreter(), 1, &[1])
    };
    assert_eq!(module("check").unwrap(), [7]);
    assert!(module("later").unwrap_err().to_string().contains("private memory in a loop"));
}
