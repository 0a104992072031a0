//! Pages of the host's address space, mapped where a device has a buffer so that a pointer means the same to both.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use crate::HostMemory;

/// A range of mapped pages, which are unmapped when this is dropped.
pub struct Pages {
    address: usize,
    size: usize,
    is_accessible: bool,
}

/// Memory that can be mapped at several addresses at once.
pub(crate) fn memory_file(size: usize) -> Option<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"vulclan".as_ptr(), libc::MFD_CLOEXEC) };
    // SAFETY: the descriptor is new, and nothing else owns it.
    let file = (descriptor >= 0).then(|| unsafe { File::from_raw_fd(descriptor) })?;
    file.set_len(size as u64).ok().map(|()| file)
}

impl Pages {
    /// Keeps the host from having memory of its own at these addresses. Touching them is a fault.
    pub fn reserve(address: u64, size: usize) -> Option<Pages> {
        Pages::map(Some(address), size, false, None)
    }

    /// Zeroed memory at an address.
    pub fn zeroed(address: u64, size: usize) -> Option<Pages> {
        Pages::map(Some(address), size, true, None)
    }

    /// A file's bytes, at an address or anywhere.
    pub(crate) fn of_file(address: Option<u64>, size: usize, file: &File) -> Option<Pages> {
        Pages::map(address, size, true, Some(file))
    }

    /// Returns `None` if the wanted address is taken, is not aligned to a page, or is outside the process's address
    /// space.
    fn map(wanted: Option<u64>, size: usize, is_accessible: bool, file: Option<&File>) -> Option<Pages> {
        let protection = if is_accessible { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
        let sharing = if file.is_some() { libc::MAP_SHARED } else { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS };
        let placing = if wanted.is_some() { libc::MAP_FIXED_NOREPLACE } else { 0 };
        let start = with_exposed_provenance_mut(wanted.unwrap_or(0) as usize);
        let descriptor = file.map_or(-1, File::as_raw_fd);
        // SAFETY: with these flags the call replaces no mapping.
        let mapped = unsafe { libc::mmap(start, size, protection, sharing | placing, descriptor, 0) };
        let pages =
            (mapped != libc::MAP_FAILED).then(|| Pages { address: mapped.expose_provenance(), size, is_accessible })?;
        // Linux before 4.17 treats the address only as a hint, and may map the pages elsewhere.
        wanted.is_none_or(|wanted| wanted == pages.address as u64).then_some(pages)
    }

    /// Gives nothing for pages that are only reserved.
    pub fn memory(self: &Arc<Self>) -> Option<HostMemory> {
        let start = with_exposed_provenance_mut(self.address);
        // SAFETY: the owner keeps the pages mapped, and the program leaves them alone while commands use them.
        self.is_accessible.then(|| unsafe { HostMemory::from_raw(start, self.size, Some(self.clone())) })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and each `HostMemory` of it holds a reference.
        unsafe { libc::munmap(with_exposed_provenance_mut(self.address), self.size) };
    }
}
