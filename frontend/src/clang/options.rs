//! OpenCL's build options, and the command line that they make.

use vulclan_ir::target::Features;

use crate::{Error, Result};

/// The options that start with `-cl-`, apart from the language version.
const SWITCHES: [&str; 12] = [
    "denorms-are-zero",
    "fast-relaxed-math",
    "finite-math-only",
    "fp32-correctly-rounded-divide-sqrt",
    "kernel-arg-info",
    "mad-enable",
    "no-signed-zeros",
    "opt-disable",
    "single-precision-constant",
    "strict-aliasing",
    "uniform-work-group-size",
    "unsafe-math-optimizations",
];
pub(super) const LINE_TABLES: &str = "-gline-tables-only";
const VERSIONS: [&str; 5] = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"];

/// Options that OpenCL defines. Nothing else reaches clang.
#[derive(Clone, Debug, Default)]
pub struct ClangOptions {
    words: Vec<String>,
}

fn is_passed_on(word: &str) -> bool {
    match word.strip_prefix("-cl-") {
        Some(switch) => {
            SWITCHES.contains(&switch)
                || switch.strip_prefix("std=").is_some_and(|version| VERSIONS.contains(&&*version.to_uppercase()))
        }
        // With a comma, `-W` hands options to another tool.
        None => {
            ["-D", "-I", "-U"].iter().any(|start| word.starts_with(start))
                || word.starts_with("-W") && !word.contains(',')
        }
    }
}

impl ClangOptions {
    pub fn parse(words: &[String]) -> Result<ClangOptions> {
        if let Some(word) = words.iter().find(|word| word.contains('\0')) {
            return Err(Error::BadOption(format!("the option {word:?} has a NUL in it")));
        }
        let mut parsed = Vec::new();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            parsed.push(match word.as_str() {
                "-D" | "-I" | "-U" => match words.next().filter(|value| !value.is_empty()) {
                    Some(value) => format!("{word}{value}"),
                    None => return Err(Error::BadOption(format!("the option {word} needs a value"))),
                },
                // Programs write the levels for other compilers. clang lacks the last two, which only grant a liberty.
                "-O0" | "-O1" | "-O2" | "-O3" | "-cl-no-subgroup-ifp" | "-cl-no-signed-zeroes" => continue,
                "-g" | "-w" => word.clone(),
                _ if is_passed_on(word) => match word.strip_prefix("-cl-std=") {
                    Some(version) => format!("-cl-std={}", version.to_uppercase()),
                    None => word.clone(),
                },
                _ => return Err(Error::BadOption(format!("`{word}` is not an OpenCL build option"))),
            });
        }
        Ok(ClangOptions { words: parsed })
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn has(&self, option: &str) -> bool {
        self.words.iter().any(|word| word == option)
    }

    pub fn optimizes(&self) -> bool {
        !self.has("-cl-opt-disable")
    }

    /// Whether maths may be approximate, and floats reassociated.
    pub fn is_relaxed(&self) -> bool {
        self.has("-cl-fast-relaxed-math") || self.has("-cl-unsafe-math-optimizations")
    }

    pub fn fuses_multiply_adds(&self) -> bool {
        self.is_relaxed() || self.has("-cl-mad-enable")
    }

    pub fn rounds_singles_exactly(&self) -> bool {
        self.has("-cl-fp32-correctly-rounded-divide-sqrt")
    }

    pub(super) fn arguments(&self, features: &Features) -> Vec<String> {
        let fixed = [
            // The user's own `-cl-std` comes later, and wins.
            "-cl-std=CL1.2",
            "-cl-kernel-arg-info",
            "-fno-discard-value-names",
            // Without this, a plain `inline` function has no body at -O0.
            "-fgnu89-inline",
            // Newer clangs make these errors, and working programs trip them.
            "-Wno-error=incompatible-pointer-types",
            "-Wno-error=int-conversion",
            "-Wno-unused-command-line-argument",
            "-D__OPENCL_VERSION__=300",
            if features.images { "-D__IMAGE_SUPPORT__=1" } else { "-U__IMAGE_SUPPORT__" },
            // With these, clang's header announces extensions of its own choice.
            "-U__SPIR__",
            "-U__SPIRV__",
            "-Xclang",
        ];
        let mut arguments: Vec<String> = fixed.map(String::from).into();
        arguments
            .push(format!("-cl-ext=-all,+{}", [extensions(features), language_features(features)].concat().join(",+")));
        // Older clangs have no switch for some of the features.
        let version = self.words.iter().rev().find_map(|word| word.strip_prefix("-cl-std="));
        if version.is_some_and(|version| !version.contains("1.")) {
            arguments.extend(language_features(features).iter().map(|feature| format!("-D{feature}=1")));
        }
        arguments.extend(self.words.iter().map(|word| if word == "-g" { LINE_TABLES } else { word }.to_owned()));
        arguments
    }
}

/// The optional parts of OpenCL C 3.0 that kernels may use on a device with these features.
pub fn language_features(features: &Features) -> Vec<&'static str> {
    let mut names = vec![
        "__opencl_c_int64",
        "__opencl_c_generic_address_space",
        "__opencl_c_program_scope_global_variables",
        "__opencl_c_atomic_order_acq_rel",
        "__opencl_c_atomic_order_seq_cst",
        "__opencl_c_atomic_scope_device",
        "__opencl_c_atomic_scope_all_devices",
        "__opencl_c_subgroups",
        "__opencl_c_work_group_collective_functions",
    ];
    names.extend(features.fp64.then_some("__opencl_c_fp64"));
    names.extend(["__opencl_c_images", "__opencl_c_3d_image_writes"].iter().filter(|_| features.images));
    names
}

/// The OpenCL extensions that kernels may use on a device with these features.
pub fn extensions(features: &Features) -> Vec<&'static str> {
    let mut names = vec![
        "cl_khr_byte_addressable_store",
        "cl_khr_fp16",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
        "cl_khr_subgroups",
    ];
    names.extend(features.images.then_some("cl_khr_3d_image_writes"));
    names.extend(features.fp64.then_some("cl_khr_fp64"));
    if features.int64_atomics {
        names.extend(["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]);
    }
    names
}
