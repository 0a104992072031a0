//! Files, lines, columns, inlined calls and variables' names, from the source to the IR and to a fault's message.

use vulclan_ir::{Function, Module, Op, SourcePlace, Space, text};
use vulclan_runtime::{BuildOptions, Program, Stage, Target, ir_text};

use crate::support::{Folder, clangs, quoted};

const HEADER: &str = "// Stores.\nstatic void put(global int *x, int i) {\n    x[i] = 1;\n}\n";
const MAIN: &str = "#include \"put.h\"\nkernel void k(global int *x) {\n    put(x, x[0]);\n    x[x[1]] = 2;\n}\n";
const RUN: &str = "--device interp --global 1";

fn folder() -> Folder {
    Folder::new().with("put.h", HEADER).with("k.cl", MAIN)
}

#[test]
fn a_fault_names_its_file_unless_that_is_the_main_source() {
    for clang in clangs() {
        let folder = folder().env("VULCLAN_CLANG", clang);
        folder.tool(clang, "--target=spir64 -O2 -g -emit-llvm -S k.cl -o k.ll").succeeds();
        let absolute = quoted(&folder.path("k.cl"));
        for file in ["k.cl", "./k.cl", &absolute, "k.ll"] {
            let in_header = folder.vulclan(&format!("run {file} {RUN} --arg 9,0"));
            assert!(in_header.stderr.contains("at line 3 of "), "{in_header:?}");
            in_header.fails_with(1, "put.h (called at line 3) writes");
            folder.vulclan(&format!("run {file} {RUN} --arg 0,9")).fails_with(1, "at line 4 writes");
        }
    }
}

#[test]
fn a_fault_in_a_library_names_that() {
    let folder = Folder::new()
        .with("put.cl", HEADER.replace("static ", ""))
        .with("k.cl", MAIN.replace("#include \"put.h\"", "void put(global int *, int);"));
    folder.vulclan(&format!("run k.cl --link put.cl {RUN} --arg 9,0")).fails_with(1, "at line 3 of put.cl writes");
}

/// The first store to global memory and the call that it was inlined at, each as `FILE:LINE:COLUMN`.
fn first_store(module: &Module) -> Vec<String> {
    let store_in = |func: &Function| {
        let is_global = |value| func.ty(value).space() == Some(Space::Global);
        func.instructions().find(|inst| inst.op == Op::Store && is_global(inst.args[0])).map(|store| store.location)
    };
    let (func, location) = module.functions.values().find_map(|func| Some((func, store_in(func)?))).unwrap();
    let show = |place: &SourcePlace| {
        let file = place.file.as_deref().and_then(|file| file.rsplit('/').next()).unwrap_or_default();
        format!("{file}:{}:{}", place.line, place.column)
    };
    func.locations.chain(location).take(2).map(|(_, place)| show(place)).collect()
}

#[test]
fn a_program_binary_keeps_its_locations_and_inlining_chains_them() {
    let folder = folder();
    let options = BuildOptions::new().include(folder.path(""));
    let binary = Program::from_source(MAIN, &options, &Target::default()).unwrap().to_binary(Stage::Executable);
    let mut module = Program::from_binary(&binary, &BuildOptions::new()).unwrap().0.module("k").unwrap();
    let kernel = module.kernel.as_ref().unwrap().function;
    module.kernel.as_mut().unwrap().function = vulclan_lower::inline::inline_calls(&mut module, kernel).unwrap();
    assert_eq!(first_store(&module), ["put.h:3:10", ":3:5"]);

    let printed = text::print(&module);
    let parsed = text::parse(&printed).unwrap();
    assert_eq!(text::print(&parsed), printed);
    assert_eq!(first_store(&parsed), ["put.h:3:10", ":3:5"]);
    assert!(ir_text(&module).starts_with("vulclan-ir 2\n"));
}

#[test]
fn calls_that_clang_inlined_reach_the_ir() {
    let folder = folder();
    for clang in clangs() {
        folder.tool(clang, "--target=spir64 -O2 -g -emit-llvm -S k.cl -o k.ll").succeeds();
        let program = Program::from_file(folder.path("k.ll"), &BuildOptions::new(), &Target::default()).unwrap();
        // SPIR-V has no column for a call.
        assert_eq!(first_store(&program.module("k").unwrap()), ["put.h:3:10", ":3:0"]);

        let binary = program.to_binary(Stage::Executable);
        let start = binary.windows(4).position(|word| word == 0x0723_0203u32.to_le_bytes()).unwrap();
        std::fs::write(folder.path("k.spv"), &binary[start..]).unwrap();
        folder.tool("spirv-val", "k.spv").succeeds();
    }
}

#[test]
fn a_variable_has_the_name_that_its_source_gave_it() {
    let source =
        "kernel void k(global int *x) { { int t[2] = {1, 2}; x[1] = t[1]; } { int t[2] = {3, 4}; t[x[0]] = 5; } }";
    for clang in clangs() {
        let folder = Folder::new().with("k.cl", source).env("VULCLAN_CLANG", clang);
        folder.tool(clang, "--target=spir64 -O0 -g -fdiscard-value-names -emit-llvm -S k.cl -o k.ll").succeeds();
        for file in ["k.cl -g", "k.ll"] {
            folder.vulclan(&format!("run {file} {RUN} --arg 9,0")).fails_with(1, "variable `t`");
        }
    }
}

#[test]
fn ir_files_of_each_version_give_their_lines() {
    let folder = Folder::new().with("2.ir", include_str!("../formats/located-2.ir")).with(
        "1.ir",
        "vulclan-ir 1\nfunc @k {\nb0(%0: ptr.global):\n  store %0, 1:i64 align=8 line=7\n  return\n}\nkernel @k",
    );
    folder.vulclan(&format!("run 1.ir {RUN} --arg int:0")).fails_with(1, "at line 7 writes");
    folder
        .vulclan(&format!("run 2.ir {RUN} --arg int:9,0"))
        .fails_with(1, "at line 3 of put.h (called at line 3) writes");
    folder.vulclan(&format!("run 2.ir {RUN} --arg int:0")).fails_with(1, "at line 4 writes");
}
