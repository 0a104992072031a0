//! Compiled kernels, for any Vulkan program.

use std::fmt;

/// Vulkan SPIR-V with an entry point for each kernel.
#[derive(Clone)]
pub struct ShaderModule(pub(crate) vulclan_runtime::ShaderModule);

impl ShaderModule {
    /// The module, for `vkCreateShaderModule`.
    pub fn words(&self) -> &[u32] {
        self.0.words()
    }

    /// How to launch each kernel, as the versioned JSON of `docs/formats.md`.
    pub fn interface_json(&self) -> String {
        self.0.interface_json()
    }
}

impl fmt::Debug for ShaderModule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
