//! Building, linking and program binaries.

use std::ffi::CString;

use crate::support::*;

fn from_binary(cl: &Cl, binary: &[u8]) -> Result<Object, cl_int> {
    create!(clCreateProgramWithBinary(cl.context, 1, &cl.device, &binary.len(), &binary.as_ptr(), null_mut()))
}

fn binary_of(program: Object) -> Vec<u8> {
    let mut binary = vec![0u8; query!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))[0]];
    ok!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, [binary.as_mut_ptr()].as_mut_ptr().cast(), null_mut()));
    binary
}

fn compiled(cl: &Cl, source: &str) -> Object {
    let (program, header) = (
        cl.source(source),
        cl.source("inline int twice(int x) { return 2 * x; } int other(int); extern constant int table[];"),
    );
    ok!(clCompileProgram(program, 0, null(), null(), 1, &header, &c"lib/shared.h".as_ptr(), None, null_mut()));
    program
}

fn link(cl: &Cl, options: &str, inputs: &[Object]) -> (Object, cl_int) {
    let (mut status, options) = (1, CString::new(options).unwrap());
    (
        cl!(clLinkProgram(
            cl.context,
            0,
            null(),
            options.as_ptr(),
            inputs.len() as u32,
            inputs.as_ptr(),
            None,
            null_mut(),
            &mut status
        )),
        status,
    )
}

fn run(cl: &Cl, program: Object) -> Vec<i32> {
    cl.result_of(create!(clCreateKernel(program, c"k".as_ptr())).unwrap())
}

const MAIN: &str =
    "#include \"lib/shared.h\"\nkernel void k(global int *x) { x[0] = other(twice(1)); x[1] = table[1]; }";
const OTHER: &str =
    "#include \"lib/shared.h\"\nconstant int table[] = {7, 8}; int other(int x) { return twice(x) + 30; }";

#[test]
fn options_are_read_as_programs_write_them() {
    let (cl, folder) = (Cl::new(), tempfile::Builder::new().prefix("a path").tempdir().unwrap());
    std::fs::write(folder.path().join("h.h"), "#define FROM_HEADER 9").unwrap();
    let options =
        format!("-I\"{}\" -D S(x)=#x -D STEPS=x[0]=1;x[0]+=2; -DC='a' -cl-std=CL1.1 -w", folder.path().display());
    let source = "#include \"h.h\"\nkernel void k(global int *x) { STEPS x[1] = sizeof(S(abc)) + C; x[2] = FROM_HEADER; x[3] = __OPENCL_C_VERSION__; }";
    assert_eq!(cl.result_of(cl.kernel(source, &options)), [3, 101, 9, 110]);
    for bad in ["-fplugin=x.so", "-cl-std=CL9.9", "-Wp,-MD,file", "-D", "-I\"open"] {
        assert_eq!(cl.build(cl.source(source), bad), CL_INVALID_BUILD_OPTIONS, "{bad}");
    }
}

#[test]
fn a_failed_build_has_a_log_that_names_the_cause() {
    let cl = Cl::new();
    for (source, cause) in [
        ("kernel void k() { nothing; }", "undeclared identifier 'nothing'"),
        ("void f(void); kernel void k() { f(); }", "`f` is used but not defined"),
    ] {
        let program = cl.source(source);
        assert_eq!(cl.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
        assert!(cl.log(program).contains(cause), "{}", cl.log(program));
        assert_eq!(create!(clCreateKernel(program, c"k".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
    }
}

#[test]
fn objects_and_libraries_link_through_their_binaries() {
    let cl = Cl::new();
    let reloaded = |program| from_binary(&cl, &binary_of(program)).unwrap();
    let (main, library) =
        (reloaded(compiled(&cl, MAIN)), reloaded(link(&cl, "-create-library", &[compiled(&cl, OTHER)]).0));
    let (linked, status) = link(&cl, "", &[library, main]);
    assert_eq!((status, run(&cl, reloaded(linked))), (CL_SUCCESS, vec![34, 8, 0, 0]));

    let rival = compiled(&cl, "int other(int x) { return x; }");
    for (inputs, cause) in
        [(&[main][..], "is used but not defined"), (&[main, library, rival], "`other` is defined twice")]
    {
        let (failed, status) = link(&cl, "", inputs);
        assert!(status == CL_LINK_PROGRAM_FAILURE && cl.log(failed).contains(cause), "{status}: {}", cl.log(failed));
    }
}

#[test]
fn linked_sources_share_their_variables() {
    let cl = Cl::new();
    let sources = [
        "extern global int count, *global cursor; void advance(void); static global int own = 100;
         kernel void k(global int *x) { advance(); x[0] = ++count; x[1] = *cursor; x[2] = own++; }",
        "global int count = 10; static global int own = 1; void advance(void) { count += own++; }",
        "extern global int count; global int *global cursor = &count;",
    ];
    let objects = sources.map(|source| cl.source(source));
    for object in objects {
        ok!(clCompileProgram(object, 0, null(), c"-cl-std=CL3.0".as_ptr(), 0, null(), null(), None, null_mut()));
    }
    let (linked, status) = link(&cl, "", &objects);
    assert_eq!((status, run(&cl, linked), run(&cl, linked)), (CL_SUCCESS, vec![12, 12, 100, 0], vec![15, 15, 101, 0]));
}

#[test]
fn functions_that_differ_only_in_their_operands_do_not_link() {
    let cl = Cl::new();
    let define = |body: &str| compiled(&cl, &format!("int f(int a, int b) {{ return {body}; }}"));
    assert_eq!(link(&cl, "", &[define("a - b"), define("b - a")]).1, CL_LINK_PROGRAM_FAILURE);
}

#[test]
fn a_build_does_not_depend_on_the_hosts_signals_or_folder() {
    if !is_child() {
        return drop(run_child(&[]));
    }
    // SAFETY: neither installs a handler.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
    }
    let (cl, folder) = (Cl::new(), tempfile::tempdir().unwrap());
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    std::fs::write(folder.path().join("lib/shared.h"), "#error the embedded header comes first").unwrap();
    std::env::set_current_dir(&folder).unwrap();
    assert_eq!(run(&cl, link(&cl, "", &[compiled(&cl, MAIN), compiled(&cl, OTHER)]).0), [34, 8, 0, 0]);
    // clang stops at this option before it reads its input.
    assert_eq!(
        cl.build(cl.source(&" ".repeat(4 << 20)), "-Werror=unknown-warning-option -Wno-such-warning"),
        CL_BUILD_PROGRAM_FAILURE
    );
}

#[test]
fn variables_get_the_alignment_that_they_ask_for() {
    let cl = Cl::new();
    for space in ["global", "constant"] {
        let source = format!(
            "{space} int v[2] __attribute__((aligned(4096))) = {{5, 6}};
             kernel void k(global int *x) {{ x[0] = ((size_t)v + x[2]) % 4096; x[1] = v[x[2] + 1]; }}"
        );
        assert_eq!(cl.result_of(cl.kernel(&source, "-cl-std=CL3.0")), [0, 6, 0, 0]);
    }
}

#[test]
fn a_binary_of_version_1_still_runs_and_any_damage_is_noticed() {
    let (cl, binary) = (Cl::new(), include_bytes!("../../../tests/formats/program-1.bin"));
    let program = from_binary(&cl, binary).unwrap();
    assert_eq!((cl.build(program, ""), run(&cl, program)), (CL_SUCCESS, vec![34, 8, 0, 0]));
    for place in 0..binary.len() {
        let mut damaged = binary.to_vec();
        damaged[place] ^= 1 << (place % 8);
        assert_eq!([from_binary(&cl, &damaged), from_binary(&cl, &damaged[..=place])], [Err(CL_INVALID_BINARY); 2]);
        assert!(place == 0 || from_binary(&cl, &binary[..place]) == Err(CL_INVALID_BINARY));
    }
}

#[test]
fn a_kernel_that_is_refused_does_not_affect_the_others() {
    let cl = Cl::new();
    let program = cl.source("int f(int x) { return x ? f(x - 1) : 0; } kernel void refused(global int *x) { *x = f(*x); } kernel void k(global int *x) { *x = 3; }");
    let mut kernels = [null_mut(); 2];
    assert_eq!(cl.build(program, ""), CL_SUCCESS);
    ok!(clCreateKernelsInProgram(program, 2, kernels.as_mut_ptr(), null_mut()));
    assert_eq!(cl.result_of(kernels[1])[0], 3);
    set(kernels[0], 0, &null_mut::<()>());
    assert_eq!(
        cl!(clEnqueueNDRangeKernel(cl.queue, kernels[0], 1, null(), &1, null(), 0, null(), null_mut())),
        CL_INVALID_PROGRAM_EXECUTABLE
    );
    assert_eq!(cl.build(program, ""), CL_INVALID_OPERATION);
}

/// Kernels that clang accepts and lowering does not, each with words of its error.
const REFUSED: [(&str, &str); 2] = [
    (
        "int f(int x) { return x ? f(x - 1) : 0; } kernel void recursive(global int *x) { *x = f(*x); }",
        "`f` is recursive",
    ),
    (
        "kernel void large(global int *x) { int a[1 << 27]; a[x[0]] = 1; x[0] = a[x[1]]; }",
        "private variables take more than",
    ),
];

#[test]
fn a_build_fails_if_every_kernel_is_refused() {
    let cl = Cl::new();
    for refused in [&REFUSED[..1], &REFUSED[1..], &REFUSED] {
        let program = cl.source(&refused.iter().map(|(source, _)| *source).collect::<String>());
        assert_eq!(cl.build(program, ""), CL_BUILD_PROGRAM_FAILURE, "{refused:?}");
        assert_eq!(query!(i32, clGetProgramBuildInfo(program, cl.device, CL_PROGRAM_BUILD_STATUS)), [CL_BUILD_ERROR]);
        let log = cl.log(program);
        assert!(refused.iter().all(|(_, cause)| log.contains(cause)), "{log}");
    }
}

#[test]
fn the_log_names_a_refused_kernel_and_the_others_still_run() {
    let cl = Cl::new();
    for (refused, cause) in REFUSED {
        let program = cl.source(&format!("{refused} kernel void k(global int *x) {{ *x = 3; }}"));
        assert_eq!(cl.build(program, ""), CL_SUCCESS);
        assert!(cl.log(program).contains(cause), "{}", cl.log(program));
        assert_eq!(run(&cl, program)[0], 3);
    }
}

#[test]
fn arguments_and_attributes_are_described_as_written() {
    let cl = Cl::new();
    let source = "typedef uint index; __attribute__((vec_type_hint(uchar4), reqd_work_group_size(2, 1, 1)))
        kernel void k(const global index *restrict list, write_only image2d_t image, sampler_t s) {}";
    let kernel = cl.kernel(source, "-cl-kernel-arg-info");
    let name = |index, name| text(query!(u8, clGetKernelArgInfo(kernel, index, name)));
    assert_eq!(
        [name(0, CL_KERNEL_ARG_NAME), name(0, CL_KERNEL_ARG_TYPE_NAME), name(2, CL_KERNEL_ARG_TYPE_NAME)],
        ["list", "index*", "sampler_t"]
    );
    assert_eq!(
        query!(u64, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER)),
        [CL_KERNEL_ARG_TYPE_CONST as u64 | CL_KERNEL_ARG_TYPE_RESTRICT as u64]
    );
    assert_eq!(
        query!(u32, clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_ACCESS_QUALIFIER)),
        [CL_KERNEL_ARG_ACCESS_WRITE_ONLY]
    );
    assert_eq!(
        text(query!(u8, clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES))),
        "vec_type_hint(uchar4) reqd_work_group_size(2,1,1)"
    );
}

#[test]
fn printf_reaches_standard_output_in_order() {
    if !is_child() {
        return assert!(run_child(&[]).contains("first 1,2\nsecond\n"));
    }
    let cl = Cl::new();
    for text in ["\"first %v2d\\n\", (int2)(1, 2)", "\"%s\\n\", \"second\""] {
        cl.launch(cl.kernel(&format!("kernel void k() {{ printf({text}); }}"), ""), 1, &[]);
    }
    ok!(clFinish(cl.queue));
}

#[test]
fn a_shader_is_no_intermediate_language() {
    let (cl, folder) = (Cl::new(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("s.comp"), "#version 450\nvoid main() {}").unwrap();
    let compiled = command("glslangValidator").args(["-V", "s.comp"]).current_dir(folder.path()).output().unwrap();
    assert!(compiled.status.success(), "{}", both_streams(&compiled));
    let il = std::fs::read(folder.path().join("comp.spv")).unwrap();
    assert_eq!(create!(clCreateProgramWithIL(cl.context, il.as_ptr().cast(), il.len())), Err(CL_INVALID_VALUE));
}
