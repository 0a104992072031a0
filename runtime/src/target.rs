//! Targets, and their file format.

use serde::{Deserialize, Serialize};
use vulclan_ir::target::Features;

use crate::{Error, ErrorKind, Result};

const FORMAT: &str = "vulclan-target";
const VERSION: u32 = 1;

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

    pub fn to_json(&self) -> String {
        let file = TargetFile { format: FORMAT.to_owned(), version: VERSION, target: &self.0 };
        serde_json::to_string_pretty(&file).expect("a target is plain data") + "\n"
    }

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

    pub fn portable(self) -> Target {
        Target(self.0.portable())
    }

    pub fn extensions(&self) -> Vec<&'static str> {
        vulclan_producer::extensions(&self.0.features)
    }

    pub fn features(&self) -> &Features {
        &self.0.features
    }

    /// The optional parts of OpenCL C 3.0 that kernels may use.
    pub fn language_features(&self) -> Vec<&'static str> {
        vulclan_producer::language_features(&self.0.features)
    }

    /// The quirks that `own` has and this target lacks.
    pub fn missing_cures(&self, own: &Target) -> Vec<String> {
        let flags = |target: &Target| serde_json::to_value(&target.0.quirks).expect("quirks are plain data");
        let chosen = flags(self);
        let own = flags(own);
        let names = own.as_object().into_iter().flat_map(|flags| flags.keys());
        names.filter(|name| own[name] == true && chosen[name] == false).cloned().collect()
    }
}
