//! The checker's verdicts, and the interpreter's faults.

use vulclan::{Device, ErrorKind, Tolerance, WorkSize};

use crate::support::{checked_device, device, run_on};

fn ramp() -> Vec<f32> {
    (0..4096).map(|index| index as f32 * 0.01 + 0.005).collect()
}

fn check(device: &Device, body: &str) -> vulclan::Result<vulclan::Comparison> {
    let source = format!("kernel void k(global float *x) {{ size_t i = get_global_id(0); {body} }}");
    run_on(device, &source, &WorkSize::new(&[4096]), &ramp()).map(|(_, report)| report.comparison.unwrap())
}

#[test]
fn rounding_that_opencl_allows_is_a_match_even_after_cancellation() {
    let comparison = check(&checked_device(), "x[i] = exp(log(x[i]) * 0.5f) - sqrt(x[i]) + sin(x[i]);").unwrap();
    assert!(comparison.is_conclusive() && comparison.max_ulp() > 4, "{comparison}");
}

#[test]
fn a_stated_tolerance_is_kept_and_the_difference_shown() {
    let error = check(&device().checked(Tolerance::Ulp(0)), "x[i] = sin(x[i]);").unwrap_err();
    let shown =
        regex_lite::Regex::new(r"within 0 ULP\n  argument 0, x\[\d+\]: device \S+, interpreter \S+, \d ULP apart")
            .unwrap();
    assert!(error.kind() == ErrorKind::Mismatch && shown.is_match(&error.to_string()), "{error}");
    assert!(check(&device().checked(Tolerance::Ulp(4)), "x[i] = sin(x[i]);").unwrap().is_conclusive());
}

#[test]
fn an_inexact_value_that_decides_a_branch_or_an_integer_is_inconclusive() {
    for body in ["x[i] = as_int(sin(x[i])) & 1;", "float y = x[i]; x[i] = 0; if (exp(log(y)) == y) x[i] = 1;"] {
        let comparison = check(&checked_device(), body).unwrap();
        assert!(!comparison.is_conclusive() && comparison.to_string().starts_with("inconclusive"), "{comparison}");
    }
}

/// The interpreter runs work-items in order, and a device several at once, so a race shows as a real difference.
#[test]
fn an_inexact_value_elsewhere_does_not_excuse_a_wrong_one() {
    let racy = "for (int n = 0; n < i % 2 + 1; n++) x[0] += 1; x[1] = (size_t)&i; if (sin(2.0f) > 0 && i > 1) x[i] = sin(x[i]);";
    assert_eq!(
        check(&device().without_sanitizer().checked(Tolerance::OpenCl), racy).unwrap_err().kind(),
        ErrorKind::Mismatch
    );
}

#[test]
fn stored_pointers_compare_equal() {
    let source = "kernel void k(global ulong *x) { x[0] = (ulong)(x + 1); }";
    let (stored, report) = run_on(&checked_device(), source, &WorkSize::new(&[1]), &[0u64]).unwrap();
    assert!(stored[0] != 0 && report.comparison.unwrap().to_string().contains("identical"));
}

#[track_caller]
fn faults(body: &str, message: &str) {
    let source = format!(
        "constant int table[2] = {{1, 2}}; kernel void k(global int *data) {{ int i = get_global_id(0); {body} }}"
    );
    for device in [Device::interpreter(), checked_device()] {
        let error = run_on(&device, &source, &WorkSize::new(&[4, 2]), &[0; 4]).unwrap_err();
        assert!(error.kind() == ErrorKind::KernelFault && error.to_string().contains(message), "{error}");
    }
}

#[test]
fn an_access_out_of_bounds_names_the_work_item_and_the_buffer() {
    faults(
        "data[i + get_global_id(1)] = 1;",
        "work-item (3, 1, 0) at line 1 writes 4 bytes out of bounds, at offset 16 of buffer `data`",
    );
    faults(
        "data[0] = data[i - 1];",
        "work-item (0, 0, 0) at line 1 reads 4 bytes out of bounds, at offset -4 of buffer `data`",
    );
    faults("int a[3], b[3]; b[0] = 0; a[i] = 1;", "at offset 12 of private variable `a");
    faults("local int tile[2]; tile[i] = 1;", "at offset 8 of local variable `k.tile`");
    faults("data[0] = table[i];", "at offset 8 of constant variable `table`");
    faults("data[0] = *(global int *)0;", "through a null pointer");
}

#[test]
fn a_pointer_keeps_its_object_however_far_it_strays() {
    faults("int a[2], b[4096]; b[0] = 0; a[2048 + i] = 1;", "of private variable `a");
    let source = "kernel void k(global int *data) { struct { global int *p[2]; } s; s.p[data[0]] = data - 5000; s.p[0][5001] = 9; }";
    assert_eq!(run_on(&Device::interpreter(), source, &WorkSize::new(&[1]), &[0, 0]).unwrap().0, [0, 9]);
}

#[test]
fn a_periodic_function_of_an_inexact_value_is_no_mismatch() {
    for body in ["x[i] = fmod(exp(x[i] * 0.4f), 1);", "x[i] = sin(exp(x[i] * 0.42f));", "x[i] = tan(exp(x[i] * 0.4f));"]
    {
        assert!(check(&checked_device(), body).unwrap().max_ulp() > 0, "{body}");
    }
}

#[test]
fn an_atomic_after_the_last_barrier_excuses_only_its_own_work_item() {
    let body = "barrier(CLK_LOCAL_MEM_FENCE); x[i] = i > 0 && i < 128 ? sin(x[i]) : 0; if (i == 0 && atomic_inc((global int *)x) == 9) x[0] = 1;";
    let error = check(&device().checked(Tolerance::Ulp(0)), body).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Mismatch);
}

#[test]
fn a_flushed_double_is_never_a_match() {
    let source = "kernel void k(global double *x) { x[0] *= 1e300; }";
    let (values, report) = run_on(&checked_device(), source, &WorkSize::new(&[1]), &[1e-310, 1.0]).unwrap();
    assert_eq!(report.comparison.unwrap().is_conclusive(), values[0] != 0.0);
}
