//! The envelope of program binaries and cache entries: a magic number, a version and a checksum, around a JSON header
//! and some blobs. `docs/formats.md` gives the layout.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub(crate) struct Container {
    pub magic: &'static [u8; 8],
    pub version: u32,
}

impl Container {
    pub fn seal(&self, header: &impl Serialize, blobs: &[Vec<u8>]) -> Vec<u8> {
        let mut content = Vec::new();
        for part in std::iter::once(&serde_json::to_vec(header).expect("a header is plain data")).chain(blobs) {
            content.extend((part.len() as u64).to_le_bytes());
            content.extend_from_slice(part);
        }
        [self.magic, &self.version.to_le_bytes()[..], &Sha256::digest(&content), &content].concat()
    }

    /// The header and the blobs, or what is wrong.
    pub fn open<'b, Header: DeserializeOwned>(&self, bytes: &'b [u8]) -> Result<(Header, Vec<&'b [u8]>), String> {
        let damaged = || "it is damaged".to_owned();
        let rest = bytes.strip_prefix(self.magic).ok_or("it has another magic number")?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if version != self.version {
            return Err(format!("it has version {version}, and this vulclan reads version {}", self.version));
        }
        let (checksum, mut content) = rest.split_first_chunk::<32>().ok_or_else(damaged)?;
        if Sha256::digest(content)[..] != checksum[..] {
            return Err(damaged());
        }
        let mut parts = Vec::new();
        while let Some((length, rest)) = content.split_first_chunk() {
            let (part, rest) = rest.split_at_checked(u64::from_le_bytes(*length) as usize).ok_or_else(damaged)?;
            parts.push(part);
            content = rest;
        }
        let (header, blobs) = parts.split_first().ok_or_else(damaged)?;
        Ok((serde_json::from_slice(header).map_err(|_| damaged())?, blobs.to_vec()))
    }
}
