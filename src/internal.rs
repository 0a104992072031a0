//! What vulclan's own command and OpenCL driver need besides the public API. None of it is stable.

pub use vulclan_backend_naga::Language;
pub use vulclan_runner::{CopyRange, DeviceKind};

pub use crate::binary::Stage;
pub use crate::cache::{Cache, user_cache_folder};
pub use crate::case_text::test_section;
pub use crate::engine::{Finding, OnFinding, Properties, Snapshot};
pub use crate::host::{ending, read_text, zeroed};
pub use crate::ir_program::ir_text;
pub use crate::kernel::PreparedLaunch;
pub use crate::replay::{BACK_END, Culprit, Replay, Tamper};
pub use crate::shading_language::{ShaderSource, SourceOptions, default_source_target};
pub use crate::tools::Tools;

/// The optional parts of OpenCL C 3.0 that kernels may use.
pub fn language_features(target: &crate::Target) -> Vec<&'static str> {
    vulclan_frontend::language_features(&target.0.features)
}

/// The module that a launch with whole buffers uses.
pub fn compile_for_launch(
    program: &crate::Program,
    kernel: &str,
    target: &crate::Target,
) -> crate::Result<crate::ShaderModule> {
    program.compile_one(kernel, target, crate::kernel::BUFFER_ALIGN)
}

/// The quirks that `own` has and `chosen` lacks.
pub fn missing_cures(chosen: &crate::Target, own: &crate::Target) -> Vec<String> {
    let flags = |target: &crate::Target| serde_json::to_value(&target.0.quirks).expect("quirks are plain data");
    let (chosen, own) = (flags(chosen), flags(own));
    let names = own.as_object().into_iter().flat_map(|flags| flags.keys());
    names.filter(|name| own[name] == true && chosen[name] == false).cloned().collect()
}

pub fn features(target: &crate::Target) -> &vulclan_ir::target::Features {
    &target.0.features
}
