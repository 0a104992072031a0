//! The case files, on the device and on the interpreter, and the rules of `vulclan test`.

use crate::support::{Folder, cases_folder, clangs, quoted, target_tuned_for_a_gpu, weak_target};

#[track_caller]
fn all_pass(folder: Folder, flags: &str) {
    let cases = std::fs::read_dir(cases_folder()).unwrap().count();
    let output = folder.vulclan(&format!("test {} {flags}", quoted(&cases_folder()))).succeeds();
    assert!(output.ends_with(&format!("\n{cases} passed, 0 failed, 0 skipped\n")), "{output}");
}

#[test]
fn pass_on_the_device_with_both_producers() {
    clangs().into_iter().for_each(|clang| all_pass(Folder::new().env("VULCLAN_CLANG", clang), ""));
}

#[test]
fn pass_on_the_interpreter_with_both_producers() {
    clangs().into_iter().for_each(|clang| all_pass(Folder::new().env("VULCLAN_CLANG", clang), "--device interp"));
}

#[test]
fn pass_with_staging_on_a_weak_target() {
    all_pass(
        Folder::new().with("weak.json", weak_target().to_json()).env("VULCLAN_STAGING", "1"),
        "--target weak.json",
    );
}

#[test]
fn local_memory_has_its_types_with_only_one_narrow_width() {
    let case = quoted(&cases_folder().join("local-memory-types.cl"));
    for lacking in ["int8", "int16"] {
        Folder::new().vulclan(&format!("test {case} --check --without {lacking}")).succeeds();
    }
}

#[test]
fn pass_when_tuned_for_a_gpu() {
    all_pass(Folder::new().with("gpu.json", target_tuned_for_a_gpu().to_json()), "--target gpu.json");
}

/// A case whose kernel stores 1.0 and a NaN.
fn case(config: &str, test: &str) -> String {
    format!(
        "/*!\n[config]\nkernel_name: k\n{config}\n[test]\n{test}\n!*/\nkernel void k(global float *o) {{ o[0] = 1; o[1] = NAN; }}"
    )
}

#[track_caller]
fn gives(config: &str, test: &str, verdict: &str, reason: &str) {
    let finished = Folder::new().with("c.cl", case(config, test)).vulclan("test c.cl --device interp");
    assert!(finished.stdout.starts_with(verdict) && finished.stdout.contains(reason), "{finished:#?}");
    let counts = ["pass", "FAIL", "skip"].map(|word| u8::from(word == verdict));
    assert!(
        finished.stdout.ends_with(&format!("\n{} passed, {} failed, {} skipped\n", counts[0], counts[1], counts[2]))
    );
    assert_eq!(finished.code, Some(counts[1].into()));
}

#[test]
fn tolerances_and_nans_are_really_checked() {
    gives("", "arg_out: 0 buffer float[2] 1.05 nan tolerance 0.1", "pass", "");
    gives("", "arg_out: 0 buffer float[2] 1.2 nan tolerance 0.1", "FAIL", "o[0] is 1.0, not 1.2");
    gives("", "arg_out: 0 buffer float[2] 0x1.000004p0 nan tolerance 2 ulp", "pass", "");
    gives("", "arg_out: 0 buffer float[2] 0x1.000006p0 nan tolerance 2 ulp", "FAIL", "3 ULP apart");
    gives("", "arg_out: 0 buffer float[2] nan nan tolerance 1e30", "FAIL", "o[0] is 1.0, not NaN");
    gives("", "arg_out: 0 buffer float[2] 1 1 tolerance 1e30", "FAIL", "o[1] is NaN, not 1.0");
}

#[test]
fn only_stated_requirements_and_large_groups_skip() {
    let right = "arg_out: 0 buffer float[2] 1 nan";
    gives("require_device_extensions: cl_made_up", right, "skip", "cl_made_up");
    gives("device_regex: gfx[0-9]+", right, "skip", "gfx");
    gives("clc_version_min: 40", right, "skip", "version of OpenCL C");
    gives("global_size: 4096 0 0\nlocal_size: 4096 0 0", right, "skip", "past the device's limit");
    gives("global_size: 3 0 0\nlocal_size: 2 0 0", right, "FAIL", "not a multiple");
    gives("build_options: -Dfloat=image2d_t", right, "FAIL", "error");
}

#[test]
fn expected_failures_must_happen() {
    gives("expect_test_fail: true", "arg_out: 0 buffer float[2] 2 nan", "pass", "");
    gives("expect_test_fail: true", "arg_out: 0 buffer float[2] 1 nan", "FAIL", "expects to fail");
    gives("expect_build_fail: true\nbuild_options: -Dfloat=oops", "", "pass", "");
    gives("expect_build_fail: true", "", "FAIL", "it builds");
}

#[test]
fn a_malformed_case_fails_with_its_line() {
    gives("", "arg_out: 0 buffer float[2] 1", "FAIL", "line 6: 2 of float take 2 value(s), not 1");
    gives("", "arg_ot: 0 buffer float[2] 1 nan", "FAIL", "`arg_ot` is not a key");
    gives("", "", "FAIL", "argument 0 (`o`): the test gives it no value");
}

#[test]
fn folders_are_searched_and_other_sources_passed_over() {
    let folder = Folder::new()
        .with("cases/deep/a.program_test", "[config]\nprogram_source_file: ../k.cl\nbuild_options: -D N=3\n[test]\nkernel_name: k\narg_out: 0 buffer int3[2] repeat 3 4 5")
        .with("cases/k.cl", "kernel void k(global int3 *o) { o[0] = o[1] = (int3)(N, 4, 5); }");
    assert_eq!(
        folder.vulclan("test cases").succeeds(),
        "pass cases/deep/a.program_test\n1 passed, 0 failed, 0 skipped\n"
    );
}
