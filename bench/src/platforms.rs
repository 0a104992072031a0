//! The other OpenCL drivers of this machine, as the loader's vendor files name them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const OWN_DRIVER: &str = "libvulclan_opencl.so";
pub const RUSTICL: &str = "rusticl";
pub const POCL: &str = "PoCL";
const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
/// By the library's name. Any other driver is called after its library.
const NAMES: [(&str, &str); 3] = [("RusticlOpenCL", RUSTICL), ("pocl", POCL), ("MesaOpenCL", "Clover")];

#[derive(Clone, Debug, PartialEq)]
pub struct Platform {
    pub name: String,
    /// A path, or a name for the linker to search for.
    pub library: PathBuf,
}

fn is_vendor_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

impl Platform {
    /// `path` is a vendor file or a library.
    pub fn named_by(path: &Path) -> Result<Platform> {
        let library: PathBuf = if is_vendor_file(path) {
            std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?.trim().into()
        } else {
            path.into()
        };
        let file = library.file_name().with_context(|| format!("{} names no library", path.display()))?;
        let file = file.to_string_lossy();
        let stem = file.trim_start_matches("lib").split(".so").next().unwrap_or_default();
        let name = NAMES.iter().find(|(known, _)| *known == stem).map_or(stem, |(_, name)| name).to_owned();
        Ok(Platform { name, library })
    }

    /// Those that the loader would offer a program, but for vulclan itself.
    pub fn installed() -> Vec<Platform> {
        let chosen = std::env::var_os("OCL_ICD_VENDORS").map(PathBuf::from).filter(|path| path.is_dir());
        Platform::in_folder(&chosen.unwrap_or(SYSTEM_VENDORS.into()))
    }

    /// Like the loader, this passes over a file that names nothing.
    fn in_folder(folder: &Path) -> Vec<Platform> {
        let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut platforms: Vec<_> = files
            .filter(|path| is_vendor_file(path))
            .filter_map(|path| Platform::named_by(&path).ok())
            .filter(|platform| !platform.library.ends_with(OWN_DRIVER))
            .collect();
        platforms.sort_by(|a, b| a.library.cmp(&b.library));
        platforms.dedup();
        platforms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendor_files_give_each_other_driver_once() {
        let folder = tempfile::tempdir().unwrap();
        for (file, content) in [
            ("pocl.icd", "libpocl.so.2.10.0\n"),
            ("nvidia.icd", "/opt/libnvidia-opencl.so.1"),
            ("nvidia-again.icd", "/opt/libnvidia-opencl.so.1\n"),
            ("vulclan.icd", "/usr/lib/vulclan/libvulclan_opencl.so\n"),
            ("empty.icd", "\n"),
            ("amd.icd.disabled", "libamdocl64.so\n"),
        ] {
            std::fs::write(folder.path().join(file), content).unwrap();
        }
        let expected = [("nvidia-opencl", "/opt/libnvidia-opencl.so.1"), ("PoCL", "libpocl.so.2.10.0")];
        let expected = expected.map(|(name, library)| Platform { name: name.into(), library: library.into() });
        assert_eq!(Platform::in_folder(folder.path()), expected);
        assert_eq!(Platform::in_folder(&folder.path().join("absent")), []);
    }

    #[test]
    fn a_flag_may_name_a_library_but_not_a_missing_vendor_file() {
        assert_eq!(Platform::named_by("libRusticlOpenCL.so.1".as_ref()).unwrap().name, RUSTICL);
        assert!(Platform::named_by("absent.icd".as_ref()).is_err());
    }
}
