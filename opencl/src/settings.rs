//! What the environment says. `docs/opencl.md` describes each variable.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use opencl_sys::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, cl_device_type};
use vulclan_runtime::{Cache, user_cache_folder};

use crate::abi::process::own_path;
use crate::status::warn;

const CACHE_BYTES: u64 = 512 << 20;

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn checks() -> bool {
    variable("VULCLAN_CHECK").is_some_and(|value| value != "0")
}

pub fn sanitizes() -> bool {
    variable("VULCLAN_SANITIZER").is_none_or(|value| value != "0")
}

/// Where a launch that fails its check is saved as a case.
pub fn case_folder() -> Option<PathBuf> {
    variable("VULCLAN_SAVE_CASES").map(PathBuf::from)
}

/// The file by which `vulclan exec --check` learns of a failed check. It is not for users to set.
pub fn verdict_file() -> Option<PathBuf> {
    variable("VULCLAN_INTERNAL_VERDICT").map(PathBuf::from)
}

pub fn device_type() -> Option<cl_device_type> {
    let name = variable("VULCLAN_DEVICE_TYPE")?;
    let types = [("gpu", CL_DEVICE_TYPE_GPU), ("cpu", CL_DEVICE_TYPE_CPU), ("accelerator", CL_DEVICE_TYPE_ACCELERATOR)];
    let chosen = types.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known));
    if chosen.is_none() {
        warn(format_args!("VULCLAN_DEVICE_TYPE is gpu, cpu or accelerator, not {}", name.display()));
    }
    chosen.map(|(_, bits)| bits)
}

pub fn cache() -> Option<Arc<Cache>> {
    static CACHE: LazyLock<Option<Arc<Cache>>> = LazyLock::new(|| {
        if variable("VULCLAN_CACHE").is_some_and(|value| value == "0") {
            return None;
        }
        Some(Arc::new(Cache::new(user_cache_folder()?, CACHE_BYTES, &own_path()?)))
    });
    CACHE.clone()
}
