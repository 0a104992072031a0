//! What `run --check` shows and writes of the faults that it finds.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::support::{Folder, cases_folder};

const HEADER: &str = "void put(global int *to, int i) {\n\t/* \u{e9} */ to[i] = 1;\n}\n";
const KERNEL: &str = "#include \"put.h\"
void shift(global int *to, int i) { put(to, i + 2); }
kernel void k(global int *data) {
    int i = get_global_id(0), unset;
    shift(data, i);
    if (unset) data[0] = 3;
}";
const RUN: &str = "run k.cl --global 4 --arg zeros:4 --check";

fn folder() -> Folder {
    Folder::new().with("put.h", HEADER).with("k.cl", KERNEL)
}

fn read_json(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&folder.read(name)).unwrap()
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(cases_folder().with_file_name("formats").join(name)).unwrap()
}

#[test]
fn each_fault_is_drawn_once_with_its_file_its_column_and_its_calls() {
    let drawn = "\
error: kernel `k`: work-item (2, 0, 0) at line 2 of ./put.h (called at line 2) writes 4 bytes out of bounds, at offset 16 of buffer `data` (argument 0), which has 16 bytes
  ┌─ ./put.h:2:16
  │
2 │     /* é */ to[i] = 1;
  │                   ^ work-item (2, 0, 0)
  │
  ┌─ k.cl:2:37
  │
2 │ void shift(global int *to, int i) { put(to, i + 2); }
  │                                     --- work-item (2, 0, 0) came by this call
  ·
5 │     shift(data, i);
  │     ----- work-item (2, 0, 0) came by this call
  │
  = out-of-bounds, 2 times

error: kernel `k`: work-item (0, 0, 0) at line 6 branches on an uninitialised value, from private variable `unset`
  ┌─ k.cl:6:9
  │
6 │     if (unset) data[0] = 3;
  │         ^^^^^ work-item (0, 0, 0)
  │
  = uninitialised, 4 times

";
    for ending in ["\n", "\r\n"] {
        let folder = folder().with("put.h", HEADER.replace('\n', ending)).with("k.cl", KERNEL.replace('\n', ending));
        let finished = folder.vulclan(RUN);
        assert_eq!((finished.code, &*finished.stderr), (Some(1), drawn), "{}", finished.stderr);
    }
}

#[test]
fn the_reports_have_each_fault_with_its_places() {
    let folder = folder();
    folder.vulclan(&format!("{RUN} --json k.json --junit k.xml --sarif k.sarif")).fails_with(1, "out of bounds");
    assert_eq!(read_json(&folder, "k.json"), serde_json::from_slice::<Value>(&sample("check-1.json")).unwrap());

    let result = &read_json(&folder, "k.sarif")["runs"][0]["results"][0];
    let place = json!({"artifactLocation": {"uri": "put.h"}, "region": {"startLine": 2, "startColumn": 16}});
    assert_eq!((&result["ruleId"], &result["locations"][0]["physicalLocation"]), (&json!("out-of-bounds"), &place));
    assert_eq!(result["relatedLocations"][1]["physicalLocation"]["region"]["startLine"], 5);

    let junit = String::from_utf8(folder.read("k.xml")).unwrap();
    assert!(junit.contains("tests=\"1\" failures=\"1\"") && junit.contains("at k.cl:6:9</failure>"), "{junit}");
    folder.vulclan(&format!("{RUN} --json k.cl")).fails_with(2, "would replace the input");
}

#[test]
fn suppressions_silence_the_faults_that_they_name_and_no_others() {
    let with = |rules: &[u8]| folder().with("known", rules).vulclan(&format!("{RUN} --suppressions known"));
    assert!(with(&sample("suppressions-1.txt")).succeeds().contains("; 6 faults suppressed"));
    let remaining = |rule: &str| {
        with(format!("\u{feff}vulclan-suppressions 1\r\n{rule}").as_bytes()).stderr.matches("error: ").count()
    };
    assert_eq!(
        ["* * k.cl:5:5", "* * k.cl:5", "un* k", "* * put.h:3", "* other", "race *"].map(remaining),
        [1, 1, 1, 2, 2, 2]
    );
    with(b"race k").fails_with(2, "starts with `vulclan-suppressions 1`");
    with(b"vulclan-suppressions 2").fails_with(2, "this vulclan reads version 1");
    with(b"vulclan-suppressions 1\n\nraces k").fails_with(2, "line 3: `races` is no kind of fault");
}

#[test]
fn a_saved_fault_fails_a_plain_test_until_its_source_is_mended() {
    let folder = folder().with("cases/other", "");
    folder.vulclan(&format!("{RUN} --save-case 'cases/#1.program_test'")).fails_with(1, "out of bounds");
    let finished = folder.vulclan("test cases");
    assert!(finished.code == Some(1) && finished.stdout.contains("from private variable `unset`"), "{finished:#?}");
    folder.with("k.cl", KERNEL.replace("i + 2", "i").replace("unset;", "unset = 0;")).vulclan("test cases").succeeds();
}

#[test]
fn a_saved_result_fails_when_the_kernel_changes_and_a_linked_program_is_saved_whole() {
    let source = "int factor(void);\nkernel void k(global int *x) { x[get_global_id(0)] *= FACTOR; }";
    let folder = Folder::new().with("k.cl", source).with("factor.cl", "int factor(void) { return 5; }");
    let run = "run k.cl --global 4 --arg range:4 --save-case";
    folder.vulclan(&format!("{run} plain.program_test -D FACTOR=3")).succeeds();
    folder.vulclan(&format!("{run} 'linked #.program_test' -D 'FACTOR=factor()' --link factor.cl")).succeeds();
    folder.vulclan(&format!("{run} k.txt")).fails_with(2, "ends in .program_test");
    let output = folder.with("k.cl", source.replace("*=", "+=")).vulclan("test .").stdout;
    assert!(output.contains("pass ./linked #.program_test") && output.contains("x[0] is 3, not 0"), "{output}");
}

#[test]
fn a_case_may_have_shared_buffers_stored_pointers_variables_and_restrictions() {
    let case = String::from_utf8(sample("surroundings-1.cl")).unwrap();
    let test = |text: &str, command: &str| Folder::new().with("k.cl", text).vulclan(&format!("{command} k.cl"));
    test(&case, "test").succeeds();
    assert!(test(&case, "blame").succeeds().contains("the device agrees"));
    let changes = [
        ("restrict: @1 read_only", "restrict: @1 write_only", "which was created with CL_MEM_WRITE_ONLY"),
        ("unwritten 8 8", "unwritten 0 8", "that nothing has written"),
        ("within 0 8", "within @2 8", "there is no buffer `@2`"),
        ("within 0 8", "within 0 -4", "out of bounds"),
        ("@variables buffer int[1]", "@variables buffer int[2] repeat", "@variables has 8 bytes"),
    ];
    for (old, new, message) in changes {
        let finished = test(&case.replace(old, new), "test");
        assert!(finished.code == Some(1) && finished.stdout.contains(message), "{new}: {finished:#?}");
    }
}

#[test]
fn a_check_gives_up_past_its_limit_on_memory() {
    let folder =
        Folder::new().with("k.cl", "kernel void k(global int *x) { *x = 1; }").env("VULCLAN_CHECK_MEMORY", "8");
    folder.vulclan("run k.cl --global 1 --arg zeros:262144 --check").succeeds();
    folder
        .vulclan("run k.cl --global 1 --arg zeros:262145 --check")
        .fails_with(2, "may take 9 MiB of memory, and VULCLAN_CHECK_MEMORY allows 8");
}

#[test]
fn odd_names_are_shown_as_text_and_stay_apart_in_a_baseline() {
    let case = |value: u32| {
        format!(
            "/*!\n[config]\n[test]\nkernel_name: k\narg_out: 0 buffer int[1] {value}\n!*/\nkernel void k(global int *x) {{ *x = 1; }}"
        )
    };
    let folder = Folder::new().with("cases/\x1b[2J\n.cl", case(1));
    for (name, value) in [(b"\xe8.cl", 1), (b"\xe9.cl", 2)] {
        std::fs::write(folder.path("cases").join(OsStr::from_bytes(name)), case(value)).unwrap();
    }
    let output = folder.vulclan("test cases --json before.json").stdout;
    assert!(output.starts_with("pass cases/\\u{1b}[2J\\n.cl\npass cases/\\xe8.cl\nFAIL cases/\\xe9.cl"), "{output}");
    assert!(folder.vulclan("test cases --baseline before.json").succeeds().contains("0 change(s)"));
}
