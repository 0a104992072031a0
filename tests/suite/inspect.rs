//! `vulclan inspect`, and our output as a second compiler reads it: RADV's, on its null device.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use vulclan_runtime::Device;
use vulclan_testkit::case;

use crate::support::{Folder, cases_folder, is_full_run};

const KERNEL: &str = "
kernel void k(global float *out, global const char *in, local float *given, int n) {
    local float own[16];
    float table[40];
    size_t id = get_local_id(0);
    for (int i = 0; i < n; i++)
        table[i] = in[i];
    own[id % 16] = given[id] = table[in[id]];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = fma(own[n], given[n], out[0]);
}";
const LAUNCH: &str = "inspect k.cl --global 64 --local 32 --arg zeros:64 --arg zeros:64 --arg local:128 --arg 8";

fn folder() -> Folder {
    Folder::new().with("k.cl", KERNEL)
}

fn inspection(folder: &Folder, command: &str) -> Value {
    folder.vulclan(&format!("{command} --json out.json")).succeeds();
    serde_json::from_slice(&folder.read("out.json")).unwrap()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry["name"] == name).expect(name)
}

fn emulated(inspection: &Value) -> Vec<&str> {
    inspection["emulated"].as_array().unwrap().iter().map(|entry| entry["what"].as_str().unwrap()).collect()
}

#[test]
fn shows_our_figures_and_the_drivers() {
    let finished = folder().vulclan(&format!("{LAUNCH} --gpu navi21"));
    assert_eq!(finished.stderr, "");
    let text = finished.succeeds();
    for wanted in ["k on ", "NAVI21", "32x1x1", "160 bytes for each work-item", "VGPRs", "Inverse Throughput"] {
        assert!(text.contains(wanted), "{wanted}: {text}");
    }
    assert!(!text.contains("s_endpgm"), "{text}");
    let with_code = folder().vulclan(&format!("{LAUNCH} --gpu NAVI21 --asm")).succeeds();
    assert!(with_code.starts_with(&text), "{with_code}");
    assert!(with_code.contains("s_endpgm") && !with_code.contains("ACO IR"), "{with_code}");
}

#[test]
fn the_driver_compiles_the_pipeline_of_that_launch() {
    let local_bytes = |launch: &str| {
        let found = inspection(&folder(), &format!("{launch} --gpu vega10"));
        let by_driver = &named(&found["executables"][0]["statistics"], "LDS size")["value"];
        [found["local_memory_bytes"].as_u64().unwrap(), by_driver.as_u64().unwrap()]
    };
    // The argument starts at 128, and RADV rounds up to 512.
    assert_eq!(local_bytes(LAUNCH), [256, 512]);
    assert_eq!(local_bytes(&LAUNCH.replace("local:128", "local:8000")), [8128, 8192]);

    let partial = inspection(&folder(), &format!("{} -cl-std=CL2.0 --gpu vega10", LAUNCH.replace("l 64", "l 70")));
    let shapes: Value =
        partial["executables"].as_array().unwrap().iter().map(|one| one["work_group_size"].clone()).collect();
    assert_eq!(shapes, json!([[32, 1, 1], [6, 1, 1]]));
}

#[test]
fn what_is_emulated_follows_the_chip_and_the_flags() {
    let on = |flags: &str| inspection(&folder(), &format!("{LAUNCH} {flags}"));
    assert_eq!(emulated(&on("--gpu navi21")), [""; 0]);
    assert_eq!(emulated(&on("--gpu vega10")), ["fma of floats"]);
    assert_eq!(emulated(&on("--gpu navi21 --without int8")), ["8-bit integers"]);
    assert!(emulated(&on("--gpu navi21 --profile portable")).contains(&"64-bit integers"));
}

/// This chip adds floats atomically in local memory, and not in global memory.
#[test]
fn an_atomic_is_emulated_only_in_the_memory_that_lacks_it() {
    let source = "kernel void k(global atomic_float *g, local atomic_float *l) { atomic_fetch_add(PLACE, 1.0f); }";
    let folder = Folder::new().with("k.cl", source);
    let command = "inspect k.cl -cl-std=CL3.0 --global 64 --arg float:zeros:1 --arg local:4 --gpu navi21";
    assert_eq!(emulated(&inspection(&folder, &format!("{command} -D PLACE=g"))), ["float atomics"]);
    assert_eq!(emulated(&inspection(&folder, &format!("{command} -D PLACE=l"))), [""; 0]);
}

#[test]
fn takes_compute_shaders() {
    let shader = "#version 450\nlayout(local_size_x = 8) in;\nlayout(binding = 0) buffer X { int x[]; };\n\
                  void main() { x[gl_GlobalInvocationID.x] ^= 0x1234567; }\n";
    let folder = Folder::new().with("k.comp", shader);
    let text = folder.vulclan("inspect k.comp --groups 2 --bind 0:0=int:zeros:16 --gpu navi22 --asm").succeeds();
    assert!(text.contains("8x1x1") && text.contains("0x1234567"), "{text}");
}

/// Running this kernel would crash the driver.
#[test]
fn runs_nothing_and_says_where_a_driver_gives_no_statistics() {
    let folder = Folder::new().with("k.cl", "kernel void k(global int *p) { *p = 1; }");
    let command = "inspect k.cl --global 1 --arg null --asm --device lavapipe";
    assert!(folder.vulclan(command).succeeds().contains("This driver gives no statistics"));
    assert_eq!(inspection(&folder, command)["executables"], json!([]));
}

#[test]
fn each_failure_names_its_cause() {
    let fails = |folder: Folder, flags: &str, message: &str| {
        folder.vulclan(&format!("{LAUNCH} --json out.json {flags}")).fails_with(2, message);
        assert!(!folder.path("out.json").exists());
    };
    fails(folder(), "--gpu rtx4090", "RADV knows no chip `rtx4090`");
    fails(folder(), "--gpu ''", "RADV knows no chip ``");
    fails(folder(), "--gpu navi21 --arg 1", "takes 4 argument(s)");
    fails(folder(), "--device interp", "only a Vulkan device");
    folder().vulclan(&format!("{LAUNCH} --json k.cl")).fails_with(2, "k.cl");

    let variables = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "XDG_DATA_DIRS", "XDG_DATA_HOME"];
    let without_radv = variables.iter().fold(folder(), |folder, name| folder.env(name, "/nowhere"));
    fails(without_radv, "--gpu navi21", "apt install mesa-vulkan-drivers");

    // Like a RADV with no null device, lavapipe takes no notice of the chip.
    let manifest =
        json!({"file_format_version": "1.0.0", "ICD": {"library_path": "libvulkan_lvp.so", "api_version": "1.3.0"}});
    let other = folder().with("radeon_icd.json", manifest.to_string()).env("VK_DRIVER_FILES", "./radeon_icd.json");
    fails(other, "--gpu navi21", "has no null device for navi21");
}

/// Whether `written` has each field of `sample`, with a value of the same kind.
fn has_fields_of(written: &Value, sample: &Value) -> bool {
    match (written, sample) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, old)| has_fields_of(&written[key], old)),
        (Value::Array(new), Value::Array(old)) => {
            !new.is_empty() && new.iter().all(|entry| has_fields_of(entry, &old[0]))
        }
        _ => std::mem::discriminant(written) == std::mem::discriminant(sample),
    }
}

#[test]
fn the_json_keeps_the_fields_of_version_1() {
    let sample: Value = serde_json::from_str(include_str!("../formats/inspection-1.json")).unwrap();
    let written = inspection(&folder(), &format!("{LAUNCH} --gpu vega10"));
    assert!(has_fields_of(&written, &sample), "{written:#}");
    assert_eq!([&written["format"], &written["version"]], [&sample["format"], &sample["version"]]);
    let code = &named(&written["executables"][0]["listings"], "Assembly")["text"];
    assert!(code.as_str().unwrap().contains("s_endpgm"));
}

/// Each kernel is compiled for its first launch.
fn compile_cases(chip: &str) {
    let device = Device::amd_chip_for_inspection(chip, false).unwrap();
    let folders = [cases_folder(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders")];
    for path in folders.iter().flat_map(|folder| case::find(folder).unwrap()) {
        let mut kernels = HashSet::new();
        for (name, trial) in case::trials(&path, &device).unwrap() {
            if kernels.insert(trial.kernel.clone()) {
                println!("{}: {name}", path.display());
                let kernel = trial.program.kernel(&trial.kernel, &device).unwrap();
                let (arguments, _) = trial.create_arguments(&kernel, &device).unwrap();
                let executables = kernel.inspect(&trial.size, &arguments).unwrap().executables;
                assert!(executables[0].machine_code()[0].text.contains("s_endpgm"));
            }
        }
    }
}

/// The chip is chosen by the environment, so the test runs itself again.
#[test]
fn every_case_compiles_for_radv() {
    const CHIP: &str = "VULCLAN_TEST_CHIP";
    if let Ok(chip) = std::env::var(CHIP) {
        return compile_cases(&chip);
    }
    // RADV renamed this chip after Mesa 22.3.
    let probe = Folder::new().with("k.cl", "kernel void k() {}").vulclan("inspect k.cl --global 1 --gpu navi31");
    let rdna_3 = if probe.code == Some(0) { "navi31" } else { "gfx1100" };
    let chips: &[&str] = if is_full_run() { &["polaris10", "vega20", "navi21", rdna_3] } else { &["navi21"] };
    for chip in chips {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "inspect::every_case_compiles_for_radv", "--nocapture"]);
        let output =
            command.envs(vulclan_runner::null_device_environment(chip).unwrap()).env(CHIP, chip).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && printed.contains("1 passed"), "{chip}, {}:\n{printed}", output.status);
        // RADV only warns of a capability that it lacks.
        assert!(!printed.contains("SPIR-V WARNING") && !printed.contains("ACO ERROR"), "{chip}:\n{printed}");
    }
}
