//! How buffers and pages are aligned, and how much room a buffer takes beyond its size.

/// Enough for any OpenCL type, and for any view of texels.
pub(crate) const BUFFER_ALIGNMENT: u64 = 256;
/// Spare bytes after a buffer. Programs that work elsewhere do read, and even write, a little past the end.
pub(crate) const BUFFER_PADDING: u64 = 1024;
pub(crate) const BUFFER_OVERHEAD: u64 = BUFFER_ALIGNMENT + BUFFER_PADDING;

pub fn page_size() -> usize {
    // SAFETY: the call only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
