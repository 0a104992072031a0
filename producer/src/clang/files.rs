//! Files for clang to open by name. They lie in memory, so a full or missing temporary folder does not matter.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use tempfile::{NamedTempFile, TempPath};

/// Each takes a file descriptor, and a process often has only 1024.
const MAX_IN_MEMORY: usize = 256;
/// The ones below are replaced in the child, and the host may have closed them.
const FIRST_FREE_DESCRIPTOR: i32 = 3;

/// A file that child processes inherit, and find at `path`.
pub struct MemoryFile {
    file: File,
    pub path: PathBuf,
}

impl MemoryFile {
    /// Fails on a system without `/proc`.
    pub fn new() -> io::Result<MemoryFile> {
        let descriptor = fcntl_dupfd_cloexec(memfd_create("vulclan", MemfdFlags::CLOEXEC)?, FIRST_FREE_DESCRIPTOR)?;
        fcntl_setfd(&descriptor, FdFlags::empty())?;
        let path = PathBuf::from(format!("/proc/self/fd/{}", descriptor.as_raw_fd()));
        path.metadata()?;
        Ok(MemoryFile { file: descriptor.into(), path })
    }
}

impl Drop for MemoryFile {
    /// A child that another thread started meanwhile has the file too, and would keep its memory.
    fn drop(&mut self) {
        _ = self.file.set_len(0);
    }
}

/// What clang reads in one run.
#[derive(Default)]
pub struct Files {
    in_memory: Vec<MemoryFile>,
    on_disk: Vec<TempPath>,
}

impl Files {
    pub fn add(&mut self, content: &[u8]) -> io::Result<&Path> {
        if self.in_memory.len() < MAX_IN_MEMORY
            && let Ok(mut memory) = MemoryFile::new()
        {
            memory.file.write_all(content)?;
            return Ok(&self.in_memory.push_mut(memory).path);
        }
        let mut file = NamedTempFile::new()?;
        file.write_all(content)?;
        Ok(self.on_disk.push_mut(file.into_temp_path()))
    }
}
