//! The case files as SPIR-V made directly with other tools, optimised and not, and in several versions of SPIR-V.
//!
//! The unoptimised forms use a device only with `VULCLAN_TEST_FULL=1`.

use std::path::Path;

use crate::support::{Folder, cases_folder, clang_for_llvm_spirv, is_full_run, llvm_spirv, quoted, reports};

/// What a producer does wrong with a case.
enum Fault {
    /// It gives no module, and says this.
    Stops(&'static str),
    /// Its module means something else, in these tests and no others.
    Miscompiles(&'static [&'static str]),
}

use Fault::{Miscompiles, Stops};

/// Those that the cases need.
const EXTENSIONS: &str = "+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_EXT_shader_atomic_float_add,\
    +SPV_EXT_shader_atomic_float_min_max";

/// Both recurse without end at initializers that point to each other.
const RING: (&str, Fault) = ("program-scope-initializers", Stops(""));

/// `docs/language.md` lists the causes.
const CLANG_22: &[(&str, Fault)] = &[
    RING,
    ("images-and-samplers", Miscompiles(&["sizes and formats"])),
    (
        "producer-faults",
        Miscompiles(&["saturation takes", "aligned halves", "copies that overlap", "casts that change nothing"]),
    ),
];

const LLVM_SPIRV_15: &[(&str, Fault)] = &[
    RING,
    // A compare-and-exchange of floats.
    ("c11-atomics", Stops("visitCallAtomicCmpXchg")),
    ("c11-orders-and-scopes", Stops("visitCallAtomicCmpXchg")),
    // It leaves the packed forms as calls of functions that nothing defines.
    ("bit-ops-and-dot-products", Miscompiles(&["dot products"])),
];

const LLVM_SPIRV_17: &[(&str, Fault)] = &[RING];

fn is_llvm_spirv_15() -> bool {
    llvm_spirv().ends_with("15")
}

struct Producer<'a> {
    /// Each is a program and its arguments. The first compiles the source, and the last writes `CASE.spv`.
    steps: &'a [(&'static str, &'static str)],
    faults: [&'static [(&'static str, Fault)]; 2],
    is_optimised: bool,
}

impl Producer<'_> {
    /// Gives the messages if a step fails.
    fn compile(&self, folder: &Folder, path: &Path, name: &str, source: &str) -> Result<(), String> {
        let version = if source.contains("clc_version_min: 30") { "3.0" } else { "1.2" };
        // An overload of the program's own hides the built-ins that clang declares on demand.
        let header =
            if source.contains("overloadable") { "-cl-no-stdinc -Xclang -finclude-default-header" } else { "" };
        let collectives = "-D__opencl_c_work_group_collective_functions=1";
        let mut input = format!("-cl-std=CL{version} -w -fgnu89-inline {collectives} {header} {}", quoted(path));
        for (program, arguments) in self.steps {
            let finished = folder.tool(
                program,
                &format!(
                    "{} {}",
                    std::mem::take(&mut input),
                    arguments.replace("CASE", name).replace("EXTENSIONS", EXTENSIONS)
                ),
            );
            if finished.code != Some(0) {
                return Err(finished.stderr);
            }
        }
        Ok(())
    }

    fn passes_the_cases(&self) {
        let fault = |name: &str| self.faults.into_iter().flatten().find(|fault| fault.0 == name).map(|fault| &fault.1);
        let (mut folder, mut names, mut wrong) =
            (Folder::new().env("LLVM_DISABLE_SYMBOLIZATION", "1"), Vec::new(), Vec::new());
        for entry in std::fs::read_dir(cases_folder()).unwrap() {
            let path = entry.unwrap().path();
            let (name, source) = (path.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
            // Those are about accuracy, and an optimiser would compute them on the host.
            if name.starts_with("maths-") {
                continue;
            }
            // Those are what only our own producer takes.
            if name.starts_with("language-") {
                continue;
            }
            match (self.compile(&folder, &path, name, &source), fault(name)) {
                (Err(messages), Some(Stops(text))) if messages.contains(text) => {}
                (Ok(()), None | Some(Miscompiles(_))) => {
                    let case = source.split_once("[config]").unwrap().1.split_once("!*/").unwrap().0;
                    folder = folder.with(
                        &format!("{name}.program_test"),
                        format!("[config]\nprogram_source_file: {name}.spv{case}"),
                    );
                    names.push(name.to_owned());
                }
                (other, _) => wrong.push(format!("{name}: the producer gives {other:?}")),
            }
        }
        let files: String = names.iter().map(|name| format!(" {name}.program_test")).collect();
        let on_device = (self.is_optimised || is_full_run()).then_some("");
        for flags in std::iter::once("--device interp").chain(on_device) {
            let reports = reports(&folder, &format!("{flags}{files}"));
            assert_eq!(reports.len(), names.len());
            for (name, report) in names.iter().zip(reports) {
                let is_right = match fault(name) {
                    Some(Miscompiles(tests)) => {
                        let details =
                            report.split_once(['\n', ':']).map_or("", |(_, details)| details).lines().map(str::trim);
                        let mut failed = details.filter(|line| !line.starts_with("argument "));
                        // A device may happen to forgive what the interpreter does not, and the other way round.
                        (report.starts_with("FAIL") || flags.is_empty())
                            && failed.all(|line| tests.iter().any(|test| line.starts_with(test)))
                    }
                    _ => report.starts_with("pass"),
                };
                wrong.extend((!is_right).then(|| format!("with `{flags}`: {report}")));
            }
        }
        println!(
            "{:?}: {} modules, {} faults listed",
            self.steps,
            names.len(),
            self.faults.into_iter().flatten().count()
        );
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

#[test]
fn clang_22_optimised_as_spirv_1_6() {
    let steps = &[(
        "clang-22",
        "--target=spirv64v1.6 -O2 -mllvm --spirv-ext=+SPV_ALTERA_arbitrary_precision_integers,EXTENSIONS -c -o CASE.spv",
    )];
    let own = &[
        // A scope that is chosen at run time.
        ("c11-orders-and-scopes", Stops("Unknown CL memory scope")),
        // An array of two events gets the room of one.
        ("group-copies-of-every-shape", Miscompiles(&["one event for several copies"])),
    ];
    Producer { steps, faults: [CLANG_22, own], is_optimised: true }.passes_the_cases();
}

#[test]
fn clang_22_unoptimised_as_spirv_1_3() {
    let steps = &[("clang-22", "--target=spirv64v1.3 -O0 -mllvm --spirv-ext=EXTENSIONS -c -o CASE.spv")];
    Producer { steps, faults: [CLANG_22, &[]], is_optimised: false }.passes_the_cases();
}

#[test]
fn llvm_spirv_optimised_as_spirv_1_4() {
    let steps = &[
        (clang_for_llvm_spirv(), "--target=spir64 -O2 -emit-llvm -c -o CASE.bc"),
        (
            llvm_spirv(),
            "CASE.bc --spirv-ext=+SPV_INTEL_arbitrary_precision_integers,EXTENSIONS --spirv-allow-unknown-intrinsics",
        ),
    ];
    let own = &[
        // A switch on fewer than 8 bits.
        ("goto-irreducible-loop", Stops("SPIRVSwitch::validate")),
        ("odd-integer-widths", Stops("SPIRVSwitch::validate")),
        ("sub-group-functions", Stops("= freeze ")),
        ("work-group-functions", Stops("= freeze ")),
    ];
    let faults = if is_llvm_spirv_15() { [LLVM_SPIRV_15, own] } else { [LLVM_SPIRV_17, &[]] };
    Producer { steps, faults, is_optimised: true }.passes_the_cases();
}

#[test]
fn llvm_spirv_unoptimised_as_spirv_1_0() {
    let steps = &[
        (clang_for_llvm_spirv(), "--target=spir64 -O0 -emit-llvm -c -o CASE.bc"),
        (llvm_spirv(), "CASE.bc --spirv-max-version=1.0 --spirv-ext=EXTENSIONS"),
    ];
    // Its ballots and shuffles need SPIR-V 1.3.
    let of_15 = &[
        ("sub-group-functions", Stops("isAllowedToUseVersion")),
        ("sub-group-extensions", Stops("isAllowedToUseVersion")),
        ("producer-faults", Miscompiles(&["overloads of built-in names"])),
    ];
    let of_17 = &[
        ("sub-group-functions", Stops("RequiresVersion")),
        ("sub-group-extensions", Stops("RequiresVersion")),
        ("producer-faults", Miscompiles(&["overloads of built-in names"])),
    ];
    let faults = if is_llvm_spirv_15() { [LLVM_SPIRV_15, of_15] } else { [LLVM_SPIRV_17, of_17] };
    Producer { steps, faults, is_optimised: false }.passes_the_cases();
}
