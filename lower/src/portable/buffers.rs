//! Chooses the buffers that a kernel has bound.

use std::collections::BTreeMap;

use vulclan_ir::interface::{BoundBuffer, BufferSource, KernelInterface};
use vulclan_ir::ops::AtomicOp;
use vulclan_ir::{Function, Op};

pub use crate::memory::candidates::{Candidates, find_candidates};
use crate::{Error, Result};

/// Gives a binding to each buffer that the finished kernel uses.
pub fn bind_buffers(func: &Function, interface: &mut KernelInterface, limit: u32) -> Result<()> {
    let mut written = BTreeMap::<BufferSource, bool>::new();
    for inst in func.instructions() {
        let reads = inst.op == Op::LoadBuffer || inst.atomic_op() == Some(AtomicOp::Load);
        inst.buffer().into_iter().for_each(|source| *written.entry(source).or_default() |= !reads);
    }
    if written.len() > limit as usize {
        let own = written.keys().filter(|source| matches!(source, BufferSource::Input(_))).count();
        let own =
            if own > 0 { format!(", {own} of them for its constants, variables and the like") } else { "".into() };
        let count = written.len();
        return Err(Error::Limit(format!(
            "it has too many buffers: it uses {count}{own}, and the target binds {limit}"
        )));
    }
    interface.buffers =
        Some(written.into_iter().map(|(source, is_written)| BoundBuffer { source, is_written }).collect());
    Ok(())
}
