//! Finds libclc, the maths library, and reads it when a kernel first needs it.

use std::path::PathBuf;
use std::sync::OnceLock;

use vulclan_ir::Module;
use vulclan_ir::link::{Library, LinkError, demangle};

use crate::{Error, Result, SpirvModule};

const FILE_NAME: &str = "spirv64-mesa3d-.spv";
const FOLDERS: [&str; 5] =
    ["/usr/lib/clc", "/usr/share/clc", "/usr/lib64/clc", "/usr/local/lib/clc", "/usr/local/share/clc"];

/// The system's libclc.
pub struct Libclc;

impl Libclc {
    pub fn path() -> Result<PathBuf> {
        let missing = |problem: String| {
            let cure = format!("install it (Debian: apt install libclc-15), or set VULCLAN_LIBCLC to its {FILE_NAME}");
            Error::MissingTool(format!("{problem}; {cure}"))
        };
        match std::env::var_os("VULCLAN_LIBCLC").filter(|path| !path.is_empty()).map(PathBuf::from) {
            Some(path) if path.is_file() => Ok(path),
            Some(path) => Err(missing(format!("libclc is not at {}", path.display()))),
            None => (FOLDERS.iter().map(|folder| PathBuf::from(folder).join(FILE_NAME)).find(|path| path.is_file()))
                .ok_or_else(|| missing("libclc, the maths library, was not found".into())),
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
