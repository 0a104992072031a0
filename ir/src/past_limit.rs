//! The limits on a kernel's size, and the error for passing one. [`crate::limits`] has the checks.

/// The limit both on a kernel as it is read and after inlining. It is far more than any driver compiles.
pub const MAX_INSTRUCTIONS: usize = 2_000_000;
/// The limit on all instructions that lowering builds, kept or not, which bounds its time and its memory. It is just
/// under 2^22, at which the tables would double in size.
pub const MAX_BUILT: usize = 4_000_000;
/// How deeply loops may nest.
pub const MAX_LOOP_DEPTH: usize = 100;
pub const MAX_CALL_DEPTH: usize = 1024;
/// The constant, the global and the local variables may each take this much.
pub const MAX_VARIABLE_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum PastLimit {
    #[error("loops nest past the limit of {MAX_LOOP_DEPTH} levels")]
    LoopDepth,
    #[error("calls nest past the limit of {MAX_CALL_DEPTH} levels")]
    CallDepth,
    #[error("it is past the limit of {MAX_INSTRUCTIONS} instructions")]
    Instructions,
    #[error("inlining takes it past the limit of {MAX_INSTRUCTIONS} instructions")]
    Inlining,
    #[error("lowering takes it past the limit of {MAX_BUILT} instructions built")]
    Growth,
    #[error("its {0} variables are past the limit of {limit} MiB", limit = MAX_VARIABLE_BYTES >> 20)]
    Variables(&'static str),
}
