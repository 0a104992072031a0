//! Kernels as WGSL, Metal or HLSL.

use vulclan_backend_naga::Language;
use vulclan_ir::Assumptions;
use vulclan_ir::interface::{ArgumentKind, KernelInterface};
use vulclan_ir::target::{ByWidth, Workarounds};

use crate::compile::Observer;
use crate::shader_module::describe_source;
use crate::{Error, ErrorKind, Program, Result, Target};

/// The least that WebGPU offers a uniform buffer in any mode.
const BLOCK_BYTES: u32 = 16 << 10;

/// Settings that these languages need at compile time, where Vulkan takes them when it makes a pipeline.
#[derive(Clone, Copy, Debug)]
pub struct SourceOptions {
    pub language: Language,
    /// The work-group size for kernels that do not require one.
    pub local_size: [u32; 3],
    /// The bytes of local memory for a kernel's arguments.
    pub argument_room: Option<u32>,
}

pub struct ShaderSource {
    pub text: String,
    pub interface_json: String,
}

/// The default target for these languages. WGSL refuses a barrier unless it can prove that all work-items reach it, so
/// the two workarounds that branch on the work-item around barriers are off.
pub fn default_source_target() -> Target {
    let mut target = Target::default().portable();
    target.0.workarounds.caps_loops = false;
    target.0.workarounds.abandons_barriers = false;
    target
}

fn takes_local_memory(interface: &KernelInterface) -> bool {
    interface.arguments.iter().any(|argument| argument.kind == ArgumentKind::Local)
}

impl Program {
    pub fn emit_source(
        &self,
        kernels: &[&str],
        target: &Target,
        options: SourceOptions,
        observe: &mut Observer,
    ) -> Result<ShaderSource> {
        let mut target = target.clone().portable();
        target.0.is_shading_language = true;
        // Their `fma` need not be fused, whatever the device's is.
        target.0.capabilities.fused_fma = ByWidth::NONE;
        target.0.capabilities.push_constant_bytes = BLOCK_BYTES;
        target.0.workarounds.nesting_depth = Workarounds::default().nesting_depth;
        let fix_size = |interface: &mut KernelInterface| {
            interface.required_work_group_size.get_or_insert(options.local_size);
            interface.allows_partial_groups = false;
        };
        self.require_no_constructors()?;
        let lowered = self.lower_all(kernels, &target, Assumptions::NONE, &fix_size, observe)?;
        let interfaces: Vec<_> =
            lowered.iter().filter_map(|module| Some(module.kernel.as_ref()?.interface.clone())).collect();
        if let Some(kernel) =
            interfaces.iter().find(|kernel| options.argument_room.is_none() && takes_local_memory(kernel))
        {
            let problem =
                "it takes local memory, whose size this language needs when it is compiled: give --local-memory";
            return Err(Error::new(ErrorKind::InvalidInput, problem).in_kernel(&kernel.name));
        }
        let room = options.argument_room.unwrap_or(0);
        let source = vulclan_backend_naga::emit(&lowered, options.language, room)
            .map_err(|error| Error::new(ErrorKind::Internal, error))?;
        let interface_json = describe_source(options.language, &interfaces, &source.entry_points, room);
        Ok(ShaderSource { text: source.text, interface_json })
    }
}
