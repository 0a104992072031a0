//! OpenCL's build options, and the command line that they make.

use vulclan_ir::target::Features;

use crate::{Error, Result};

/// The optional parts of OpenCL C 3.0 that every device gets.
const LANGUAGE_FEATURES: [&str; 7] = [
    "__opencl_c_int64",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_subgroups",
    "__opencl_c_atomic_scope_device",
];

/// Options that OpenCL defines. Nothing else reaches clang.
#[derive(Clone, Debug, Default)]
pub struct ClangOptions {
    words: Vec<String>,
}

impl ClangOptions {
    pub fn parse(words: &[String]) -> Result<ClangOptions> {
        let mut parsed = Vec::new();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            parsed.push(match word.as_str() {
                "-D" | "-I" | "-U" => match words.next().filter(|value| !value.is_empty()) {
                    Some(value) => format!("{word}{value}"),
                    None => return Err(Error::BadOption(format!("the option {word} needs a value"))),
                },
                // Debug information crashes both producers on some kernels, and nothing here reads it.
                "-g" => continue,
                "-w" | "-Werror" => word.clone(),
                _ if ["-D", "-I", "-U", "-cl-"].iter().any(|prefix| word.starts_with(prefix)) => word.clone(),
                _ => return Err(Error::BadOption(format!("`{word}` is not an OpenCL build option"))),
            });
        }
        Ok(ClangOptions { words: parsed })
    }

    pub fn has(&self, option: &str) -> bool {
        self.words.iter().any(|word| word == option)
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
            // clang has no switch for this one, and its header defines it for some versions only.
            "-D__opencl_c_work_group_collective_functions=1",
            "-Xclang",
        ];
        let mut enabled = extensions(features);
        enabled.extend(LANGUAGE_FEATURES);
        enabled.extend(features.fp64.then_some("__opencl_c_fp64"));
        enabled.extend(["__opencl_c_images", "__opencl_c_3d_image_writes"].iter().filter(|_| features.images));
        let mut arguments: Vec<String> = fixed.map(String::from).into();
        arguments.push(format!("-cl-ext=-all,+{}", enabled.join(",+")));
        arguments.extend(self.words.iter().cloned());
        arguments
    }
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
