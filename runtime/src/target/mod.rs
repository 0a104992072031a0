//! Targets, and their file format.

mod version_1;

use serde::{Deserialize, Serialize};
use vulclan_ir::target::Capabilities;

use crate::{Error, ErrorKind, Result};

const FORMAT: &str = "vulclan-target";
const VERSION: u32 = 2;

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
        let fields = match (file.format.as_str(), file.version) {
            (FORMAT, 1) => version_1::upgrade(&file.target),
            (FORMAT, VERSION) => Ok(file.target),
            (FORMAT, version) => {
                Err(format!("it has version {version}, and this vulclan reads up to version {VERSION}"))
            }
            (other, _) => Err(format!("its format is `{other}`")),
        };
        let target: vulclan_ir::Target =
            serde_json::from_value(fields.map_err(invalid)?).map_err(|error| invalid(error.to_string()))?;
        Ok(Target(target.settled()))
    }

    pub fn to_json(&self) -> String {
        let file = TargetFile { format: FORMAT.to_owned(), version: VERSION, target: &self.0 };
        serde_json::to_string_pretty(&file).expect("a target is plain data") + "\n"
    }

    pub fn without(mut self, features: &str) -> Result<Target> {
        for name in features.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            self.0 = self.0.without(name).ok_or_else(|| {
                let mut known = vulclan_ir::Target::maskable_names();
                let last = known.pop().unwrap_or_default();
                let problem = format!("there is no feature `{name}`; there are {} and {last}", known.join(", "));
                Error::new(ErrorKind::InvalidInput, problem)
            })?;
        }
        Ok(self)
    }

    pub fn portable(self) -> Target {
        Target(self.0.portable())
    }

    pub fn extensions(&self) -> Vec<&'static str> {
        vulclan_producer::extensions(&self.0.capabilities)
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    /// The optional parts of OpenCL C 3.0 that kernels may use.
    pub fn language_features(&self) -> Vec<&'static str> {
        vulclan_producer::language_features(&self.0.capabilities)
    }

    /// The workarounds that `own` has and this target lacks.
    pub fn missing_workarounds(&self, own: &Target) -> Vec<String> {
        let flags = |target: &Target| serde_json::to_value(&target.0.workarounds).expect("workarounds are plain data");
        let chosen = flags(self);
        let own = flags(own);
        let names = own.as_object().into_iter().flat_map(|flags| flags.keys());
        names.filter(|name| own[name] == true && chosen[name] == false).cloned().collect()
    }
}
