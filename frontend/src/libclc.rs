//! Finds libclc, the maths library, and reads it when a kernel first needs it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use vulclan_ir::Module;
use vulclan_ir::link::{Library, LinkError, demangle};

use crate::{Error, Result, SpirvModule};

/// Where our packages have it: beside the driver, and from the command's folder.
const PACKAGED_NAME: &str = "libclc.spv";
const PACKAGED_FOLDER: &str = "../lib/vulclan";
/// The name up to LLVM 22, and the one since.
const NAMES: [&str; 2] = ["spirv64-mesa3d-.spv", "spirv64-unknown-unknown/libclc.spv"];
const SYSTEM_PREFIXES: [&str; 2] = ["/usr", "/usr/local"];
/// Below a prefix, where libclc goes if it is built on its own.
const FOLDERS: [&str; 3] = ["lib/clc", "share/clc", "lib64/clc"];
/// Below clang's resource folder, where it goes if it is built with LLVM.
const RESOURCE_FOLDERS: [&str; 2] = ["lib/libclc", "lib"];

static DRIVER: OnceLock<PathBuf> = OnceLock::new();

/// The libclc of our package, or else the system's.
pub struct Libclc;

/// The entries of a folder whose names start so, the highest version first.
fn newest_first(folder: &Path, start: &str) -> Vec<PathBuf> {
    let names =
        std::fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<String> = names.filter(|name| name.starts_with(start)).collect();
    names.sort_by_key(|name| name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok()));
    names.iter().rev().map(|name| folder.join(name)).collect()
}

fn find_in(folder: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

fn find_below(prefix: &Path) -> Option<PathBuf> {
    FOLDERS.iter().find_map(|folder| find_in(&prefix.join(folder))).or_else(|| {
        let resources = ["lib/clang", "lib64/clang"].iter().flat_map(|folder| newest_first(&prefix.join(folder), ""));
        resources
            .flat_map(|resources| RESOURCE_FOLDERS.map(|folder| resources.join(folder)))
            .find_map(|folder| find_in(&folder))
    })
}

/// Distributions also give each version of LLVM a prefix of its own, such as `/usr/lib/llvm-22`.
fn find_installed(prefix: &Path) -> Option<PathBuf> {
    find_below(prefix).or_else(|| {
        let mut own = ["lib", "lib64"].iter().flat_map(|folder| newest_first(&prefix.join(folder), "llvm"));
        own.find_map(|prefix| find_below(&prefix))
    })
}

fn find() -> Option<PathBuf> {
    let program_folder = std::env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    let packaged = match DRIVER.get() {
        Some(driver) => Some(driver.with_file_name(PACKAGED_NAME)),
        None => program_folder.map(|folder| folder.join(PACKAGED_FOLDER).join(PACKAGED_NAME)),
    };
    packaged.and_then(|path| path.canonicalize().ok()).or_else(|| {
        let conda = std::env::var_os("CONDA_PREFIX").map(PathBuf::from).filter(|prefix| prefix.is_absolute());
        SYSTEM_PREFIXES.map(PathBuf::from).into_iter().chain(conda).find_map(|prefix| find_installed(&prefix))
    })
}

impl Libclc {
    /// Says that this code was loaded from the OpenCL driver at this path, and not from the program that is running.
    pub fn look_beside(driver: PathBuf) {
        _ = DRIVER.set(driver);
    }

    pub fn path() -> Result<PathBuf> {
        let missing = |problem: String| {
            let advice =
                format!("install it (Debian: apt install libclc-15), or set VULCLAN_LIBCLC to its {}", NAMES[0]);
            Error::MissingTool(format!("{problem}; {advice}"))
        };
        match std::env::var_os("VULCLAN_LIBCLC").filter(|path| !path.is_empty()).map(PathBuf::from) {
            Some(path) if path.is_file() => Ok(path),
            Some(path) => Err(missing(format!("libclc is not at {}", path.display()))),
            None => find().ok_or_else(|| missing("libclc, the maths library, was not found".into())),
        }
    }

    fn load() -> Result<SpirvModule> {
        let path = Libclc::path()?;
        let unusable =
            |problem: String| Error::MissingTool(format!("cannot use {} as libclc: {problem}", path.display()));
        let bytes = std::fs::read(&path).map_err(|error| unusable(error.to_string()))?;
        SpirvModule::parse(&bytes).map_err(|error| unusable(error.to_string()))
    }
}

impl Library for Libclc {
    fn define(&self, symbol: &str) -> std::result::Result<Option<Module>, LinkError> {
        static LOADED: OnceLock<Result<SpirvModule>> = OnceLock::new();
        match LOADED.get_or_init(Libclc::load) {
            Ok(module) => module.define(symbol),
            Err(error) => Err(LinkError::MissingLibrary(format!("{} is not defined, and {error}", demangle(symbol)))),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_layout_is_found_and_the_better_one_wins() {
        let prefix = tempfile::tempdir().unwrap();
        assert_eq!(super::find_installed(prefix.path()), None);
        for layout in [
            "lib/llvm-9/share/clc/spirv64-mesa3d-.spv",
            "lib/llvm-23/lib/clang/23/lib/spirv64-unknown-unknown/libclc.spv",
            "lib64/clang/22/lib/libclc/spirv64-mesa3d-.spv",
            "share/clc/spirv64-unknown-unknown/libclc.spv",
            "lib/clc/spirv64-mesa3d-.spv",
        ] {
            let path = prefix.path().join(layout);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            assert_eq!(super::find_installed(prefix.path()), Some(path));
        }
    }
}
