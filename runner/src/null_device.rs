//! RADV's null device, which compiles for any AMD chip with no GPU. It has no memory and no fences, so it runs nothing.
//!
//! RADV reads the chip from the environment and aborts at one that it does not know, so this takes a process of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use vulclan_ir::target::ByWidth;

use crate::{Adapter, Error, Result};

const CHIP_VARIABLE: &str = "RADV_FORCE_FAMILY";
/// Older loaders know only the second.
const DRIVER_VARIABLES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];
const MANIFEST_PREFIX: &str = "radeon_icd";

/// How the names of the chips before RDNA 2 start. RADV splits `Fma` of singles on those, since fusing is slow there.
const BEFORE_RDNA_2: [&str; 26] = [
    "TAHITI",
    "PITCAIRN",
    "VERDE",
    "OLAND",
    "HAINAN",
    "BONAIRE",
    "KAVERI",
    "KABINI",
    "HAWAII",
    "TONGA",
    "ICELAND",
    "CARRIZO",
    "FIJI",
    "STONEY",
    "POLARIS",
    "VEGA",
    "RAVEN",
    "RENOIR",
    "ARCTURUS",
    "ALDEBARAN",
    "MI100",
    "MI200",
    "MI300",
    "GFX9",
    "NAVI1",
    "GFX101",
];

/// What a probe would find on the real chip, going by RADV's source.
#[derive(Clone, Copy, Debug)]
pub struct KnownFloats {
    pub fused_fma: ByWidth,
    pub keeps_denormals: ByWidth,
}

impl Adapter {
    /// The chip, as RADV names it in capitals, if the driver is RADV.
    pub fn amd_chip(&self) -> Option<&str> {
        Some(self.name.rsplit_once("(RADV ")?.1.split_once(')')?.0)
    }

    pub fn is_null_device(&self) -> bool {
        self.amd_chip().is_some() && (self.limits.memory_bytes == 0 || self.name.to_lowercase().starts_with("null "))
    }

    /// Only a null device needs these, since any other device can run a probe.
    pub fn known_floats(&self) -> Option<KnownFloats> {
        let chip = self.amd_chip().filter(|_| self.is_null_device())?;
        let fuses_singles = !BEFORE_RDNA_2.iter().any(|start| chip.starts_with(start));
        Some(KnownFloats {
            fused_fma: ByWidth { half: false, single: fuses_singles, double: true },
            keeps_denormals: ByWidth { double: true, ..ByWidth::NONE },
        })
    }
}

fn paths_in(variable: &str, default: &str) -> Vec<PathBuf> {
    let value = std::env::var_os(variable).filter(|value| !value.is_empty()).unwrap_or_else(|| default.into());
    std::env::split_paths(&value).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// Where the Vulkan loader looks for drivers when it is told of none.
fn standard_folders() -> Vec<PathBuf> {
    let home = std::env::var("HOME").unwrap_or_default();
    let roots = [
        paths_in("XDG_CONFIG_HOME", &format!("{home}/.config")),
        paths_in("XDG_CONFIG_DIRS", "/etc/xdg"),
        vec!["/etc".into()],
        paths_in("XDG_DATA_HOME", &format!("{home}/.local/share")),
        paths_in("XDG_DATA_DIRS", "/usr/local/share:/usr/share"),
    ];
    roots.concat().iter().map(|root| root.join("vulkan/icd.d")).collect()
}

/// RADV's manifests, from the first place that has any. One folder may have a manifest for each architecture.
fn manifests() -> Option<Vec<PathBuf>> {
    let is_of_radv = |path: &PathBuf| {
        path.is_file() && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(MANIFEST_PREFIX))
    };
    let at = |place: &Path| {
        let inside = std::fs::read_dir(place).into_iter().flatten().flatten().map(|entry| entry.path());
        inside.chain([place.to_owned()]).filter(is_of_radv).collect::<Vec<_>>()
    };
    let named = DRIVER_VARIABLES.iter().flat_map(|variable| paths_in(variable, ""));
    named.chain(standard_folders()).map(|place| at(&place)).find(|found| !found.is_empty())
}

/// The variables that give a process the null device of a chip, and no other device.
pub fn null_device_environment(chip: &str) -> Result<Vec<(&'static str, OsString)>> {
    let manifests = manifests().and_then(|manifests| std::env::join_paths(manifests).ok()).ok_or_else(|| {
        Error::Unavailable(format!(
            "RADV, Mesa's driver for AMD's GPUs, was not found; install it (Debian: apt install mesa-vulkan-drivers), \
             or name its {MANIFEST_PREFIX}.json in VK_DRIVER_FILES"
        ))
    })?;
    let mut environment = Vec::from(DRIVER_VARIABLES.map(|variable| (variable, manifests.clone())));
    environment.push((CHIP_VARIABLE, chip.into()));
    // Pipelines that nothing will run should not push the user's own out of the cache.
    environment.push(("MESA_SHADER_CACHE_DISABLE", "true".into()));
    Ok(environment)
}
