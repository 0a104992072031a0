//! Reads files and takes memory in amounts that input chooses, where running out must be an error.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::{Error, ErrorKind, Result};

/// For a program, a case, a target or a report.
pub const MAX_FILE_BYTES: usize = 128 << 20;

pub fn zeroed<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(count).map_err(|()| {
        let bytes = count.saturating_mul(size_of::<T>());
        Error::new(ErrorKind::Limit, format!("the system has no memory left for {bytes} bytes"))
    })
}

/// The bytes that this process can still have, within the limit of its container too.
pub fn available_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    // A container's reported use includes cached files, which can be evicted, so only resident memory is subtracted.
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container)
}

/// A file of at most `max_bytes`. It may be a pipe or a device, whose length is not known ahead.
pub fn read(path: &Path, max_bytes: usize) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    let length = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    if length <= max_bytes {
        bytes.try_reserve_exact(length)?;
        file.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    }
    if length.max(bytes.len()) > max_bytes {
        let problem = format!("it is past the limit of {} MiB for such a file", max_bytes >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> io::Result<String> {
    read(path, MAX_FILE_BYTES).map(|bytes| text(&bytes))
}

/// With `\n` for every line break, and in the encoding that a byte-order mark names, or else UTF-8. What does not fit
/// that is replaced, since it can only matter in comments and names.
pub fn text(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// What follows the last dot of a file's name, in lower case.
pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
