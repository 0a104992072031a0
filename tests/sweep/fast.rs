//! The `native_` functions and `-cl-fast-relaxed-math` give a GPU much less code, which still computes the function.

use vulclan::{Device, Target};

use crate::support::{build, device, run};

type Meaning = fn(f64, f64) -> f64;

/// Those that the option replaces come first.
const FUNCTIONS: [(&str, Meaning); 14] = [
    ("cos(x)", |x, _| x.cos()),
    ("sin(x)", |x, _| x.sin()),
    ("tan(x)", |x, _| x.tan()),
    ("exp(x)", |x, _| x.exp()),
    ("exp2(x)", |x, _| x.exp2()),
    ("exp10(x)", |x, _| 10f64.powf(x)),
    ("log(x)", |x, _| x.ln()),
    ("log2(x)", |x, _| x.log2()),
    ("log10(x)", |x, _| x.log10()),
    ("powr(x, y)", f64::powf),
    ("divide(x, y)", |x, y| x / y),
    ("recip(x)", |x, _| 1.0 / x),
    ("sqrt(x)", |x, _| x.sqrt()),
    ("rsqrt(x)", |x, _| 1.0 / x.sqrt()),
];
const RELAXED: usize = 10;

/// Checks the first `count` functions, and gives the words of code that each adds to a kernel.
fn sizes(prefix: &str, options: &str, count: usize, engines: &[Device]) -> Vec<usize> {
    let kernel = |name: &str, code: &str| {
        format!(
            "kernel void {name}(global float2 *in, global float2 *out) {{
                size_t i = get_global_id(0); float x = in[i].x, y = in[i].y; out[i].x = {code};
            }}\n"
        )
    };
    let functions = || FUNCTIONS[..count].iter().enumerate().map(|(index, function)| (format!("k{index}"), function));
    let source: String = functions().map(|(name, (code, _))| kernel(&name, &format!("{prefix}{code}"))).collect();
    let program = build(&(source + &kernel("copy", "x")), options);
    let pairs: Vec<[f32; 2]> = (1..=64).map(|step| [step as f32 / 48.0, 1.25 - step as f32 / 30.0]).collect();
    for (engine, (name, (code, meaning))) in engines.iter().flat_map(|engine| functions().map(move |f| (engine, f))) {
        let input: Vec<u64> = pairs.iter().map(|&pair| bytemuck::cast(pair)).collect();
        for (&[x, y], bits) in pairs.iter().zip(run(&program, &name, engine, 64, &input, 64)) {
            let (got, wanted) = (f64::from(f32::from_bits(bits as u32)), meaning(x.into(), y.into()));
            assert!((got - wanted).abs() <= 2e-3 * wanted.abs().max(1.0), "{prefix}{code} of {x}, {y} is {got}");
        }
    }
    let mut of_gpu: serde_json::Value = serde_json::from_str(&Target::default().to_json()).unwrap();
    of_gpu["capabilities"]["hardware_exp2_log2"] = true.into();
    let of_gpu = Target::from_json(&of_gpu.to_string()).unwrap();
    let words = |name: &str| program.compile(&[name], &of_gpu).unwrap().words().len();
    functions().map(|(name, _)| words(&name) - words("copy")).collect()
}

#[test]
fn native_functions_and_relaxed_maths_are_small() {
    let engines = [device(), Device::interpreter()];
    let precise = sizes("", "", RELAXED, &[]);
    let native = sizes("native_", "", FUNCTIONS.len(), &engines);
    let relaxed = sizes("", "-cl-fast-relaxed-math", RELAXED, &engines);
    for fast in [native, relaxed] {
        assert!(fast.iter().all(|&words| words < 100), "{fast:?}");
        assert!(fast.iter().zip(&precise).all(|(fast, precise)| 5 * fast < *precise), "{fast:?} against {precise:?}");
    }
}
