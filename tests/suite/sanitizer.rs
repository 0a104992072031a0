//! The sanitizer finds each kind of fault, says where it is, and leaves the kernel's mended version alone.

use vulclan::{Device, ErrorKind, WorkSize};

use crate::support::{Folder, cases_folder, checked_device, quoted, run_on};

fn run(device: &Device, body: &str) -> vulclan::Result<vulclan::Comparison> {
    let start = "kernel void k(global int *data) { int i = get_global_id(0), l = get_local_id(0); local int tile[4];";
    let (size, data) = (WorkSize::new(&[8]).local(&[4]), [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]);
    run_on(device, &format!("{start}\n{body} }}"), &size, &data).map(|(_, report)| report.comparison.unwrap())
}

#[track_caller]
fn finds(faulty: &str, message: &str, mended: &str) {
    let error = run(&checked_device(), faulty).unwrap_err();
    assert!(error.kind() == ErrorKind::KernelFault && error.to_string().contains(message), "{error}");
    assert!(run(&checked_device(), mended).unwrap().is_conclusive(), "{mended}");
}

#[test]
fn misaligned_accesses() {
    finds(
        "if (i == 1) data[9] = *(global int *)((global char *)data + data[7]);",
        "reads at offset 2 of buffer `data` (argument 0), which is misaligned: it needs 4 bytes",
        "if (i == 1) data[9] = as_int(vload4(0, (global char *)data + data[7]));",
    );
    finds(
        "if (i == 0) *(global int4 *)(data + 1) = 1;",
        "writes at offset 4 of buffer `data` (argument 0), which is misaligned: it needs 16 bytes",
        "if (i == 0) vstore4((int4)1, 0, data + 1);",
    );
}

#[test]
fn uninitialised_values() {
    finds(
        "int x; if (i != 5) x = 1; data[i] = x + 1;",
        "stores an uninitialised value, from private variable",
        "int x; if (i != 5) x = 1; data[i] = i != 5 ? x + 1 : 0;",
    );
    finds(
        "int a[4]; a[0] = 1; if (a[l]) data[i] = 0;",
        "branches on an uninitialised value, from private variable `a",
        "int a[4], b[4]; a[0] = 1; b[l] = a[l]; if (a[0]) data[i] = 0;",
    );
    finds(
        "if (l) tile[l] = l; barrier(CLK_LOCAL_MEM_FENCE); data[tile[l] & 3] = 0;",
        "computes an address from an uninitialised value, from local variable `k.tile`",
        "tile[l] = l; barrier(CLK_LOCAL_MEM_FENCE); data[i - l + (tile[l] & 3)] = 0;",
    );
    finds(
        "struct { char c; int n; } s, t; s.c = 1; t = s; data[i] = t.n;",
        "stores an uninitialised value",
        "struct { char c; int n; } s, t; s.c = 1; t = s; data[i] = t.c;",
    );
}

#[test]
fn races_in_local_memory() {
    let exchange = |first: &str, second: &str| {
        format!("tile[l] = i; {first} int x = tile[3 - l]; {second} tile[l] = -x; data[i] = x;")
    };
    let (local, global) = ("barrier(CLK_LOCAL_MEM_FENCE);", "barrier(CLK_GLOBAL_MEM_FENCE);");
    let mended = exchange(local, local);
    finds(&exchange(global, local), "has a data race: it reads offset 12 of local variable `k.tile`", &mended);
    finds(&exchange(local, ""), "of local variable `k.tile`, which work-item", &mended);
}

#[test]
fn races_in_global_memory() {
    finds("data[0] += 1;", "has a data race: it writes offset 0 of buffer `data`", "atomic_inc(data);");
    finds("data[l] = i + 20;", "has a data race: it writes offset 0", "data[l] = 20;");
    finds("data[i] = data[i + 1];", "has a data race", "((global char *)data)[i] = data[9] + i + 1;");
    let across = |mask: u32| {
        format!(
            "data[i] = -i; barrier(CLK_GLOBAL_MEM_FENCE); int x = data[i ^ {mask}]; barrier(CLK_GLOBAL_MEM_FENCE); data[i] = x;"
        )
    };
    finds(&across(4), "has a data race", &across(3));
    finds(
        "if (i == 0) data[0] = 0; else atomic_inc(data);",
        "has a data race",
        "if (i == 0) data[1] = 0; else atomic_inc(data);",
    );
}

#[test]
fn a_write_of_what_the_interpreter_happens_to_hold_still_races() {
    let clear = |between: &str| format!("if (l == 0) tile[0] = 0; {between} data[i] = tile[0];");
    finds(&clear(""), "has a data race", &clear("barrier(CLK_LOCAL_MEM_FENCE);"));
    finds("if (i < 2) data[9] = i;", "which work-item (0, 0, 0) at line 2 wrote", "if (i < 2) data[9] = 0;");
}

#[test]
fn a_work_items_own_atomic_hides_no_race() {
    let mended = "if (i == 0) data[1] = 5; atomic_inc(data);";
    finds("if (i == 0) data[0] = 5; if (i < 4) atomic_inc(data);", "has a data race", mended);
    finds("if (i > 3) atomic_inc(data); if (i == 7) data[1] = data[0];", "has a data race", mended);
    let across_groups = "atomic_inc(data); barrier(CLK_LOCAL_MEM_FENCE); if (i == 7) data[1] = data[0];";
    finds(across_groups, "has a data race", mended);
}

#[test]
fn a_barrier_in_a_function_is_one_for_each_call() {
    let launch = |condition: &str| {
        let source = format!(
            "void wait(void) {{ barrier(CLK_LOCAL_MEM_FENCE); }}
            kernel void k(global int *data) {{ if ({condition}) {{ wait(); }} else {{ data[get_global_id(0)] = 1; wait(); }} }}"
        );
        run_on(&checked_device(), &source, &WorkSize::new(&[8]).local(&[4]), &[0; 8])
    };
    assert!(launch("get_local_id(0) < 2").unwrap_err().to_string().contains("came to it by another call"));
    assert_eq!(launch("get_group_id(0) == 0").unwrap().0, [0, 0, 0, 0, 1, 1, 1, 1]);
}

#[test]
fn divergent_barriers() {
    finds(
        "if (l < 2) barrier(CLK_LOCAL_MEM_FENCE);",
        "waits at a divergent barrier: work-item (2, 0, 0) has returned",
        "if (i < 4) barrier(CLK_LOCAL_MEM_FENCE);",
    );
    finds(
        "if (l & 1) { barrier(CLK_LOCAL_MEM_FENCE); data[i] = 1; } else { data[i] = 2; barrier(CLK_LOCAL_MEM_FENCE); }",
        "waits at another",
        "for (int n = 0; n < i / 4; n++) barrier(CLK_LOCAL_MEM_FENCE);",
    );
    finds(
        "for (int n = 0; n < l; n++) barrier(CLK_LOCAL_MEM_FENCE);",
        "waits at a divergent barrier",
        "for (int n = 0; n < data[8]; n++) barrier(CLK_LOCAL_MEM_FENCE);",
    );
}

#[test]
fn a_race_between_groups_names_the_work_item_of_each_byte() {
    let bytes =
        |read: &str| format!("global char *c = (global char *)data; c[i] = 50; if (i == 7) data[9] = c[{read}];");
    finds(&bytes("2"), "which work-item (2, 0, 0) at line 2 wrote", &bytes("7"));
}

#[test]
fn a_race_names_both_work_items_and_their_lines() {
    let source = "kernel void k(global int *data) {\n  int i = get_global_id(0);\n  if (i == 0) data[0] = 1;\n  if (i == 3) data[1] = data[0];\n}";
    let folder = Folder::new().with("k.cl", source);
    let launch = "run k.cl --global 4 --arg zeros:2 --check";
    folder.vulclan(launch).fails_with(
        1,
        "work-item (3, 0, 0) at line 4 has a data race: it reads offset 0 of buffer `data` (argument 0), which work-item (0, 0, 0) at line 3 wrote",
    );
    assert!(folder.vulclan(&format!("{launch} --no-sanitizer --device interp")).succeeds().contains("match"));
}

#[test]
fn a_result_that_follows_the_order_of_atomics_has_its_own_verdict() {
    let source = "kernel void k(global int *data) { for (int n = 0; n < 2; n++) data[1 + get_global_id(0)] += atomic_inc(data); data[1 + get_global_id(0)] *= atomic_inc(data); }";
    let (_, report) = run_on(&checked_device(), source, &WorkSize::new(&[4096]), &[0; 4097]).unwrap();
    let comparison = report.comparison.unwrap();
    assert!(comparison.depends_on_order() && comparison.to_string().starts_with("order-dependent"), "{comparison}");
}

#[test]
fn our_cases_raise_no_alarm() {
    let summary = Folder::new().vulclan(&format!("test --check --jobs 2 {}", quoted(&cases_folder()))).succeeds();
    assert!(summary.ends_with(" 0 failed, 0 skipped\n"), "{summary}");
}
