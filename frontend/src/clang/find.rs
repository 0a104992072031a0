//! Finds a clang that can produce SPIR-V.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;

use super::Clang;
use crate::{Error, Result};

const VERSIONS: RangeInclusive<u32> = 14..=30;
/// The first clang whose own SPIR-V back end is built by default.
const FIRST_WITH_BACK_END: u32 = 20;
const CURE: &str = "install one (Debian: apt install clang-22, or clang-15 and llvm-spirv-15), or set VULCLAN_CLANG";

fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

impl Clang {
    /// The clang that `VULCLAN_CLANG` names, or else the newest usable one on the path.
    pub fn find() -> Result<Clang> {
        if let Some(name) = setting("VULCLAN_CLANG") {
            return Clang::named(&name);
        }
        let names = VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".to_owned()]);
        let found = names.into_iter().find_map(|name| Clang::named(name.as_ref()).ok());
        found.ok_or_else(|| Error::MissingTool(format!("no clang that can produce SPIR-V was found; {CURE}")))
    }

    /// The clang with this name or path. `VULCLAN_LLVM_SPIRV` may name its translator.
    pub fn named(name: &OsStr) -> Result<Clang> {
        let missing = |problem: &str| Error::MissingTool(format!("{} {problem}; {CURE}", name.display()));
        let path = which::which(name).map_err(|_| missing("was not found"))?;
        if let Some(translator) = setting("VULCLAN_LLVM_SPIRV") {
            return Ok(Clang { path, translator: Some(translator.into()) });
        }
        let version = version(&path).ok_or_else(|| missing("is not a clang"))?;
        if version >= FIRST_WITH_BACK_END {
            return Ok(Clang { path, translator: None });
        }
        let candidates = [format!("llvm-spirv-{version}").into(), path.with_file_name("llvm-spirv")];
        match candidates.iter().find_map(|name| which::which(name).ok()) {
            Some(translator) => Ok(Clang { path, translator: Some(translator) }),
            None => Err(missing(&format!("needs llvm-spirv-{version}, which was not found"))),
        }
    }
}

/// Asks the program only if its name does not tell, since that takes as long as a small compile.
fn version(clang: &Path) -> Option<u32> {
    let named = clang.file_name()?.to_str().and_then(|name| name.strip_prefix("clang-")?.parse().ok());
    named.or_else(|| {
        let output = Command::new(clang).arg("-dumpversion").output().ok()?;
        String::from_utf8(output.stdout).ok()?.split('.').next()?.parse().ok()
    })
}
