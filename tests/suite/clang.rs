//! Running clang, and what its output may be: odd names and options, LLVM as input, and a chosen translator.

use crate::support::{Folder, clang_for_llvm_spirv, clangs, llvm_spirv};

const RUN: &str = "--device interp --global 1 --arg 3 --print x";
const TRIPLE: &str = "int f(int); kernel void k(global int *x) { *x = f(*x); } int f(int x) { return 3 * x; }";

#[track_caller]
fn gives(folder: &Folder, arguments: &str, expected: &str) {
    assert_eq!(folder.vulclan(&format!("run {RUN} {arguments}")).succeeds().trim_end(), expected, "{arguments}");
}

#[test]
fn a_value_that_starts_with_an_at_sign_is_no_file_of_options() {
    let folder = Folder::new()
        .with("@inc/value.h", "#define VALUE 1")
        .with("other/value.h", "#define VALUE 2")
        .with("inc", "other")
        .with("k.cl", "#include \"value.h\"\nkernel void k(global int *x) { *x = VALUE; }");
    gives(&folder, "k.cl -I @inc", "1");
    folder.vulclan("compile k.cl -o k.spv -I other -D @inc").fails_with(2, "macro name must be an identifier");
    let folder = folder.env("C_INCLUDE_PATH", "other");
    gives(&folder, "k.cl", "2");
    gives(&folder.env("CPATH", "@inc"), "k.cl", "1");
}

#[test]
fn strings_and_names_may_hold_anything() {
    let ring = "struct N { struct N *next; }; extern struct N b; struct N ä = {&b}, b = {&ä};
                kernel void kü(global int *x) { *x = ä.next->next == &ä; }";
    let string = r#"constant char s[] = "@_Z13convert_floati(\"\n, !dbg !1"; kernel void k(global int *x) { *x = convert_float(s[*x]); }"#;
    for clang in clangs() {
        let folder = Folder::new().env("VULCLAN_CLANG", clang).with("a\rb\n\\.cl", ring).with("a\rb.cl", string);
        gives(&folder, "'a\rb\n\\.cl' -cl-std=CL2.0", "1");
        gives(&folder, "'a\rb.cl'", &b'1'.to_string());
    }
}

#[test]
fn every_kind_of_inline_function_has_a_body_and_old_c_is_allowed() {
    let source = "inline int a(int x) { return x + 1; }
                  extern inline int b(int x) { return x + 10; }
                  static inline c(int x) { return x + 100 + __builtin_constant_p(x); }
                  kernel void k(global int *x) { const n = 1000; *x = a(b(c(*x))) + __builtin_expect(n, 1) * 1.0L; }";
    for clang in clangs() {
        gives(&Folder::new().env("VULCLAN_CLANG", clang).with("k.cl", source), "k.cl", "1114");
    }
}

#[test]
fn a_clang_that_is_too_old_or_none_is_named() {
    let folder = Folder::new().with("k.cl", TRIPLE).env("VULCLAN_CLANG", "true");
    folder.vulclan("compile k.cl -o k.spv").fails_with(2, "is not a clang");
    std::os::unix::fs::symlink("/bin/true", folder.path("clang-13")).unwrap();
    folder.env("VULCLAN_CLANG", "./clang-13").vulclan("compile k.cl -o k.spv").fails_with(2, "has version 13");
}

#[test]
fn llvm_assembly_and_bitcode_are_input() {
    let folder = Folder::new().with("k.cl", TRIPLE).with("text.bc", TRIPLE).with("short.bc", b"BC\xc0\xde");
    for (clang, target) in clangs().into_iter().zip(["spirv64-unknown-unknown", "spir64"]) {
        folder.tool(clang, &format!("--target={target} -O2 -cl-kernel-arg-info -emit-llvm -c k.cl -o k.bc")).succeeds();
        gives(&folder, "k.bc", "9");
    }
    folder.tool(clangs()[0], "--target=x86_64-linux -emit-llvm -c k.cl -o host.bc").succeeds();
    folder.vulclan("compile host.bc -o k.spv").fails_with(2, "a target other than spir64");
    folder.vulclan("compile text.bc -o k.spv").fails_with(2, "text.bc: it is not LLVM bitcode");
    folder.vulclan("compile short.bc -o k.spv").fails_with(2, "short.bc: ");

    folder.tool(clangs()[0], "--target=spir64 -O2 -cl-kernel-arg-info -emit-llvm -S k.cl -o k.ll").succeeds();
    let folder = folder.with("bad.ll", "define void @k( {").env("VULCLAN_CLANG", "/none");
    gives(&folder, "k.ll", "9");
    folder.vulclan("compile bad.ll -o k.spv").fails_with(2, "bad.ll: malformed LLVM assembly");
}

#[test]
fn a_chosen_translator_is_used_unless_it_would_go_wrong() {
    let overload = "__attribute__((overloadable)) int clz(int a, int b) { return a + b; }
                    kernel void k(global int *x) { *x = clz(*x, 1) + clz(*x); }";
    let ring = "struct N { struct N *next; }; struct N a = {&a}; kernel void k(global int *x) { *x = a.next == &a; }";
    let atomic = "kernel void k(global int *x) { atomic_fetch_add((global atomic_int *)x, 2); }";
    let folder = Folder::new().with("k.cl", TRIPLE).with("overload.cl", overload);
    let folder = folder.with("ring.cl", ring).with("atomic.cl", atomic);
    let folder = folder.env("VULCLAN_CLANG", clang_for_llvm_spirv()).env("VULCLAN_LLVM_SPIRV", llvm_spirv());
    for (file, expected, note) in [
        ("k.cl", "9", ""),
        ("k.cl --check", "9", ""),
        ("overload.cl", "34", "overloads"),
        ("atomic.cl -cl-std=CL2.0", "5", "C11 atomics"),
        ("ring.cl -cl-std=CL2.0", "1", "it failed"),
    ] {
        let finished = folder.vulclan(&format!("run {RUN} {file}"));
        assert_eq!(finished.stderr.contains("was not used"), !note.is_empty(), "{finished:?}");
        assert!(finished.stderr.contains(note), "{finished:?}");
        assert_eq!(finished.succeeds().lines().next(), Some(expected));
    }
    folder.env("VULCLAN_LLVM_SPIRV", "/none").vulclan("compile k.cl -o k.spv").fails_with(2, "cannot run /none");
}

#[test]
fn sub_groups_rotate_with_the_oldest_clang_too() {
    let source = "kernel void k(global int *out) {
        uint own = get_sub_group_local_id();
        uint size = get_max_sub_group_size();
        out[get_global_id(0)] = (sub_group_rotate(own, -1) == (own + size - 1) % size)
            + 2 * (sub_group_clustered_rotate(own * 1.0f, 1, 2) == (own ^ 1));
    }";
    for clang in clangs() {
        let folder = Folder::new().env("VULCLAN_CLANG", clang).with("k.cl", source);
        let printed =
            folder.vulclan("run k.cl -cl-std=CL3.0 --global 128 --local 128 --arg zeros:128 --print out").succeeds();
        assert_eq!(printed.split_whitespace().collect::<Vec<_>>(), ["3"; 128], "{clang}");
    }
}
