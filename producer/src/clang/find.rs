//! Finds a clang, and learns its version.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Clang, tool};
use crate::{Error, Result};

/// Those that are looked for by name. A later one works too.
const VERSIONS: RangeInclusive<u32> = 14..=40;
/// A service, or a program that has cleared its environment, has no PATH.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const ADVICE: &str = "install clang 14 or later (Debian: apt install clang), or set VULCLAN_CLANG";

fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn search_paths() -> impl Iterator<Item = OsString> {
    setting("PATH").into_iter().chain([SYSTEM_PATH.into()])
}

fn find_in(search_path: &OsStr, name: &OsStr) -> Option<PathBuf> {
    which::which_in(name, Some(search_path), std::env::current_dir().unwrap_or_default()).ok()
}

fn find_program(name: &OsStr) -> Option<PathBuf> {
    search_paths().find_map(|search_path| find_in(&search_path, name))
}

/// The `llvm-spirv` that `VULCLAN_LLVM_SPIRV` chooses in place of our own producer.
pub fn chosen_translator() -> Option<PathBuf> {
    setting("VULCLAN_LLVM_SPIRV").map(|name| find_program(&name).unwrap_or_else(|| name.into()))
}

impl Clang {
    /// The clang that `VULCLAN_CLANG` names, or else the newest on the path, or else the system's newest.
    pub fn find() -> Result<Clang> {
        if let Some(name) = setting("VULCLAN_CLANG") {
            let missing = || Error::MissingTool(format!("{} was not found; {ADVICE}", name.display()));
            return Clang::at(find_program(&name).ok_or_else(missing)?);
        }
        let newest_in = |search_path: OsString| {
            let names = VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".to_owned()]);
            names.into_iter().find_map(|name| Clang::at(find_in(&search_path, name.as_ref())?).ok())
        };
        search_paths().find_map(newest_in).ok_or_else(|| Error::MissingTool(format!("no clang was found; {ADVICE}")))
    }

    fn at(path: PathBuf) -> Result<Clang> {
        let unusable = |problem: &str| Err(Error::MissingTool(format!("{} {problem}; {ADVICE}", path.display())));
        match version(&path) {
            None => unusable("is not a clang"),
            Some(version) if version < *VERSIONS.start() => unusable(&format!("has version {version}")),
            Some(version) => Ok(Clang { path, version, translator: chosen_translator() }),
        }
    }
}

/// Asks the program only if its place does not tell, since that takes as long as a small compile.
fn version(clang: &Path) -> Option<u32> {
    version_in_path(clang).or_else(|| version_in_path(&clang.canonicalize().ok()?)).or_else(|| {
        let mut command = Command::new(clang);
        command.arg("-dumpversion");
        let printed = String::from_utf8(tool::run(command, &[]).ok()?.output).ok()?;
        printed.trim().split('.').next()?.parse().ok()
    })
}

/// Reads `clang-19` and `llvm-19/bin/clang`.
fn version_in_path(clang: &Path) -> Option<u32> {
    let number_after = |start: &str, path: &Path| path.file_name()?.to_str()?.strip_prefix(start)?.parse().ok();
    match clang.ends_with("bin/clang") {
        true => number_after("llvm-", clang.parent()?.parent()?),
        false => number_after("clang-", clang),
    }
}
