//! The environment variables that the library follows.

use crate::error::MAX_STEPS_VARIABLE;
use crate::{Error, ErrorKind, Result};

pub fn device() -> String {
    variable("VULCLAN_DEVICE")
}

pub fn masked_features() -> String {
    variable("VULCLAN_WITHOUT")
}

pub fn log() -> String {
    variable("VULCLAN_LOG")
}

pub fn validates() -> bool {
    is_on("VULCLAN_VALIDATE")
}

pub fn forces_staging() -> bool {
    is_on("VULCLAN_STAGING")
}

pub fn wants_portable() -> Result<bool> {
    match &*variable("VULCLAN_PROFILE") {
        "" | "default" => Ok(false),
        "portable" => Ok(true),
        other => {
            Err(Error::new(ErrorKind::InvalidInput, format!("VULCLAN_PROFILE is default or portable, not `{other}`")))
        }
    }
}

pub fn max_steps() -> Result<u64> {
    let text = variable(MAX_STEPS_VARIABLE);
    if text.is_empty() {
        return Ok(vulclan_interp::DEFAULT_MAX_STEPS);
    }
    // The number is parsed as a float, so that it may be written 1e12, or inf.
    text.parse::<f64>().ok().filter(|&steps| steps >= 1.0).map(|steps| steps as u64).ok_or_else(|| {
        Error::new(ErrorKind::InvalidInput, format!("{MAX_STEPS_VARIABLE} is a number such as 1e12, not `{text}`"))
    })
}

/// The most bytes that checking one launch may take.
pub fn check_memory() -> Result<Option<u64>> {
    let text = variable("VULCLAN_CHECK_MEMORY");
    let refusal =
        |_| Error::new(ErrorKind::InvalidInput, format!("VULCLAN_CHECK_MEMORY is a number of MiB, not `{text}`"));
    (!text.is_empty())
        .then(|| text.parse().map(|mebibytes: u64| mebibytes.saturating_mul(1 << 20)).map_err(refusal))
        .transpose()
}

fn is_on(name: &str) -> bool {
    !matches!(&*variable(name), "" | "0")
}

fn variable(name: &str) -> String {
    std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned()
}
