//! `conform` and `fuzz` pass with the workarounds on. Without them they find the driver's faults, which `blame` puts down to
//! the driver and `reduce` makes small.

use serde_json::Value;

use crate::support::{Folder, has_fault, is_measured_lavapipe};

/// With AVX-512, lavapipe rounds doubles by an instruction that is right.
fn folder_that_exposes_faults() -> Folder {
    Folder::new().env("GALLIUM_OVERRIDE_CPU_CAPS", "avx").env("VULCLAN_VALIDATE", "0")
}

fn results(folder: &Folder) -> Vec<Value> {
    serde_json::from_slice::<Value>(&folder.read("r.json")).unwrap()["results"].as_array().unwrap().clone()
}

#[test]
fn the_device_conforms_with_no_clang_at_hand() {
    let folder = Folder::new().env("VULCLAN_CLANG", "/no/such/clang");
    folder.vulclan("conform --skip random/ --json r.json").succeeds();
    let results = results(&folder);
    let others = results.iter().filter(|result| result["verdict"] != "pass");
    let others: Vec<_> = others.map(|result| result["name"].as_str().unwrap()).collect();
    let is_capped = has_fault("caps_loops").unwrap_or(!others.is_empty());
    assert_eq!(others, &["vulkan/control-flow/loop/100000-passes"][..usize::from(is_capped)]);

    let sine = &results.iter().find(|result| result["name"] == "opencl/maths/sin/f32").unwrap()["accuracy"];
    assert!(sine["bound"] == 4.0 && (0.5..=4.0).contains(&sine["worst"].as_f64().unwrap()), "{sine}");
}

#[test]
fn conform_finds_each_fault_exactly_on_the_driver_that_has_it() {
    for (test, is_faulty, verdict) in [
        ("control-flow/loop/exit-in-the-middle", has_fault("loses_values_after_loops"), "fail"),
        ("memory/guarded-load/null-test", has_fault("runs_inactive_uniform_loads"), "crash"),
        ("control-flow/if/40-deep", Some(false), "fail"),
        ("control-flow/if/120-deep", has_fault("nesting_depth"), "fail"),
        ("ops/fround_even/f64", has_fault("misrounds_doubles"), "fail"),
    ] {
        let folder = folder_that_exposes_faults();
        let finished = folder.vulclan(&format!("conform --no-quirks ^vulkan/{test}$ --json r.json"));
        let result = results(&folder).remove(0);
        let found = (finished.code, result["verdict"].as_str().unwrap(), result["culprit"].as_str());
        // A release that was not measured may show the same fault in the other way.
        let verdict = if is_faulty.is_none() && found.1 == "crash" { "crash" } else { verdict };
        assert_eq!(
            found,
            if is_faulty.unwrap_or(finished.code != Some(0)) {
                (Some(1), verdict, Some("driver"))
            } else {
                (Some(0), "pass", None)
            },
            "{test}"
        );
    }
}

#[test]
fn random_kernels_are_right_and_run_for_a_count_or_a_time() {
    let folder = Folder::new();
    assert_eq!(folder.vulclan("fuzz --seed 500 --count 200").succeeds(), "200 passed, 0 failed, 0 skipped\n");
    folder.vulclan("fuzz --seed 7 --time 0.5 --json r.json").succeeds();
    assert_eq!(results(&folder)[0]["name"], "fuzz/7");
}

#[test]
fn a_random_kernel_that_goes_wrong_is_blamed_on_the_driver_and_reduced() {
    let folder = folder_that_exposes_faults();
    let finished = folder.vulclan("fuzz --no-quirks --count 100 --save-cases . --json r.json");
    if !is_measured_lavapipe() && finished.code == Some(0) {
        // A correct driver leaves nothing to blame. `blame.rs` plants faults on any device.
        return assert_eq!(finished.stdout, "100 passed, 0 failed, 0 skipped\n");
    }
    assert_eq!(finished.code, Some(1), "{finished:#?}");
    let failures: Vec<Value> = results(&folder).into_iter().filter(|result| result["verdict"] != "pass").collect();
    assert!(failures.iter().all(|failure| failure["culprit"] == "driver"), "{failures:?}");

    let case_of = |failure: &Value| failure["name"].as_str().unwrap().replace('/', "-");
    let wrong = failures.iter().filter(|failure| failure["verdict"] == "fail").map(case_of);
    let case = wrong.min_by_key(|case| folder.read(&format!("{case}.ir")).len()).unwrap();
    assert!(folder.vulclan(&format!("blame --no-quirks {case}.program_test")).stdout.contains("culprit is the driver"));
    let said = folder.vulclan(&format!("reduce --no-quirks {case}.program_test -o 'small#.amber'")).succeeds();
    let size: u32 = said.split([' ', ',']).nth(4).unwrap().parse().unwrap();
    assert!(size <= 40 && !said.contains("warning"), "{said}");

    assert_eq!(folder.vulclan("test --no-quirks small#.program_test").code, Some(1));
    folder.vulclan("test --check --strict small#.program_test").succeeds();
    let script = String::from_utf8(folder.read("small#.amber")).unwrap();
    assert!(script.starts_with("#!amber\n") && script.contains("\nEXPECT memory IDX "), "{script}");
    folder.vulclan("reduce small#.program_test -o small#.program_test").fails_with(2, "would replace the input");
    folder.vulclan("reduce small#.program_test").fails_with(2, "nothing to reduce");
}
