//! Compute shaders as input: WGSL through naga, GLSL through glslang, and their SPIR-V.

use std::path::{Path, PathBuf};

use vulclan::{Arg, BuildOptions, Device, ErrorKind, Program, WorkSize};

use crate::support::{Folder, checked_device, quoted, reports, weak_target};

const SCALE_WGSL: &str = "
struct Settings { count: u32, factor: f32 }
@group(1) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(3) var<storage, read_write> points: array<vec2f>;
@group(0) @binding(1) var<storage> steps: array<i32>;
@group(2) @binding(2) var<storage> unused: f32;
@compute @workgroup_size(2) fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < settings.count { points[id.x] = points[id.x] * settings.factor + f32(steps[arrayLength(&steps) - 1]); }
}";

fn shaders_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders")
}

fn glsl_cases() -> Vec<PathBuf> {
    let files = std::fs::read_dir(shaders_folder()).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "comp")).collect()
}

fn glsl(body: &str) -> String {
    format!("#version 450\nlayout(local_size_x = 4) in;\nlayout(binding = 0) buffer B {{ uint x[]; }};\n{body}")
}

/// The body starts on line 3.
fn wgsl(declarations: &str, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> x: array<u32>; {declarations}\n\
         @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{\n{body}\n}}"
    )
}

/// The case in `source`, for another program.
fn case_for(source: &str, program: &str) -> String {
    let case = source.split_once("[config]").unwrap().1.split_once("!*/").unwrap().0;
    format!("[config]\nprogram_source_file: {program}{case}")
}

#[track_caller]
fn all_pass(folder: &Folder, arguments: &str, count: usize) {
    let reports = reports(folder, arguments);
    assert!(reports.len() == count && reports.iter().all(|report| report.starts_with("pass ")), "{reports:#?}");
}

#[test]
fn cases_pass_on_the_interpreter_and_on_devices() {
    let folder = Folder::new().with("weak.json", weak_target().to_json());
    let count = std::fs::read_dir(shaders_folder()).unwrap().count();
    for flags in ["--device interp", "--check", "--check --target weak.json"] {
        all_pass(&folder, &format!("{} {flags}", quoted(&shaders_folder())), count);
    }
}

#[test]
fn cases_pass_as_spirv_of_every_version_and_form() {
    let forms = [
        ("oldest", "--target-env vulkan1.0", None),
        ("newest", "--target-env vulkan1.3 -g", None),
        ("optimised", "--target-env vulkan1.1", Some("-O --strip-debug")),
    ];
    let (mut folder, mut count) = (Folder::new(), 0);
    for (path, (form, flags, optimiser)) in glsl_cases().iter().flat_map(|path| forms.map(|form| (path, form))) {
        let (source, name) =
            (std::fs::read_to_string(path).unwrap(), format!("{form}-{}", path.file_stem().unwrap().display()));
        // Sub-group operations and the memory model need SPIR-V 1.3.
        if form == "oldest" && source.contains("GL_KHR") {
            continue;
        }
        folder.tool("glslangValidator", &format!("{flags} {} -o {name}.spv", quoted(path))).succeeds();
        if let Some(passes) = optimiser {
            folder.tool("spirv-opt", &format!("--scalar-block-layout {passes} {name}.spv -o {name}.spv")).succeeds();
        }
        folder = folder.with(&format!("{name}.program_test"), case_for(&source, &format!("{name}.spv")));
        count += 1;
    }
    all_pass(&folder, ". --check", count);
}

#[test]
fn the_library_orders_parameters_by_binding_and_finds_lengths() {
    let device = checked_device();
    let kernel = Program::from_wgsl(SCALE_WGSL, &BuildOptions::new()).unwrap().kernel("scale", &device).unwrap();
    let described = kernel
        .parameters()
        .iter()
        .map(|p| (&*p.name, p.binding.map(|at| [at.set, at.binding]), p.element_type.as_deref(), p.is_read_only));
    assert_eq!(
        described.collect::<Vec<_>>(),
        [
            ("steps", Some([0, 1]), Some("int"), true),
            ("points", Some([0, 3]), Some("float2"), false),
            ("settings", Some([1, 0]), None, true)
        ]
    );
    let settings = device.buffer_from(&[3, 2f32.to_bits()]).unwrap();
    for steps in [&[7][..], &[1, 2, -3]] {
        let start: Vec<f32> = (0..8u8).map(f32::from).collect();
        let (points, last) = (device.buffer_from(&start).unwrap(), *steps.last().unwrap() as f32);
        let args =
            [Arg::buffer(&device.buffer_from::<i32>(steps).unwrap()), Arg::buffer(&points), Arg::buffer(&settings)];
        kernel.launch(&WorkSize::groups(&[2]), &args).unwrap();
        let expected: Vec<f32> = start.iter().map(|&x| if x < 6.0 { x * 2.0 + last } else { x }).collect();
        assert_eq!(points.to_vec::<f32>().unwrap(), expected);
    }
    let error = kernel.launch(&WorkSize::groups(&[1]), &[Arg::null(), Arg::null(), Arg::null()]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
}

#[test]
fn blocks_that_share_a_binding_share_an_argument() {
    let source = glsl(
        "layout(binding = 0) readonly buffer F { vec2 f[]; };\nvoid main() { if (gl_LocalInvocationIndex == 0) x[0] = uint(f[1].y) + f.length(); }",
    );
    let device = checked_device();
    let kernel = Program::from_glsl(&source, &BuildOptions::new()).unwrap().kernel("main", &device).unwrap();
    let x = device.buffer_from(&[0f32, 0.0, 0.0, 40.0, 0.0]).unwrap();
    kernel.launch(&WorkSize::groups(&[1]), &[Arg::buffer(&x)]).unwrap();
    assert_eq!((x.to_vec::<u32>().unwrap()[0], kernel.parameters()[0].is_read_only), (42, false));
}

#[test]
fn run_binds_by_set_and_binding() {
    let folder = Folder::new().with("s.wgsl", SCALE_WGSL);
    let run = |flags: &str| folder.vulclan(&format!("run s.wgsl --timeout 60 --check {flags}"));
    let rest = "--bind 0:3=range:2 --bind 1:0=uint:2,float:0.5";
    let output = run(&format!("--groups 1 {rest} --bind steps=5,10")).succeeds();
    assert!(output.starts_with("points: float2[2] = (10.0 10.5) (11.0 11.5)\nmatch"), "{output}");
    let finished = run(&format!("--global 2 {rest} --arg 1 --bind 2:2=0 --print 0:3"));
    assert!(finished.stderr.contains("does not use 2:2") && finished.succeeds().starts_with("1.0 1.5\n2.0 2.5\n"));
    run(&format!("--groups 1 {rest}")).fails_with(2, "takes 1 more argument(s) (0:1 int *steps)");
    run(&format!("--groups 1 {rest} --bind points=1,2")).fails_with(2, "`points` is bound twice");
    run(&format!("--groups 1 {rest} --bind stepz=1")).fails_with(2, "has no argument `stepz`");
    run(&format!("--global 3 {rest} --arg 1")).fails_with(2, "not a multiple of the local size");

    folder.vulclan("compile s.wgsl -o s.spv").succeeds();
    folder.tool("spirv-val", "--target-env vulkan1.2 s.spv").succeeds();
    let interface: serde_json::Value = serde_json::from_slice(&folder.read("s.json")).unwrap();
    assert_eq!(interface["kernels"][0]["arguments"][1]["shader_binding"], serde_json::json!([0, 3]));
}

#[test]
fn glsl_takes_macros_headers_and_push_constants() {
    let source = glsl(
        "layout(push_constant) uniform P { uint a, b; };\n#include \"step.glsl\"\nvoid main() { x[gl_LocalInvocationIndex] = STEP * BASE + a * b; }",
    );
    let source = source.replacen('\n', "\n#extension GL_GOOGLE_include_directive : require\n", 1);
    let folder = Folder::new().with("s.comp", source).with("lib/step.glsl", "#define STEP gl_LocalInvocationIndex\n");
    let output =
        folder.vulclan("run s.comp --timeout 60 -D BASE=10 -I lib --groups 1 --bind 0:0=zeros:4 --bind push=2,3");
    assert_eq!(output.succeeds(), "x: uint[4] = 6 16 26 36\n");
}

#[test]
fn the_sanitizer_finds_faults_with_their_lines() {
    let shared = "var<workgroup> tile: array<u32, 4>;";
    let exchange = |barrier| format!("x[i] = i + 1;\n{barrier}();\nx[i + 4] = x[3 - i];");
    let in_main = |body: &str| {
        glsl(&format!("shared uint tile[4];\nvoid main() {{ uint i = gl_LocalInvocationIndex;\n{body}\n}}"))
    };
    let faults = [
        ("wgsl", wgsl(shared, "tile[i] = i + 1;\nx[i] = tile[3 - i];"), "at line 4 has a data race"),
        ("wgsl", wgsl("", &exchange("workgroupBarrier")), "at line 5 has a data race"),
        ("wgsl", wgsl("", "x[i + 5] = 1;"), "(3, 0, 0) at line 3 writes"),
        ("wgsl", wgsl(shared, "\nx[i] = tile[i + 1];"), "(3, 0, 0) at line 4 reads"),
        ("comp", in_main(&exchange("barrier")), "at line 8 has a data race"),
        ("comp", in_main("x[i] = tile[i];"), "at line 6 stores an uninitialised value, from local variable `tile`"),
        ("comp", in_main("if (i < 2) barrier();"), "at line 6 waits at a divergent barrier"),
    ];
    let run = |extension: &str, source: &str| {
        let folder = Folder::new().with(&format!("s.{extension}"), source);
        folder.vulclan(&format!("run s.{extension} --timeout 60 --check --groups 1 --bind 0:0=zeros:8"))
    };
    faults.iter().for_each(|(extension, source, message)| run(extension, source).fails_with(1, message));
    let ordered = run("wgsl", &wgsl("", &exchange("storageBarrier"))).succeeds();
    assert!(ordered.starts_with("x: uint[8] = 1 2 3 4 4 3 2 1\n"), "{ordered}");
}

#[test]
fn what_cannot_be_run_is_named() {
    let image = "layout(binding = 1, r32ui) uniform uimage2D image;";
    let refused = [
        ("wgsl", wgsl("", "x[0] = nothing;"), "s.wgsl:3:8"),
        ("wgsl", wgsl("", "x[0] = 1.5f;"), "s.wgsl:3:"),
        ("wgsl", wgsl("override N: u32;", "x[0] = N;"), "-D N=VALUE"),
        ("wgsl", "@fragment fn main() {}".into(), "a shader of the Fragment stage"),
        (
            "wgsl",
            wgsl("@group(0) @binding(1) var t: texture_cube<f32>;", "x[0] = textureDimensions(t).x;"),
            "`t`, of the kind DimCube",
        ),
        (
            "wgsl",
            wgsl("@group(0) @binding(1) var t: texture_2d<u32>;", "x[0] = textureLoad(t, vec2(0), 1).x;"),
            "line 3: a mip level",
        ),
        ("comp", glsl("void main() { x[0] = nothing; }"), "s.comp:4: 'nothing'"),
        (
            "comp",
            glsl("layout(binding = 1) buffer M { uint y; } many[2];\nvoid main() { many[1].y = 0; }"),
            "the array of bindings `many`",
        ),
        ("comp", glsl(&format!("{image}\nvoid main() {{ imageAtomicAdd(image, ivec2(0), 1); }}")), "line 5: "),
        ("frag", "#version 450\nvoid main() {}".into(), "the frag stage"),
    ];
    for (extension, source, message) in refused {
        let folder = Folder::new().with(&format!("s.{extension}"), source);
        folder.vulclan(&format!("compile s.{extension} -o s.spv")).fails_with(2, message);
    }
    let folder =
        Folder::new().with("s.wgsl", wgsl("override N = 1u;", "x[0] = N;")).with("s.comp", glsl("void main() {}"));
    folder.vulclan("compile s.wgsl -o s.spv -D M=1").fails_with(2, "no override `M`");
    folder.vulclan("compile s.wgsl -o s.spv -D N=1.5").fails_with(2, "not a value of the type");
    folder.env("PATH", "").vulclan("compile s.comp -o s.spv").fails_with(2, "apt install glslang-tools");
}

#[test]
fn a_long_chain_of_operators_does_not_overflow_the_stack() {
    let source = wgsl("", &format!("x[i] = i{};", " + i".repeat(20_000)));
    let device = Device::interpreter();
    let kernel = Program::from_wgsl(&source, &BuildOptions::new()).unwrap().kernel("main", &device).unwrap();
    let x = device.buffer(16).unwrap();
    kernel.launch(&WorkSize::groups(&[1]), &[Arg::buffer(&x)]).unwrap();
    assert_eq!(x.to_vec::<u32>().unwrap(), [0, 20_001, 40_002, 60_003]);
}

#[test]
fn damaged_spirv_never_causes_a_panic() {
    use vulclan_runtime::{BuildOptions, Program};

    let (folder, mut rng, mut accepted) = (Folder::new(), fastrand::Rng::with_seed(1), 0);
    for path in glsl_cases() {
        folder.tool("glslangValidator", &format!("--target-env vulkan1.1 {} -o s.spv", quoted(&path))).succeeds();
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(&folder.read("s.spv"));
        for _ in 0..1000 {
            let mut damaged = words.clone();
            let place = rng.usize(5..words.len());
            damaged[place] = [rng.u32(..words[3]), words[place] ^ 1 << rng.u32(..4), u32::MAX][rng.usize(..3)];
            let program = Program::from_spirv(bytemuck::cast_slice(&damaged), &BuildOptions::new());
            accepted += usize::from(program.and_then(|program| program.module("main")).is_ok());
        }
    }
    assert!(accepted > 100, "the damage hardly ever got past the first checks");
}

#[test]
fn a_shader_can_be_blamed_and_saved_as_ir() {
    use vulclan_runtime::{BuildOptions, Program, Target, ir_text};

    let path = shaders_folder().join("layouts.comp");
    let program = Program::from_file(&path, &BuildOptions::new(), &Target::default()).unwrap();
    let folder = Folder::new()
        .with("s.ir", ir_text(&program.module("main").unwrap()))
        .with("s.program_test", case_for(&std::fs::read_to_string(&path).unwrap(), "s.ir\nkernel_name: main"));
    all_pass(&folder, "s.program_test --check", 1);
    assert!(folder.vulclan(&format!("blame {}", quoted(&path))).succeeds().contains("the device agrees"));
}

#[test]
fn a_copy_between_layouts_moves_each_member() {
    let source = r#"
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        OpDecorate %Block BufferBlock
        OpMemberDecorate %Block 0 Offset 0
        OpMemberDecorate %Block 0 RowMajor
        OpMemberDecorate %Block 0 MatrixStride 8
        OpMemberDecorate %Block 1 Offset 16
        OpMemberDecorate %Block 1 ColMajor
        OpMemberDecorate %Block 1 MatrixStride 16
        %void = OpTypeVoid
        %entry = OpTypeFunction %void
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %column = OpTypeVector %float 2
        %matrix = OpTypeMatrix %column 2
        %Block = OpTypeStruct %matrix %matrix
        %to_block = OpTypePointer Uniform %Block
        %to_member = OpTypePointer Uniform %matrix
        %to_own = OpTypePointer Function %matrix
        %first = OpConstant %int 0
        %second = OpConstant %int 1
        %buffer = OpVariable %to_block Uniform
        %main = OpFunction %void None %entry
        %start = OpLabel
        %own = OpVariable %to_own Function
        %from = OpAccessChain %to_member %buffer %first
        %to = OpAccessChain %to_member %buffer %second
        OpCopyMemory %own %from
        OpCopyMemory %to %own
        OpReturn
        OpFunctionEnd"#;
    let folder = Folder::new().with("s.spvasm", source);
    folder.tool("spirv-as", "--target-env vulkan1.0 s.spvasm -o s.spv").succeeds();
    folder.tool("spirv-val", "--target-env vulkan1.0 s.spv").succeeds();
    let output = folder.vulclan("run s.spv --timeout 60 --check --groups 1 --bind 0:0=range:10").succeeds();
    assert!(output.contains("float[10] = 0.0 1.0 2.0 3.0 0.0 2.0 6.0 7.0 1.0 3.0\nmatch"), "{output}");
}
