//! OpenCL's build options.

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
const VERSIONS: [&str; 8] = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"];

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

    /// For a file of C++ for OpenCL. Only a version of that language counts.
    pub fn for_cxx(mut self) -> ClangOptions {
        self.words.retain(|word| !word.starts_with("-cl-std=") || word.starts_with("-cl-std=CLC++"));
        self.words.insert(0, "-cl-std=CLC++2021".to_owned());
        self
    }

    /// HIP and CUDA round division and square roots correctly, unless maths is relaxed.
    pub fn for_hip(mut self) -> ClangOptions {
        let exact = (!self.is_relaxed()).then(|| "-cl-fp32-correctly-rounded-divide-sqrt".to_owned());
        self.words.extend(exact);
        self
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

    /// Whether denormal doubles must be right even where that takes time.
    pub fn keeps_denormals(&self) -> bool {
        !self.is_relaxed() && !self.has("-cl-denorms-are-zero")
    }

    pub fn fuses_multiply_adds(&self) -> bool {
        self.is_relaxed() || self.has("-cl-mad-enable")
    }

    pub fn rounds_singles_exactly(&self) -> bool {
        self.has("-cl-fp32-correctly-rounded-divide-sqrt")
    }
}
