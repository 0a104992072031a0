//! What compute shaders have and OpenCL kernels lack. An entry point becomes a kernel like any other:
//!
//! - Each buffer, image and sampler that it uses is an argument, and its push constants are a struct argument.
//! - The IR has no module-scope variables in private memory, and only a kernel has arguments. So the kernel function
//!   owns both, and every other function takes them as further parameters.
//! - Only buffers and push constants have the layout that their decorations state. No one else sees other memory.

mod buffers;
mod entry;
mod glsl_std;
mod layout;
mod matrices;
mod packing;
mod reach;
mod resources;
mod textures;

use rspirv::spirv::Op;
use vulclan_ir::Values;

use super::binary::Inst;
use super::body::Body;
use super::unsupported;
use crate::Result;

impl Body<'_, '_, '_> {
    /// The instructions that only shaders have, or that mean something else in one.
    pub fn shader_instruction(&mut self, inst: &Inst) -> Result<Option<Values>> {
        match inst.op {
            _ if !self.t.spirv.is_shader() => Ok(None),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain | Op::PtrDiff => {
                unsupported(format!("Op{:?} in a shader", inst.op))
            }
            _ => {
                let families = [Self::texture, Self::buffer_access, Self::matrix_arithmetic, Self::quantization];
                families.iter().find_map(|family| family(self, inst).transpose()).transpose()
            }
        }
    }
}
