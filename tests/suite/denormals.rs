//! Denormal doubles are right on every device, also on one that flushes them.

use vulclan::{Arg, BuildOptions, WorkSize};

use crate::support::{Folder, device, quirk_is_set};

const ITEMS: usize = 1 << 14;

type Model = fn(f64, f64, f64) -> f64;

/// Each as the kernel has it, and as the host does. Most are runs of several steps, with other ops between.
const EXPRESSIONS: [(&str, Model); 16] = [
    ("a + b", |a, b, _| a + b),
    ("a * b", |a, b, _| a * b),
    ("a / b", |a, b, _| a / b),
    ("0x1p-500 / a", |a, _, _| 2f64.powi(-500) / a),
    ("(a - b) / c + a / c + b / c", |a, b, c| (a - b) / c + a / c + b / c),
    ("fma(a, b, c)", f64::mul_add),
    ("fma(a, b, -(a * b))", |a, b, _| a.mul_add(b, -(a * b))),
    ("(a - b) * c + a / c", |a, b, c| (a - b) * c + a / c),
    ("a * b * c * 0x1p600", |a, b, c| a * b * c * 2f64.powi(600)),
    ("a * 0x1p-600 + 0x1p-1070", |a, _, _| a * 2f64.powi(-600) + f64::from_bits(16)),
    ("fma(a, b, 1.5) * c", |a, b, c| a.mul_add(b, 1.5) * c),
    ("(a * b < c ? a : -b) + c", |a, b, c| (if a * b < c { a } else { -b }) + c),
    ("sqrt(fabs(a * b)) * c", |a, b, c| (a * b).abs().sqrt() * c),
    ("floor(a * b) + ceil(c)", |a, b, c| (a * b).floor() + c.ceil()),
    ("(double)(float)a * b / 3", |a, b, _| f64::from(a as f32) * b / 3.0),
    ("(a == b) + 2 * (a >= c) + 4 * (b != 0)", |a, b, c| {
        f64::from(u8::from(a == b) + 2 * u8::from(a >= c) + 4 * u8::from(b != 0.0))
    }),
];

/// Near the least normal number, near its root and its inverse, or special. None is a denormal as a single.
fn operand(rng: &mut fastrand::Rng) -> f64 {
    let field = match rng.u8(..10) {
        0 | 1 => 0,
        2 | 3 => rng.u64(..110),
        4 | 5 => rng.u64(450..570),
        6 | 7 => rng.u64(970..1080),
        8 => rng.u64(1500..1600) + u64::from(rng.bool()) * 447,
        _ => return [0.0, -0.0, f64::INFINITY, f64::NAN, f64::MIN_POSITIVE][rng.usize(..5)],
    };
    // Short fractions make ties.
    let fraction = rng.u64(..1 << 52) >> rng.u32(..52) << rng.u32(..52) & ((1 << 52) - 1);
    f64::from_bits(u64::from(rng.bool()) << 63 | field << 52 | fraction)
}

fn run(body: &str, operands: &[f64], results: usize) -> Vec<f64> {
    let source = format!(
        "#pragma OPENCL FP_CONTRACT OFF
        kernel void k(global const double *in, global double *out) {{
            size_t i = get_global_id(0);
            double a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];
            out += {results} * i;
            {body}
        }}"
    );
    let device = device();
    let program = device.build(&source, &BuildOptions::new().option("-cl-std=CL3.0")).unwrap();
    let items = operands.len() / 3;
    let input = device.buffer_from(operands).unwrap();
    let output = device.buffer(items * results * 8).unwrap();
    let size = WorkSize::new(&[items as u64]).local(&[64]);
    program.kernel("k", &device).unwrap().launch(&size, &[Arg::buffer(&input), Arg::buffer(&output)]).unwrap();
    output.to_vec().unwrap()
}

#[test]
fn arithmetic_gives_the_hosts_bits() {
    let mut rng = fastrand::Rng::with_seed(1);
    let operands: Vec<f64> = (0..3 * ITEMS).map(|_| operand(&mut rng)).collect();
    let body: String = (0..).zip(EXPRESSIONS).map(|(index, (text, _))| format!("out[{index}] = {text};\n")).collect();
    let results = run(&body, &operands, EXPRESSIONS.len());
    let mut denormals = 0;
    for (&[a, b, c], results) in operands.as_chunks().0.iter().zip(results.chunks(EXPRESSIONS.len())) {
        for ((text, model), &result) in EXPRESSIONS.into_iter().zip(results) {
            let expected = model(a, b, c);
            let is_right = result.to_bits() == expected.to_bits() || result.is_nan() && expected.is_nan();
            assert!(is_right, "{text} of {a:e}, {b:e} and {c:e} is {expected:e}, not {result:e}");
            denormals += usize::from(expected.is_subnormal());
        }
    }
    assert!(denormals > ITEMS / 2, "only {denormals} results were denormal");
}

#[test]
fn reductions_and_scans_keep_them() {
    let tiny = |count: usize| f64::from_bits(count as u64);
    let operands: Vec<f64> = (0..64).flat_map(|item| [tiny(item + 1), 0.0, 0.0]).collect();
    let body = "out[0] = work_group_scan_inclusive_add(a); out[1] = work_group_reduce_max(a);
        out[2] = work_group_scan_exclusive_min(-a);";
    let least_before = |item: usize| if item == 0 { f64::INFINITY } else { -tiny(item) };
    let expected: Vec<f64> =
        (0..64).flat_map(|item| [tiny((item + 1) * (item + 2) / 2), tiny(64), least_before(item)]).collect();
    assert_eq!(run(body, &operands, 3), expected);
}

#[test]
fn only_a_kernel_that_must_keep_them_on_a_device_that_does_not_pays() {
    let folder = Folder::new().with("k.cl", "kernel void k(global double *x) { x[0] *= x[1]; }");
    let folder = folder.with("device.json", device().target().to_json());
    let size = |options: &str| {
        folder.vulclan(&format!("compile k.cl --target device.json -o k.spv {options}")).succeeds();
        folder.read("k.spv").len()
    };
    assert_eq!(size("") > size("-cl-denorms-are-zero"), quirk_is_set("flushes_doubles"));
}
