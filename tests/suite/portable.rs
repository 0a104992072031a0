//! The portable profile: what it runs, what it refuses, and what it asks of a device.

use serde_json::Value;
use vulclan::{Arg, BuildOptions, Device, ErrorKind, Tolerance, WorkSize};

use crate::support::{Folder, cases_folder, checked_device, quoted, reports};

/// Chromium's software driver, which has no 64-bit integers.
const SWIFTSHADER: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

/// The cases that do not pass, with what their reports say. The first two do on a device with higher limits.
const INEXPRESSIBLE: [(&str, &str); 16] = [
    ("many-kernel-arguments", "too many buffers"),
    ("collectives", "past the device's limit of 256"),
    ("c11-orders-and-scopes", "cl_khr_int64_base_atomics"),
    ("every-atomic-function", "cl_khr_int64_base_atomics"),
    ("wide-and-narrow-local-atomics", "cl_khr_int64_base_atomics"),
    ("sub-group-functions", "cl_khr_fp64"),
    ("work-group-functions", "cl_khr_fp64"),
    ("images-and-samplers", "requires images"),
    ("image-channel-orders", "requires images"),
    ("read-write-images", "requires images"),
    ("denormal-doubles", "cl_khr_fp64"),
    ("language-long-double", "requires the extension cl_khr_fp64"),
    ("offsets-and-partial-groups", "global IDs reach 2^32"),
    ("generic-pointers-in-use", "pointer that was read from a buffer"),
    ("program-scope-initializers", "pointer that was read from a buffer"),
    ("program-scope-variables", "pointer that was read from a buffer"),
];

#[track_caller]
fn cases_pass(folder: Folder, flags: &str) {
    for report in reports(&folder, &format!("{} {flags}", quoted(&cases_folder()))) {
        let listed = INEXPRESSIBLE.iter().find(|(name, _)| report.contains(&format!("/{name}.cl")));
        let mut reasons = report.lines().skip(usize::from(report.contains('\n')));
        assert!(
            report.starts_with("pass") || listed.is_some_and(|listed| reasons.all(|line| line.contains(listed.1))),
            "{report}"
        );
    }
}

fn devices() -> [Device; 2] {
    let portable_code = checked_device().with_target(&checked_device().target().clone().portable());
    [Device::select_portable("").unwrap().checked(Tolerance::OpenCl), portable_code]
}

/// Runs `k(a, b, out)` on four work-items. `b` is `a` again if it is not given.
fn run(device: &Device, body: &str, b: Option<[i32; 4]>) -> vulclan::Result<Vec<i32>> {
    let source =
        format!("kernel void k(global int *a, global int *b, global long *out) {{ int i = get_global_id(0); {body} }}");
    let kernel = device.build(&source, &BuildOptions::new())?.kernel("k", device)?;
    let (first, out) = (device.buffer_from(&[1, 2, 3, 4])?, device.buffer(32)?);
    let second = b.map_or(Ok(first.clone()), |values| device.buffer_from(&values))?;
    kernel.launch(&WorkSize::new(&[4]), &[&first, &second, &out].map(Arg::buffer))?;
    Ok(out.to_vec::<i64>()?.into_iter().map(|value| value as i32).collect())
}

#[test]
fn our_cases_pass() {
    cases_pass(Folder::new(), "--profile portable --check");
    cases_pass(Folder::new().env("VULCLAN_PROFILE", "portable").env("VULCLAN_STAGING", "1"), "");
}

#[test]
fn our_shaders_pass() {
    for report in
        reports(&Folder::new(), &format!("{} --profile portable", quoted(&cases_folder().with_file_name("shaders"))))
    {
        let needs_more = ["textures.", "read-write-image.", "widths.comp", "sub-groups.comp"]
            .iter()
            .any(|name| report.contains(name));
        let says_so =
            report.contains("portable profile lacks") || report.contains("requires the extension cl_khr_fp64");
        assert!(report.starts_with("pass") || needs_more && says_so, "{report}");
    }
}

#[test]
fn a_device_that_needs_the_profile_gets_it_on_swiftshader() {
    let folder = Folder::new().env("VK_ICD_FILENAMES", SWIFTSHADER);
    assert!(folder.vulclan("devices").succeeds().contains("the portable profile"));
    // It rounds large words twice, and has a quotient of its own where that overflows.
    let summary = folder.vulclan("conform conversions/u2f-to-f32 conversions/i2f-to-f32 ops/idiv ops/irem").succeeds();
    assert!(summary.contains("16 passed, 0 failed"), "{summary}");
    cases_pass(folder, "");
}

#[test]
fn the_device_conforms() {
    let summary = Folder::new().vulclan("conform --profile portable --skip random/...").succeeds();
    assert!(
        summary
            .lines()
            .all(|line| !line.starts_with("skip") || line.contains("portable profile") || line.contains("cut a loop")),
        "{summary}"
    );
}

#[test]
fn pointers_keep_their_meaning_across_buffers() {
    let other = Some([10, 20, 30, 40]);
    for device in devices() {
        let gives = |body: &str, b, expected: [i32; 4]| assert_eq!(run(&device, body, b).unwrap(), expected, "{body}");
        gives("out[i] = (i & 1 ? a : b)[i];", other, [10, 2, 30, 4]);
        gives("out[i] = a == b;", other, [0; 4]);
        gives("out[i] = (a + i == b + 2) + 2 * (a + i < b + 2);", None, [2, 2, 1, 0]);
        gives("a[i] = 7; b[i] += i; out[i] = a[i];", None, [7, 8, 9, 10]);
        gives("for (global int *p = b + i; p >= b; p--) out[i] += *p;", other, [10, 30, 60, 100]);
        gives("out[i] = *(global int *)(((ulong)b + 4 * a[i] - 1) & ~3ul);", other, [10, 20, 30, 40]);
        gives("out[i] = *(global int *)((ulong)a ^ (i < 2 ? 0 : (ulong)a ^ (ulong)b));", other, [1, 1, 10, 10]);
        let kept =
            "global int *all[9]; for (int n = 0; n < a[3]; n++) all[n] = n & 1 ? a : b; out[i] = all[a[i] - 1][i];";
        gives(kept, other, [10, 2, 30, 4]);
    }
}

#[test]
fn what_cannot_be_expressed_is_named() {
    let device = Device::select_portable("").unwrap();
    let refuses = |body: &str, kind: ErrorKind, message: &str| {
        let error = run(&device, body, None).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(message), "{error}");
    };
    refuses("out[i] = (double)a[i] / 3;", ErrorKind::Compiler, "'double' requires cl_khr_fp64");
    refuses("out[i] = **(global int *global *)a;", ErrorKind::Unsupported, "a pointer that was read from a buffer");
    refuses("a[i] = *(global int *)out[i];", ErrorKind::Unsupported, "a pointer that was read from a buffer");
    refuses(
        "out[i] = *(global int *)((ulong)a + ((ulong)a[i] << 50));",
        ErrorKind::Unsupported,
        "in none of its arguments' buffers",
    );

    let folder = Folder::new().with("k.cl", "kernel void k(global double *x) { *x += 1; }");
    folder.tool("clang-22", "--target=spirv64 -c k.cl -o k.spv").succeeds();
    folder
        .vulclan("compile k.spv -o out.spv --profile portable")
        .fails_with(2, "doubles (fp64), which the portable profile lacks");
    folder.env("VULCLAN_PROFILE", "tiny").vulclan("target").fails_with(2, "portable");
}

#[test]
fn the_module_needs_nothing_of_vulkan_1_1() {
    let folder = Folder::new();
    for case in ["odd-integer-widths", "large-private-array", "atomic-float-add-by-cmpxchg", "local-memory-punning"] {
        let path = quoted(&cases_folder().join(case).with_extension("cl"));
        folder.vulclan(&format!("compile {path} --profile portable -o k.spv")).succeeds();
        folder.tool("spirv-val", "--target-env vulkan1.1 k.spv").succeeds();
        let description: Value = serde_json::from_slice(&folder.read("k.json")).unwrap();
        assert_eq!(description["requirements"], serde_json::json!([]));
        assert!(folder.vulclan(&format!("blame {path} --profile portable")).succeeds().contains("the device agrees"));
    }
}

#[test]
fn indices_take_one_word_and_known_buffers_no_branch() {
    let source = "kernel void k(global const float *x, global float *y) { size_t i = get_global_id(0); y[i / 3] = x[2 * i + 1]; }";
    let folder = Folder::new().with("k.cl", source);
    let code = folder.vulclan("compile k.cl --profile portable -o k.spv --dump-after bindings").succeeds();
    let body = code.split("kernel @").next().unwrap();
    assert!(["i64", "branch", "umul_high", "ult"].iter().all(|text| !body.contains(text)), "{code}");
}

#[test]
fn shading_languages_refuse_what_they_cannot_order_or_size() {
    let compile = |source: &str| Folder::new().with("k.cl", source).vulclan("compile k.cl -cl-std=CL3.0 -o k.wgsl");
    compile("kernel void k(global int *p) { p[0] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); p[1] = 1; }")
        .fails_with(2, "memory fence");
    compile("kernel void k(global atomic_int *p) { atomic_fetch_add(p, 1); }").fails_with(2, "memory_order_relaxed");
    compile("kernel void k(local int *p) { *p = 1; }").fails_with(2, "--local-memory");
}

#[test]
fn a_name_that_a_language_reserves_is_changed_and_described() {
    let folder = Folder::new().with(
        "k.cl",
        "kernel void loop(global int *var) { *var = 1; } kernel void texture2(global int *p) { *p = 2; }",
    );
    for (language, start) in [("wgsl", "fn "), ("msl", "kernel void "), ("hlsl", "void ")] {
        folder.vulclan(&format!("compile k.cl --emit {language} -o k.txt")).succeeds();
        let (text, description) = (String::from_utf8(folder.read("k.txt")).unwrap(), folder.read("k.json"));
        let description: Value = serde_json::from_slice(&description).unwrap();
        assert!(description["language"] == language && description["kernels"][1]["name"] == "texture2");
        for kernel in description["kernels"].as_array().unwrap() {
            assert!(text.contains(&format!("{start}{}(", kernel["entry_point"].as_str().unwrap())), "{text}");
        }
    }
}
