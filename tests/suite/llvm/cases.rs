//! The case files as the assembly of the oldest clang and of the newest: its SPIR-V is valid, and optimised it passes.

use std::path::Path;

use super::objections;
use crate::support::{Folder, cases_folder, oldest_clang, quoted, reports};

/// What SPIR-V cannot say, by the case that has it and the validator's words.
const INEXPRESSIBLE: [(&str, &str); 1] = [("program-scope-initializers", "has not been defined")];

fn compile(folder: &Folder, clang: &str, path: &Path, flags: &str) -> String {
    let source = std::fs::read_to_string(path).unwrap();
    let version = if source.contains("clc_version_min: 30") { "3.0" } else { "1.2" };
    // An overload of the program's own hides the built-ins that clang declares on demand.
    let built_ins = if source.contains("overloadable") { "" } else { "-fdeclare-opencl-builtins" };
    let features = ["work_group_collective_functions", "atomic_scope_device", "atomic_scope_all_devices"];
    let features = features.map(|feature| format!("-D__opencl_c_{feature}=1")).join(" ");
    let fixed = "-cc1 -triple spir64 -emit-llvm -finclude-default-header -cl-kernel-arg-info -mlong-double-64 -o -";
    let arguments =
        format!("{fixed} -w -Wno-implicit-int -cl-std=CL{version} {built_ins} {features} {flags} {}", quoted(path));
    folder.tool(clang, &arguments).succeeds()
}

fn check(clang: &str, flags: &str, devices: &[&str]) {
    let mut folder = Folder::new();
    let mut files = Vec::new();
    let mut wrong = Vec::new();
    for entry in std::fs::read_dir(cases_folder()).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let assembly = compile(&folder, clang, &path, flags);
        let objections = objections(assembly.as_bytes());
        let is_inexpressible = INEXPRESSIBLE.iter().any(|&(case, words)| case == name && objections.contains(words));
        // The validator knows no integers of other widths than C's.
        if !objections.is_empty() && !is_inexpressible && !objections.contains("Invalid number of bits") {
            wrong.push(format!("{name}: {objections}"));
        }
        let source = std::fs::read_to_string(&path).unwrap();
        let case = source.split_once("[config]").unwrap().1.split_once("!*/").unwrap().0;
        let file = format!("{name}.program_test");
        folder = folder.with(&file, format!("[config]\nprogram_source_file: {name}.ll{case}"));
        folder = folder.with(&format!("{name}.ll"), assembly);
        files.push(file);
    }
    for device in devices {
        let reports = reports(&folder, &format!("{device} {}", files.join(" ")));
        assert_eq!(reports.len(), files.len());
        wrong.extend(reports.into_iter().filter(|report| !report.starts_with("pass")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn unoptimised_they_are_valid() {
    check("clang-22", "-O1 -disable-llvm-passes -debug-info-kind=limited", &[]);
}

#[test]
fn optimised_by_the_oldest_clang_they_pass() {
    check(oldest_clang(), "-O2 -debug-info-kind=limited", &["--device interp"]);
}

#[test]
fn optimised_by_the_newest_clang_they_pass() {
    check("clang-22", "-O2 -vectorize-loops -vectorize-slp", &["--device interp", ""]);
}

/// That is how clang 16 writes them.
#[test]
fn images_are_found_among_opaque_pointers() {
    let path = cases_folder().join("images-and-samplers.cl");
    // From clang 17 on, there are no other pointers, and no flag for them.
    let flag = if oldest_clang() == "clang-14" { "-mllvm -opaque-pointers" } else { "" };
    let assembly = compile(&Folder::new(), oldest_clang(), &path, &format!("-O0 -fgnu89-inline {flag}"));
    assert!(!assembly.contains("%opencl.image2d_ro_t addrspace(1)*"));
    let source = std::fs::read_to_string(&path).unwrap();
    let case = source.split_once("[config]").unwrap().1.split_once("!*/").unwrap().0;
    let folder = Folder::new()
        .with("m.ll", assembly)
        .with("m.program_test", format!("[config]\nprogram_source_file: m.ll{case}"));
    folder.vulclan("test m.program_test --device interp").succeeds();
}
