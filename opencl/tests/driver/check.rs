//! `vulclan exec --check`, on this test as the program.

use crate::support::*;

/// Each work-item reads what the one before it writes. The interpreter runs all at once, and lavapipe eight at a time.
const RACE: &str = "typedef struct { char tag; int step[2]; } settings;
    kernel void k(global int *data, settings s) { size_t i = get_global_id(0); data[i + 1] = data[i] + s.step[1]; }";

fn launch(source: &str, length: usize) {
    let cl = Cl::new();
    let (kernel, buffer) = (cl.kernel(source, ""), cl.buffer(&vec![0; length]));
    set(kernel, 0, &buffer);
    set(kernel, 1, &[0, 0, 1]);
    for _ in 0..2 {
        cl.launch(kernel, 64, &[]);
    }
    assert_eq!(cl.read::<i32>(buffer)[1], 1);
}

/// The exit code, what was printed, and what `vulclan test` prints of the saved cases on the device and the interpreter.
fn checked(flags: &[&str]) -> (Option<i32>, String, [String; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let output = exec_this_test(&[&["--check", "--save-cases", folder.path().to_str().unwrap()], flags].concat());
    let replay = |device| {
        both_streams(
            &command(installed("vulclan")).args(["test", "--device", device]).arg(folder.path()).output().unwrap(),
        )
    };
    (output.status.code(), both_streams(&output), ["", "interp"].map(replay))
}

#[test]
fn a_difference_is_reported_once_and_saved_as_a_case() {
    if is_child() {
        return launch(RACE, 65);
    }
    let (code, printed, [device, interpreter]) = checked(&["--no-sanitizer"]);
    assert!(
        code == Some(1)
            && printed.contains("1 passed")
            && printed.matches("check failed: kernel `k`: mismatch").count() == 1,
        "{printed}"
    );
    assert!(printed.contains("argument 0, data[9]: device 2, interpreter 1"), "{printed}");
    assert!(device.contains("k-1.cl") && device.contains("data[9] is 2, not 1"), "{device}");
    assert!(interpreter.contains("1 passed, 0 failed"), "{interpreter}");
}

#[test]
fn a_fault_is_reported_and_a_program_with_headers_is_saved_as_a_binary() {
    if is_child() {
        return launch(&format!("#include \"/dev/null\"\n{RACE}"), 64);
    }
    let (code, printed, [_, interpreter]) = checked(&["--no-sanitizer"]);
    let fault = "work-item (63, 0, 0) at line 3 writes 4 bytes out of bounds";
    assert!(code == Some(1) && printed.contains("1 passed") && printed.contains(fault), "{printed}");
    assert!(interpreter.contains("k-1.program_test") && interpreter.contains(fault), "{interpreter}");
}

#[test]
fn a_race_is_reported_as_one() {
    if is_child() {
        return launch(RACE, 65);
    }
    let (code, printed, _) = checked(&[]);
    assert!(
        code == Some(1) && printed.contains("1 passed") && printed.matches("has a data race").count() == 1,
        "{printed}"
    );
    assert!(printed.contains("\n  race: k at <source>:2:") && printed.contains(" times in 2 launches"), "{printed}");
}

#[test]
fn a_right_program_gets_only_the_closing_count() {
    if is_child() {
        return launch(&RACE.replace("data[i] +", ""), 65);
    }
    let (code, printed, _) = checked(&[]);
    let own: Vec<&str> = printed.lines().filter(|line| line.starts_with("vulclan:")).collect();
    assert_eq!(
        (code, own),
        (Some(0), vec!["vulclan: 2 launches checked (2 passed, 0 faulty, 0 inconclusive), 0 skipped"])
    );

    let installed = run_child(&[("VULCLAN_CHECK", "1"), ("VULCLAN_CHECK_FIRST", "1")]);
    assert!(
        installed.contains("vulclan: 1 launch checked (1 passed, 0 faulty, 0 inconclusive), 1 skipped"),
        "{installed}"
    );
}

#[test]
fn exec_gives_the_programs_own_arguments_and_exit_code() {
    let exec = |arguments: &[&str]| command(installed("vulclan")).arg("exec").args(arguments).output().unwrap();
    for flags in [&[][..], &["--check"]] {
        let output = exec(&[flags, &["sh", "-c", "echo $0; exit 7", "-cl-mad-enable"]].concat());
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b"-cl-mad-enable\n"[..]));
    }
    let output = exec(&["--", "/no/such/program"]);
    assert!(output.status.code() == Some(2) && both_streams(&output).contains("cannot run /no/such/program"));
}

#[test]
fn a_check_that_cannot_record_its_verdict_has_not_passed() {
    if is_child() {
        // SAFETY: this process runs only this test, and has not loaded the driver yet.
        unsafe { std::env::set_var("VULCLAN_INTERNAL_VERDICT", "/none/verdict") };
        return launch(RACE, 65);
    }
    let (code, printed, _) = checked(&[]);
    assert!(code == Some(1) && printed.contains("cannot record that the check failed"), "{printed}");

    let remove = r#"rm "$VULCLAN_INTERNAL_VERDICT""#;
    let output = command(installed("vulclan")).args(["exec", "--check", "--", "sh", "-c", remove]).output().unwrap();
    assert!(output.status.code() == Some(2) && both_streams(&output).contains("is lost"), "{}", both_streams(&output));
}

/// Launches `add_one` and `add_two` by turns, six times each. They leave their buffer on their fourth and their second.
fn launch_by_turns() {
    let cl = Cl::new();
    let source = "#define ADD(name, n, last) kernel void name(global int *x, int turn) { x[turn == last] += n; }
        ADD(add_one, 1, 3) ADD(add_two, 2, 1)";
    let program = cl.source(source);
    assert_eq!(cl.build(program, ""), CL_SUCCESS);
    let buffer = cl.buffer(&[0]);
    for turn in 0..6 {
        for name in [c"add_one", c"add_two"] {
            let kernel = create!(clCreateKernel(program, name.as_ptr())).unwrap();
            set(kernel, 0, &buffer);
            set(kernel, 1, &turn);
            cl.launch(kernel, 1, &[]);
        }
    }
    assert_eq!(cl.read::<i32>(buffer), [15]);
}

#[test]
fn only_the_chosen_launches_are_checked_and_a_run_with_none_says_so() {
    if is_child() {
        return launch_by_turns();
    }
    let suppressions = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&suppressions, "vulclan-suppressions 1\nout-of-bounds add_one <source>:2").unwrap();
    let rows: [(&[&str], i32, &str); 8] = [
        (&["--kernel", "*_one"], 1, "6 launches checked (5 passed, 1 faulty, 0 inconclusive), 6 skipped"),
        (&["--launches", "1-3,7,12-"], 1, "= out-of-bounds, 2 times in launch 7"),
        (&["--first", "1"], 0, "2 launches checked (2 passed, 0 faulty, 0 inconclusive), 10 skipped"),
        (&["--every", "2"], 0, "6 launches checked (6 passed, 0 faulty, 0 inconclusive), 6 skipped"),
        (&["--budget", "1e-9"], 0, " inconclusive), 11 skipped"),
        (
            &["--suppressions", suppressions.path().to_str().unwrap()],
            1,
            "1 faulty, 0 inconclusive), 0 skipped; 2 faults suppressed",
        ),
        (&["--kernel", "other"], 0, "nothing was checked: the selection skipped 12 launches"),
        (&["--kernel", "other", "--strict"], 1, "nothing was checked"),
    ];
    for (flags, code, message) in rows {
        let output = exec_this_test(&[&["--check"], flags].concat());
        let printed = both_streams(&output);
        assert!(
            output.status.code() == Some(code) && printed.contains("1 passed;") && printed.contains(message),
            "{flags:?}: {printed}"
        );
    }
    let output = command(installed("vulclan")).args(["exec", "--check", "true"]).output().unwrap();
    assert!(both_streams(&output).contains("nothing was checked: the program launched no kernel"));
}

#[test]
fn a_launch_that_is_too_large_to_check_still_runs() {
    if is_child() {
        return launch(&RACE.replace("data[i] +", ""), 1 << 16);
    }
    let printed = run_child(&[("VULCLAN_CHECK", "1"), ("VULCLAN_CHECK_MEMORY", "1")]);
    assert_eq!(
        printed.matches("kernel `k` was not checked: checking it may take 2 MiB of memory").count(),
        1,
        "{printed}"
    );
    assert!(printed.contains("(0 passed, 0 faulty, 2 inconclusive)"), "{printed}");
}

#[test]
fn a_program_binary_keeps_its_source_and_sarif_finds_the_file_that_holds_it() {
    const SOURCE: &str = "kernel void k(global int *data) {\n    data[4] = 1;\n}";
    if is_child() {
        let cl = Cl::new();
        let built = cl.source(SOURCE);
        assert_eq!(cl.build(built, ""), CL_SUCCESS);
        let mut binary = vec![0u8; query!(usize, clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES))[0]];
        let mut places = [binary.as_mut_ptr()];
        ok!(clGetProgramInfo(built, CL_PROGRAM_BINARIES, 8, places.as_mut_ptr().cast(), null_mut()));
        let program =
            create!(clCreateProgramWithBinary(cl.context, 1, &cl.device, &binary.len(), &binary.as_ptr(), null_mut()))
                .unwrap();
        assert_eq!(cl.build(program, ""), CL_SUCCESS);
        cl.result_of(create!(clCreateKernel(program, c"k".as_ptr())).unwrap());
        return;
    }
    let project = tempfile::tempdir().unwrap();
    std::fs::write(project.path().join("my host.js"), format!("'use strict';\n\nsource = `{SOURCE}`;")).unwrap();
    let mut exec = exec_command(&["--check", "--sarif", "faults.sarif"]);
    exec.current_dir(&project).env_remove("VULCLAN_CACHE").env("XDG_CACHE_HOME", project.path().join(".cache"));
    let printed = both_streams(&as_child(&mut exec).output().unwrap());
    assert!(printed.contains("┌─ <source>:2:13") && printed.contains("2 │     data[4] = 1;"), "{printed}");
    let sarif: serde_json::Value =
        serde_json::from_slice(&std::fs::read(project.path().join("faults.sarif")).unwrap()).unwrap();
    let place =
        serde_json::json!({"artifactLocation": {"uri": "my%20host.js"}, "region": {"startLine": 4, "startColumn": 13}});
    assert_eq!(sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"], place);
}

/// The second launch is at fault only with the variable, the stored pointer and the shared buffer that it was given.
#[test]
fn a_saved_case_has_shared_buffers_stored_pointers_and_variables() {
    if is_child() {
        let cl = Cl::new();
        let source = "global int launches = 0;
            kernel void k(global int *first, global int *second, global int *global *stored) {
                *first = 2;
                (*stored)[*second * launches++] = 1;
            }";
        let kernel = cl.kernel(source, "-cl-std=CL2.0");
        let [pointer, target] = [8, 12].map(|size| cl!(clSVMAlloc(cl.context, 0, size, 0)));
        let value = target as usize + 4;
        ok!(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, pointer, (&raw const value).cast(), 8, 0, null(), null_mut()));
        let shared = cl.buffer(&[0]);
        [0, 1].into_iter().for_each(|index| set(kernel, index, &shared));
        ok!(clSetKernelArgSVMPointer(kernel, 2, pointer));
        for _ in 0..2 {
            cl.launch(kernel, 1, &[]);
        }
        return ok!(clFinish(cl.queue));
    }
    let (code, printed, replays) = checked(&[]);
    let fault = "at line 4 writes 4 bytes out of bounds, at offset 12 of shared virtual memory, which has 12 bytes";
    assert!(code == Some(1) && printed.contains(fault) && printed.contains("in launch 2"), "{printed}");
    replays.iter().for_each(|replay| assert!(replay.contains(fault), "{replay}"));
}
