//! What code is made for.

use std::fmt;

use crate::Result;

/// The capabilities, tuning and workarounds of the device that code is made for.
///
/// The default has each workaround that is right on all drivers, and assumes no more accuracy than Vulkan promises. Code
/// with fences or sub-group barriers needs lavapipe's own target to be right there.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Target(pub(crate) vulclan_runtime::Target);

impl Target {
    /// Reads what [`Target::to_json`] wrote, in this release or an earlier one. A field may be left out.
    pub fn from_json(text: &str) -> Result<Target> {
        vulclan_runtime::Target::from_json(text).map(Target)
    }

    /// The target as versioned JSON.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// This target without some features, given with commas between: `int8`, `int16`, `fp16`, `fp64`, `int64-atomics`,
    /// `images`, `subgroups`, `memory-model` and `fma`. That tries the code for a weaker device on a stronger one.
    pub fn without(self, features: &str) -> Result<Target> {
        self.0.without(features).map(Target)
    }

    /// This target in the portable profile, which needs no more than Vulkan 1.1 with no optional feature.
    pub fn portable(self) -> Target {
        Target(self.0.portable())
    }

    /// The OpenCL extensions that kernels may use.
    pub fn extensions(&self) -> Vec<&'static str> {
        self.0.extensions()
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
