//! What the environment says. `docs/opencl.md` describes each variable.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use opencl_sys::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, cl_device_type};
use vulclan_diagnostics::check::{self, Cases, Selection, Suppressions, variables};
use vulclan_runtime::{Cache, user_cache_folder};

use crate::abi::process::{fail_at_exit, own_path};
use crate::status::warn;

const CACHE_BYTES: u64 = 512 << 20;

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that makes no sense counts as not set, so that more is checked and not less.
fn parsed<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    let parsed = variable(name)?.to_string_lossy().parse();
    parsed.inspect_err(|error| warn(format_args!("{name} is ignored: {error}"))).ok()
}

/// Absent unless the program is to be checked.
pub fn check() -> Option<check::Settings> {
    variable(variables::CHECK).filter(|value| value != "0")?;
    let selection = Selection {
        kernels: parsed(variables::KERNELS),
        launches: parsed(variables::LAUNCHES),
        first: parsed(variables::FIRST),
        every: parsed(variables::EVERY),
        budget: parsed(variables::BUDGET).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    let read = |path: OsString| Suppressions::read(path.as_ref()).inspect_err(|problem| warn(problem)).ok();
    Some(check::Settings {
        selection,
        suppressions: variable(variables::SUPPRESSIONS).and_then(read).unwrap_or_default(),
        cases: variable(variables::SAVE_CASES).map(|folder| Cases::InFolder(folder.into())),
        has_no_sanitizer: variable(variables::SANITIZER).is_some_and(|value| value == "0"),
        reports_calls: variable(variables::CALLS).is_some_and(|value| value != "0"),
        journal: variable(variables::VERDICT).map(PathBuf::from),
        on_lost_verdict: Some(fail_at_exit),
        is_guest: true,
    })
}

pub fn times_file() -> Option<PathBuf> {
    variable(vulclan_diagnostics::times::VARIABLE).map(PathBuf::from)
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
