//! Targets, and their file format.

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

const FORMAT: &str = "vulclan-target";
const VERSION: u32 = 1;

/// The features, limits and faults of the device that code is made for.
///
/// The default has each cure that is right on all drivers, and assumes no more accuracy than Vulkan promises. Code
/// with fences or sub-group barriers needs lavapipe's own target to be right there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target(pub(crate) vulclan_ir::Target);

#[derive(Serialize, Deserialize)]
struct TargetFile<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    target: T,
}

impl Target {
    /// Reads what [`Target::to_json`] wrote. A field that is left out has its default.
    pub fn from_json(text: &str) -> Result<Target> {
        let invalid = |problem: String| Error::new(ErrorKind::InvalidInput, format!("not a target: {problem}"));
        let file: TargetFile<serde_json::Value> =
            serde_json::from_str(text).map_err(|error| invalid(error.to_string()))?;
        match (file.format.as_str(), file.version) {
            (FORMAT, VERSION) => {
                let mut target =
                    Target(serde_json::from_value(file.target).map_err(|error| invalid(error.to_string()))?);
                target.0.features.fp16 &= target.0.features.int16;
                Ok(if target.0.is_portable() { target.portable() } else { target })
            }
            (FORMAT, version) => {
                Err(invalid(format!("it has version {version}, and this vulclan reads version {VERSION}")))
            }
            (other, _) => Err(invalid(format!("its format is `{other}`"))),
        }
    }

    /// The target as versioned JSON.
    pub fn to_json(&self) -> String {
        let file = TargetFile { format: FORMAT.to_owned(), version: VERSION, target: &self.0 };
        serde_json::to_string_pretty(&file).expect("a target is plain data") + "\n"
    }

    /// This target without some features, given with commas between: `int8`, `int16`, `fp16`, `fp64`, `int64-atomics`,
    /// `images`, `subgroups`, `memory-model` and `fma`. That tries the code for a weaker device on a stronger one.
    pub fn without(mut self, features: &str) -> Result<Target> {
        let has = &mut self.0.features;
        for name in features.split(',').map(str::trim) {
            match name {
                "" => {}
                "fp16" => has.fp16 = false,
                "int8" => has.int8 = false,
                "int16" => (has.int16, has.fp16) = (false, false),
                "fp64" => has.fp64 = false,
                "int64-atomics" => has.int64_atomics = false,
                "images" => has.images = false,
                "subgroups" => has.subgroups = false,
                "memory-model" => has.vulkan_memory_model = false,
                "fma" => has.fused_fma = [false; 2],
                _ => {
                    let known = "int8, int16, fp16, fp64, int64-atomics, images, subgroups, memory-model and fma";
                    return Err(Error::new(
                        ErrorKind::InvalidInput,
                        format!("there is no feature `{name}`; there are {known}"),
                    ));
                }
            }
        }
        Ok(self)
    }

    /// This target in the portable profile, which needs no more than Vulkan 1.1 with no optional feature.
    pub fn portable(self) -> Target {
        Target(self.0.portable())
    }

    /// The OpenCL extensions that kernels may use.
    pub fn extensions(&self) -> Vec<&'static str> {
        vulclan_frontend::extensions(&self.0.features)
    }
}
