//! The command line, as it is meant to be used.

use crate::support::{Folder, clangs};

const SAXPY: &str = "kernel void saxpy(global float *y, global const float *x, float a) { size_t i = get_global_id(0); y[i] += a * x[i]; }";
const IDLE: &str = "kernel void k(global T *data) {}";

fn npy(description: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{:<117}\n", format!("{{'descr': '{description}', 'fortran_order': {fortran}, 'shape': ({shape}), }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

#[test]
fn devices_lists_what_is_there_and_how_to_get_the_rest() {
    let listed = Folder::new().vulclan("devices").succeeds();
    assert!(
        ["the default", "interp", "clang-", "spirv64-mesa3d-.spv"].iter().all(|text| listed.contains(text)),
        "{listed}"
    );
    let bare = Folder::new()
        .env("VULCLAN_CLANG", "/none")
        .env("VK_ICD_FILENAMES", "/none")
        .env("VULCLAN_LIBCLC", "/none")
        .vulclan("devices")
        .succeeds();
    assert!(
        ["VK_ICD_FILENAMES chooses", "apt install clang", "apt install libclc-15"]
            .iter()
            .all(|text| bare.contains(text)),
        "{bare}"
    );
}

#[test]
fn run_prints_the_result_and_the_check() {
    for clang in clangs() {
        let folder = Folder::new().with("k.cl", SAXPY).env("VULCLAN_CLANG", clang);
        let output =
            folder.vulclan("run k.cl --global 4 --local 2 --arg 1,1,1,1 --arg range:4 --arg -2.5 --check").succeeds();
        assert!(output.starts_with("y: float[4] = 1.0 -1.5 -4.0 -6.5\nmatch: all 32 bytes"), "{output}");
    }
}

#[test]
fn every_form_of_argument() {
    let source = "typedef struct { short a; int b; } pair;
        kernel void k(global long *out, uchar u, int3 v, pair p, local long *l, global int *none, constant ushort *raw) {
            l[0] = u; out[0] = l[0]; out[1] = v.z; out[2] = p.b; out[3] = none == 0; out[4] = raw[1]; out[5] = get_global_id(1);
        }";
    let arguments = "--arg zeros:6 --arg 0xff --arg 1,2,-3 --arg int:1,40 --arg local:8 --arg null --arg @raw.bin";
    let folder = Folder::new().with("k.cl", source).with("raw.bin", [0, 0, 1, 1]);
    let output = folder.vulclan(&format!("run k.cl --global 1x1 --offset 0,9 {arguments} --print 0")).succeeds();
    assert_eq!(output, "255\n-3\n40\n1\n257\n9\n");
}

#[test]
fn random_buffers_follow_their_seed() {
    let folder = Folder::new().with("k.cl", IDLE);
    let values = |form: &str| {
        folder.vulclan(&format!("run k.cl -DT=float --device interp --global 1 --arg {form} --print data")).succeeds()
    };
    assert_eq!(values("random:500:1"), values("random:500:1"));
    assert_ne!(values("random:500:1"), values("random:500:2"));
    let numbers: Vec<f32> = values("random:500").lines().map(|line| line.parse().unwrap()).collect();
    assert!(numbers.iter().all(|x| (0.0..1.0).contains(x)) && (200.0..300.0).contains(&numbers.iter().sum::<f32>()));
}

#[test]
fn npy_files_keep_their_shape_in_any_order() {
    let plain = npy("<i2", "False", "2, 3, ", &[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    let turned = npy(">i2", "True", "2, 3", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]);
    let folder = Folder::new().with("k.cl", IDLE).with("plain.npy", &plain).with("turned.npy", turned);
    for (file, ty, shown) in
        [("plain", "short", "1 2 3 4 5 6"), ("turned", "short", "1 2 3 4 5 6"), ("plain", "short3", "(1 2 3) (4 5 6)")]
    {
        let output =
            folder.vulclan(&format!("run k.cl -DT={ty} --global 1 --arg @{file}.npy --out data=out.npy")).succeeds();
        assert!(output.ends_with(&format!("= {shown}\n")), "{output}");
        let written = folder.read("out.npy");
        let read = npyz::NpyFile::new(&written[..]).unwrap();
        assert_eq!((read.shape().to_vec(), read.into_vec::<i16>().unwrap()), (vec![2, 3], vec![1, 2, 3, 4, 5, 6]));
    }
    folder
        .vulclan("run k.cl -DT=float --global 1 --arg plain.npy")
        .fails_with(2, "it holds short values, and the kernel takes float");
}

#[test]
fn build_options_reach_clang() {
    let source = "#include \"factor.h\"\nkernel void k(global int *o) { o[0] = FACTOR * N; o[1] = __OPENCL_C_VERSION__; o[2] = __FAST_RELAXED_MATH__; }";
    for clang in clangs() {
        let folder = Folder::new()
            .with("-k é.cl", source)
            .with("my headers/factor.h", "#define FACTOR 6")
            .env("VULCLAN_CLANG", clang);
        let flags = "-D N=7 -I 'my headers' -cl-std=CL3.0 --options -cl-fast-relaxed-math";
        assert_eq!(
            folder.vulclan(&format!("run {flags} --global 1 --arg zeros:3 --print o -- '-k é.cl'")).succeeds(),
            "42\n300\n1\n"
        );
    }
}

#[test]
fn libraries_are_linked_from_source_or_spirv() {
    let folder = Folder::new()
        .with("k.cl", "extern constant int table[]; int far(int); int near(int x) { return x + 1; } kernel void k(global int *o) { *o = far(table[1]); }")
        .with("far.cl", "int near(int); constant int table[] = {3, 4}; int far(int x) { return near(x) * table[0]; }");
    folder.tool("clang-22", "--target=spirv64 -O0 -c far.cl -o far.spv").succeeds();
    for library in ["far.cl", "far.spv"] {
        assert!(
            folder
                .vulclan(&format!("run k.cl --link {library} --global 1 --arg 0 --check"))
                .succeeds()
                .contains("= 15\nmatch")
        );
    }
    folder.vulclan("compile k.cl -o k.spv").fails_with(2, "`far` is used but not defined");
}

#[test]
fn compile_takes_spirv_chooses_kernels_and_dumps_ir() {
    let folder = Folder::new().with("k.cl", format!("{SAXPY} kernel void other() {{}}"));
    folder.tool("clang-22", "--target=spirv64 -O2 -c k.cl -o in.spv").succeeds();
    let folder = folder.env("VULCLAN_CLANG", "/none");
    let kernels = |flags: &str| {
        let dump = folder.vulclan(&format!("compile in.spv -o out.spv {flags}")).succeeds();
        folder.tool("spirv-val", "--target-env vulkan1.2 out.spv").succeeds();
        (
            serde_json::from_slice::<serde_json::Value>(&folder.read("out.json")).unwrap()["kernels"]
                .as_array()
                .unwrap()
                .len(),
            dump,
        )
    };
    assert_eq!(kernels(""), (2, String::new()));
    let (count, dump) = kernels("--kernel saxpy --dump-after frontend,structurize");
    assert!(
        count == 1 && dump.starts_with("// saxpy after frontend\n") && dump.contains("// saxpy after structurize\n"),
        "{dump}"
    );
}

#[test]
fn a_device_is_chosen_by_index_name_or_environment() {
    let folder = Folder::new().env("VULCLAN_DEVICE", "no such thing");
    folder.vulclan("target").fails_with(2, "there is no device `no such thing`; there are 0 (");
    assert!(folder.vulclan("target --device interp").succeeds().contains("vulclan-target"));
    let name = vulclan::Device::list().unwrap().remove(0).name.to_uppercase();
    assert_eq!(
        folder.vulclan("target --device 0").succeeds(),
        folder.vulclan(&format!("target --device '{}'", &name[1..])).succeeds()
    );
}

#[test]
fn a_kernel_that_does_not_end_times_out() {
    let source = "kernel void k(volatile global uint *x) { for (int i = 0; i < 60000; i++) x[1] += x[0]; }";
    for device in ["", "--device interp"] {
        let finished = Folder::new()
            .with("k.cl", source)
            .vulclan(&format!("run k.cl --global 100000000 --arg zeros:2 --timeout 0.5 {device}"));
        finished.fails_with(2, "still running after 500ms");
    }
}

#[test]
fn printf_formats_numbers_vectors_and_strings() {
    let source = r#"kernel void k(global int *x) {
        x[1] = printf("%d|%5u|%-4x|%hhd|%ld|%c|%%\n", x[0], 7, 255, 200, -1L << 40, 'z');
        printf("%.2f|%e|%g|%v3hlf|%#v2hhx|%-6s|%.2s\n", 1.005f, 1234.5, 1e-5f, (float3)(1, 2, 3), (uchar2)(1, 171), x[0] ? "yes" : "no", "cut");
    }"#;
    let expected = "-3|    7|ff  |-56|-1099511627776|z|%\n\
                    1.00|1.234500e+03|1e-05|1.000000,2.000000,3.000000|0x1,0xab|yes   |cu\nx: int[2] = -3 0\nmatch";
    for (clang, device) in [(clangs()[0], ""), (clangs()[1], ""), (clangs()[0], "--device interp")] {
        let output = Folder::new()
            .with("k.cl", source)
            .env("VULCLAN_CLANG", clang)
            .vulclan(&format!("run k.cl --global 1 --arg -3,9 --check {device}"));
        assert!(output.stdout.starts_with(expected), "{output:?}");
    }
}

#[test]
fn printf_says_when_its_buffer_is_full() {
    let folder =
        Folder::new().with("k.cl", r#"kernel void k(global int *x) { atomic_min(x, printf("line %d\n", 1)); }"#);
    let finished = folder.vulclan("run k.cl --global 262144 --arg 0");
    assert!(finished.stderr.contains("the rest is lost") && finished.stdout.ends_with("line 1\nx: int[1] = -1\n"));
    assert_eq!(finished.stdout.lines().count() - 1, ((8 << 20) - 8) / 40);
}

#[test]
fn features_can_be_masked() {
    let folder = Folder::new().with("k.cl", "kernel void k(global T *x) { x[0] *= x[1]; }");
    folder.vulclan("compile k.cl -DT=char -o k.spv --without int8,fp16").succeeds();
    assert!(!String::from_utf8(folder.read("k.json")).unwrap().contains("Int8"));
    folder.vulclan("compile k.cl -DT=int -o k.spv --without int9").fails_with(2, "there is no feature `int9`");
    folder.tool("clang-22", "--target=spirv64 -DT=double -c k.cl -o double.spv").succeeds();
    let folder = folder.env("VULCLAN_WITHOUT", "fp64");
    folder.vulclan("run double.spv --global 1 --arg double:1,2").fails_with(2, "kernel `k`: it needs doubles (fp64)");
}

#[test]
fn specialization_constants_can_be_set() {
    let module = crate::support::assemble(
        "OpEntryPoint Kernel %k \"k\"\nOpDecorate %n SpecId 4\nOpDecorate %on SpecId 5\n%void = OpTypeVoid\n%bool = OpTypeBool\n\
         %long = OpTypeInt 64 0\n%n = OpSpecConstant %long 3\n%on = OpSpecConstantFalse %bool\n%square = OpSpecConstantOp %long IMul %n %n\n\
         %pointer = OpTypePointer CrossWorkgroup %long\n%k_t = OpTypeFunction %void %pointer\n%k = OpFunction %void None %k_t\n\
         %out = OpFunctionParameter %pointer\n%entry = OpLabel\n%value = OpSelect %long %on %square %n\nOpStore %out %value\n\
         OpReturn\nOpFunctionEnd",
    );
    let folder = Folder::new().with("m.spv", module);
    let run = |flags: &str| folder.vulclan(&format!("run m.spv --global 1 --arg long:0 --print 0 {flags}"));
    assert_eq!(run("").succeeds(), "3\n");
    assert_eq!(run("--spec 4=long:-70000 --spec 5=uchar:1").succeeds(), "4900000000\n");
    run("--spec 4=int:1").fails_with(2, "has 8 byte(s), not 4");
    run("--spec 4=double:1").fails_with(2, "is an integer, not a float");
    run("--spec 6=int:1").fails_with(2, "no specialization constant 6");
}

/// `cargo install` copies the package's commands, and nothing else.
#[test]
fn exec_works_with_what_cargo_installs() {
    let folder = Folder::new();
    for built in [env!("CARGO_BIN_EXE_vulclan"), env!("CARGO_BIN_EXE_vulclan-opencl-driver")] {
        folder.tool("cp", &format!("{} .", crate::support::quoted(built.as_ref()))).succeeds();
    }
    let listed = folder.tool("./vulclan", "exec -- clinfo").succeeds();
    assert!(listed.contains("Preferred work group size multiple (kernel)"), "{listed}");
}
