//! Bad input gets one clear message, and leaves no file behind.

use crate::support::Folder;

const KERNEL: &str = "kernel void k(global float *x, int n) { x[0] = atan(x[n]); }";

#[track_caller]
fn is_refused(folder: &Folder, arguments: &str, message: &str) {
    let before = folder.file_names();
    let finished = folder.vulclan(arguments);
    assert!(finished.stderr.lines().count() == 1 && finished.stdout.is_empty(), "{finished:#?}");
    finished.fails_with(2, message);
    assert_eq!(folder.file_names(), before);
}

#[test]
fn a_clang_error_is_shown_as_clang_gave_it() {
    let folder = Folder::new().with("k.cl", "kernel void k() {\n  oops;\n}");
    let finished = folder.vulclan("compile k.cl -o k.spv");
    assert!(finished.stderr.starts_with("k.cl:2:3: error: use of undeclared identifier 'oops'\n"), "{finished:?}");
    assert_eq!((finished.code, folder.file_names()), (Some(2), vec!["k.cl".to_owned()]));
}

#[test]
fn wrong_arguments_and_work_sizes() {
    let folder = Folder::new().with("k.cl", KERNEL);
    for (flags, message) in [
        ("--global 1 --arg 1", "takes 2 argument(s) (float *x, int n), but 1 --arg were given"),
        ("--global 1 --arg 1 --arg 1.5", "argument 1 (`int n`): `1.5` is not an integer"),
        ("--global 1 --arg 1 --arg 5000000000", "does not fit a int"),
        ("--global 1 --arg 1 --arg zeros:4", "`zeros:4` is not a value"),
        ("--global 1 --arg 1 --arg float:1", "it is a int, not a float"),
        ("--global 1 --arg ones:4 --arg 0", "`ones:4` is none of"),
        ("--global 1 --arg zeros:99999999999999 --arg 0", "take more than 4 GiB"),
        ("--global 1 --arg @absent.npy --arg 0", "cannot use absent.npy"),
        ("--global 1 --arg 1 --arg 0 --out n=n.bin", "no buffer `n`"),
        ("--global 1 --arg 1 --arg 0 --out x=x.bin --out x=absent/x.bin", "cannot write absent/x.bin"),
        ("--global 1 --arg 1 --arg 0 --kernel other", "there is no kernel `other`; the program has k"),
        ("--global 0 --arg 1 --arg 0", "cannot be 0"),
        ("--global 10 --local 4 --arg 1 --arg 0", "10 is not a multiple of the local size 4"),
        ("--global 4,4 --local 4 --arg 1 --arg 0", "has 2 dimension(s), and the local size has 1"),
        ("--global 1,1,1,1 --arg 1 --arg 0", "1 to 3 dimensions"),
        ("--global 65536 --local 65536 --arg 1 --arg 0", "past the device's limit"),
        ("--global 1 --arg 1 --arg 0 --options -fplugin=x", "`-fplugin=x` is not an OpenCL build option"),
    ] {
        is_refused(&folder, &format!("run k.cl {flags}"), message);
    }
    for command in
        ["compile k.cl -o k.cl", "test k.cl --json ./k.cl", "run k.cl --global 1 --arg 1 --arg 0 --out 0=k.cl"]
    {
        is_refused(&folder, command, "would replace the input");
    }
    is_refused(&folder, "compile k.cl -o k.spv --interface absent/k.json", "cannot write absent/k.json");
    is_refused(&folder, "compile k.cl -o k.spv --target k.cl", "not a target");
    is_refused(&folder, "compile absent.cl -o k.spv", "cannot read absent.cl");
    is_refused(&folder, "test absent", "cannot read absent");
}

#[test]
fn missing_tools_say_what_to_install() {
    let without = |name: &str, value: &str| Folder::new().with("k.cl", KERNEL).env(name, value);
    is_refused(&without("VULCLAN_CLANG", "/none"), "compile k.cl -o k.spv", "apt install clang");
    is_refused(&without("VULCLAN_LIBCLC", "/none"), "compile k.cl -o k.spv", "apt install libclc-15");
    let run = "run k.cl --global 1 --arg 1 --arg 0";
    is_refused(&without("VK_ICD_FILENAMES", "/none"), run, "VK_ICD_FILENAMES chooses the drivers");
    let mut no_drivers = without("VK_ICD_FILENAMES", "").env("VK_DRIVER_FILES", "").env("VULCLAN_VALIDATE", "0");
    for folders in ["XDG_DATA_DIRS", "XDG_DATA_HOME", "XDG_CONFIG_DIRS", "XDG_CONFIG_HOME"] {
        no_drivers = no_drivers.env(folders, "/none");
    }
    is_refused(&no_drivers, run, "mesa-vulkan-drivers");
}

#[test]
fn spirv_that_cannot_be_used() {
    let folder =
        Folder::new().with("k.cl", KERNEL).with("text.spv", "kernel").with("s.frag", "#version 450\nvoid main() {}");
    folder.tool("clang-22", "--target=spirv32 -c k.cl -o 32.spv").succeeds();
    folder.tool("clang-22", "--target=spirv64 -c k.cl -o 64.spv").succeeds();
    folder.tool("glslangValidator", "-V s.frag -o shader.spv").succeeds();
    let whole = folder.read("64.spv");
    let folder = folder.with("cut.spv", &whole[..whole.len() - 4]);
    is_refused(&folder, "compile 32.spv -o out.spv", "32-bit SPIR-V");
    is_refused(&folder, "compile shader.spv -o out.spv", "a shader of the Fragment stage");
    is_refused(&folder, "compile text.spv -o out.spv", "magic number");
    is_refused(&folder, "compile cut.spv -o out.spv", "cut short");
}

#[test]
fn kernels_that_cannot_be_compiled() {
    let refused =
        |source: &str, message: &str| is_refused(&Folder::new().with("k.cl", source), "compile k.cl -o k.spv", message);
    refused(
        "int f(int x) { return x ? f(x - 1) : 0; } kernel void k(global int *o) { *o = f(*o); }",
        "`f` is recursive",
    );
    refused(
        "float nir_fsat(float, float); kernel void k(global float *o) { *o = nir_fsat(1, 2); }",
        "takes 1 arguments, not 2",
    );
    refused("int no_kernel_here(void) { return 1; }", "no kernel");
}

#[test]
fn a_kernel_that_crashes_a_cpu_driver_is_reported() {
    is_refused(
        &Folder::new().with("k.cl", KERNEL),
        "run k.cl --device lavapipe --global 1 --arg null --arg 0",
        "crashed the driver",
    );
}
