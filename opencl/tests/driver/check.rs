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
    let mut exec = command(installed("vulclan"));
    exec.env_remove("OCL_ICD_VENDORS")
        .args(["exec", "--check", "--save-cases"])
        .arg(folder.path())
        .args(flags)
        .arg("--")
        .arg(std::env::current_exe().unwrap());
    let output = as_child(&mut exec).output().unwrap();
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
    assert!(code == Some(1) && printed.contains("1 passed") && printed.contains("has a data race"), "{printed}");
}

#[test]
fn a_right_program_runs_in_silence() {
    if is_child() {
        return launch(&RACE.replace("data[i] +", ""), 65);
    }
    let (code, printed, _) = checked(&[]);
    assert!(code == Some(0) && printed.contains("1 passed") && !printed.contains("vulclan:"), "{printed}");
}

#[test]
fn exec_gives_the_programs_own_arguments_and_exit_code() {
    let exec = |arguments: &[&str]| command(installed("vulclan")).arg("exec").args(arguments).output().unwrap();
    for flags in [&[][..], &["--check"]] {
        let output = exec(&[flags, &["sh", "-c", "echo $0; exit 7", "-cl-mad-enable"]].concat());
        assert_eq!((output.status.code(), both_streams(&output)), (Some(7), "-cl-mad-enable\n".into()));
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
