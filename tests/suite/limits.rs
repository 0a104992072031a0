//! Input past a limit is refused by name, in 1 GB of memory; and input that is only deep or long is taken.

use crate::support::{Finished, Folder, assemble};

const COMPILE: &str = "compile m.spv -o out.spv";
const INTERPRET: &str = "run m.spv --device interp --global 1 --arg int:0";

fn capped(folder: &Folder, arguments: &str) -> Finished {
    folder.tool("prlimit", &format!("--as=1000000000 {} {arguments}", env!("CARGO_BIN_EXE_vulclan")))
}

fn repeated(count: usize, text: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| text(index, index + 1) + "\n").collect()
}

/// A kernel with the buffer `%out`, whose first block has begun. `declarations` may hold functions.
fn module(declarations: &str, body: &str) -> Folder {
    let text = format!(
        "OpEntryPoint Kernel %k \"k\"\n%void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n\
         %one = OpConstant %uint 1\n%out_t = OpTypePointer CrossWorkgroup %uint\n%k_t = OpTypeFunction %void %out_t\n\
         {declarations}\n%k = OpFunction %void None %k_t\n%out = OpFunctionParameter %out_t\n%entry = OpLabel\n\
         {body}\nOpReturn\nOpFunctionEnd"
    );
    Folder::new().with("m.spv", assemble(&text))
}

fn compiled(source: &str) -> Folder {
    let folder = Folder::new().with("k.cl", source);
    folder.tool("clang-22", "--target=spirv64 -cl-std=CL3.0 -O0 -c k.cl -o m.spv").succeeds();
    folder
}

#[track_caller]
fn both_refuse(folder: &Folder, message: &str) {
    [COMPILE, INTERPRET].into_iter().for_each(|command| capped(folder, command).fails_with(2, message));
}

#[test]
fn large_files() {
    let folder = module("", "");
    let mut many_ids = folder.read("m.spv");
    many_ids[12..16].fill(0xff);
    many_ids[16..20].fill(0);
    many_ids.extend([0x2_0013u32, 0x7fff_ffff].map(u32::to_le_bytes).concat());
    both_refuse(&Folder::new().with("m.spv", many_ids), "at most 4194303 IDs");

    std::fs::File::options().write(true).open(folder.path("m.spv")).unwrap().set_len(1 << 40).unwrap();
    both_refuse(&folder, "limit of 128 MiB");
    capped(&folder, "compile /dev/zero -o out.spv").fails_with(2, "limit of 128 MiB");
    capped(&folder, "compile /dev/null --target /dev/zero -o out.spv").fails_with(2, "limit of 128 MiB");
}

#[test]
fn large_and_deep_types() {
    let structs = |count, members| {
        let declare = |inner, outer| format!("%s{outer} = OpTypeStruct{}", format!(" %s{inner}").repeat(members));
        format!("%s0 = OpTypeInt 8 0\n{}%value = OpConstantNull %s{count}\n", repeated(count, declare))
    };
    both_refuse(&module(&structs(20_000, 1), "%copy = OpCopyObject %s20000 %value"), "types nest more than 128 deep");
    both_refuse(&module(&structs(40, 2), "%copy = OpCopyObject %s40 %value"), "a type is larger than");

    let by_value = "%f_t = OpTypeFunction %void %s30\n%f = OpFunction %void None %f_t\n%p = OpFunctionParameter %s30\n\
                    %start = OpLabel\nOpReturn\nOpFunctionEnd";
    let folder = module(&(structs(30, 2) + by_value), "%call = OpFunctionCall %void %f %value");
    both_refuse(&folder, "more than 16384 members");
    both_refuse(
        &module("%v = OpTypeVector %uint 1000000", "%u = OpUndef %v\n%copy = OpCopyObject %v %u"),
        "more than 16 lanes",
    );
}

/// Each function calls the next `calls` times, and the last runs `body` on `%p`.
fn call_tree(depth: usize, calls: usize, declarations: &str, body: &str) -> Folder {
    let function = |index: usize, parameter: &str, body: &str| {
        format!(
            "%f{index} = OpFunction %void None %k_t\n{parameter} = OpFunctionParameter %out_t\n%l{index} = OpLabel\n\
             {body}\nOpReturn\nOpFunctionEnd\n"
        )
    };
    let callers = repeated(depth, |at, next| {
        let body = repeated(calls, |call, _| format!("%c{at}_{call} = OpFunctionCall %void %f{next} %p{at}"));
        function(at, &format!("%p{at}"), &body)
    });
    module(
        &format!("{declarations}\n{callers}{}", function(depth, "%p", body)),
        "%call = OpFunctionCall %void %f0 %out",
    )
}

#[test]
fn deep_calls() {
    let folder = call_tree(1000, 1, "", "OpStore %p %one");
    capped(&folder, COMPILE).succeeds();
    assert!(capped(&folder, INTERPRET).succeeds().ends_with("= 1\n"));
    both_refuse(&call_tree(20_000, 1, "", ""), "calls nest past the limit of 1024 levels");
    both_refuse(&call_tree(60, 2, "", ""), "inlining takes it past the limit of 2000000 instructions");
}

#[test]
fn instructions_that_each_become_many() {
    let types =
        "%n = OpConstant %uint 16384\n%array = OpTypeArray %uint %n\n%array_p = OpTypePointer CrossWorkgroup %array";
    let copies = repeated(1000, |at, _| format!("%v{at} = OpLoad %array %q\nOpStore %q %v{at}"));
    both_refuse(&module(types, &format!("%q = OpBitcast %array_p %out\n{copies}")), "limit of 2000000 instructions");

    let copy = "%q = OpPtrAccessChain %out_t %p %n\nOpCopyMemorySized %q %p %n";
    let folder = call_tree(4, 16, "%n = OpConstant %uint 256", copy);
    capped(&folder, COMPILE).fails_with(2, "lowering takes it past the limit of 4000000 instructions");
}

#[test]
fn deep_control_flow() {
    let test = |at: usize| format!("%x{at} = OpLoad %uint %out Volatile\n%c{at} = OpIEqual %bool %x{at} %one");
    let nest = |depth: usize, enter: &dyn Fn(usize, usize) -> String, leave: &dyn Fn(usize, usize) -> String| {
        let entries = repeated(depth, |at, next| format!("%in{at} = OpLabel\n{}\n{}", test(at), enter(at, next)));
        let exits = repeated(depth, |at, _| format!("%out{} = OpLabel\n{}", depth - at, leave(depth - at - 1, at)));
        module(
            "",
            &format!("OpBranch %in0\n{entries}%in{depth} = OpLabel\nOpBranch %out{depth}\n{exits}%out0 = OpLabel"),
        )
    };
    let loops = nest(20_000, &|_, next| format!("OpBranch %in{next}"), &|outer, _| {
        format!("OpBranchConditional %c{outer} %in{outer} %out{outer}")
    });
    both_refuse(&loops, "loops nest past the limit of 100 levels");

    let conditions = nest(3000, &|at, next| format!("OpBranchConditional %c{at} %in{next} %out{next}"), &|outer, _| {
        format!("OpStore %out %one Volatile\nOpBranch %out{outer}")
    });
    capped(&conditions, COMPILE).succeeds();
    assert!(capped(&conditions, INTERPRET).succeeds().ends_with("= 1\n"));
}

#[test]
fn large_variables() {
    let with = |outside: &str, inside: &str| {
        compiled(&format!("{outside} kernel void k(global int *p) {{ {inside} p[0] = a[p[0]]; }}"))
    };
    let private = with("", "int a[1 << 27]; a[*p] = 1;");
    capped(&private, COMPILE).fails_with(2, "private variables take more than");
    capped(&private, "run m.spv --device interp --global 64 --local 64 --arg int:0").fails_with(2, "the interpreter");
    // This is within the limits, and the system's memory is not enough.
    capped(&private, "run m.spv --device interp --global 4 --local 4 --arg int:0").fails_with(2, "no memory left");
    capped(&with("", "local int a[1 << 27]; a[*p] = 1;"), INTERPRET).fails_with(2, "bytes of local memory");
    both_refuse(&with("constant int a[1 << 27] = {};", ""), "limit of 64 MiB");
    both_refuse(&with("global int a[1 << 28];", ""), "limit of 64 MiB");
}

#[test]
fn large_arguments() {
    let folder = module("", "OpStore %out %one");
    let run = |value: &str| capped(&folder, &format!("run m.spv --device interp --global 1 --arg int:{value}"));
    run("zeros:2000000000").fails_with(2, "the limit for a buffer");
    run("zeros:1000000000").fails_with(2, "no memory left");
    run("zeros:100000000").fails_with(2, "no memory left");

    let case = "[config]\nprogram_source_file: m.spv\n[test]\narg_out: 0 buffer uint[1000000000] repeat 0\n";
    let finished = capped(&folder.with("a.program_test", case), "test a.program_test --device interp");
    assert!(finished.stdout.contains("limit of 1 GiB for a test"), "{finished:?}");
}

#[test]
fn an_endless_kernel_stops_at_the_limit_on_steps() {
    let folder = compiled("kernel void k(volatile global int *p) { while (*p == 0) {} }");
    let folder = folder.env("VULCLAN_MAX_STEPS", "1e6");
    capped(&folder, INTERPRET).fails_with(2, "limit of 1000000 steps; if it does end, raise VULCLAN_MAX_STEPS");
    capped(&folder.env("VULCLAN_MAX_STEPS", "many"), INTERPRET).fails_with(2, "not `many`");
}

#[test]
fn deep_text() {
    let nested = |open: &str, inner: &str, close: &str| open.repeat(100_000) + inner + &close.repeat(100_000);
    let folder = Folder::new()
        .with("a.ir", format!("vulclan-ir 1\nglobal @a local {} align=4\n", nested("[1 x ", "i32", "]")))
        .with("a.wgsl", format!("@compute @workgroup_size(1) fn k() {{ let x = {}; }}", nested("(", "1", ")")))
        .with(
            "b.wgsl",
            format!("@compute @workgroup_size(1) fn k() {{ let x = {}1{}; }}", "(".repeat(1000), ")".repeat(1000)),
        )
        .with("a.json", nested("[", "", "]"));
    capped(&folder, "compile a.ir -o out.spv").fails_with(2, "types nest more than 128 deep");
    capped(&folder, "compile a.wgsl -o out.spv").fails_with(2, "past the limit of 32768");
    capped(&folder, "compile b.wgsl -o out.spv").fails_with(2, "recursion limit");
    capped(&folder, "compile a.ir --target a.json -o out.spv").fails_with(2, "not a target");
}

#[test]
fn wgsl_that_grows() {
    let compile = |outside: &str, inside: &str| {
        let buffer = "@group(0) @binding(0) var<storage, read_write> x: u32;";
        let source = format!("{buffer} {outside} @compute @workgroup_size(1) fn k() {{ {inside} }}");
        capped(&Folder::new().with("a.wgsl", source), "compile a.wgsl -o out.spv")
    };
    let doubling = repeated(26, |this, next| format!("const a{next} = array(a{this}, a{this});"));
    compile(&format!("{doubling} const a0 = 1u;"), "").fails_with(2, "limit of 4194304 tokens");
    compile("", &format!("const a0 = 1u; {doubling}")).fails_with(2, "limit of 4194304 tokens");
    let arms = repeated(30_000, |this, _| format!("if x == {this} {{ x = 1; }} else"));
    compile("", &format!("{arms} {{}}")).fails_with(2, "past the limit of 32768");

    let sums = repeated(30, |this, next| format!("const a{next} = a{this} + a{this};"));
    compile(&format!("const a0 = 1u; {sums} /* /* */ {} */", "-".repeat(1 << 20)), "x = a30;").succeeds();
}
