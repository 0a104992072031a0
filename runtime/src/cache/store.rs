//! The cache's files. Each appears whole or not at all, and those that were used longest ago make room.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Digest;
use crate::container::Container;

const ENTRY: Container = Container { magic: b"vulclanC", version: 1 };
/// Entries are spread over this many folders, each with its share of the room, so that a write lists few files.
const SUBFOLDERS: u8 = 16;

#[derive(Debug)]
pub struct Store {
    pub folder: PathBuf,
    pub max_bytes: u64,
}

impl Store {
    fn subfolder(&self, key: &Digest) -> PathBuf {
        self.folder.join(format!("{:x}", key[0] % SUBFOLDERS))
    }

    fn path(&self, key: &Digest) -> PathBuf {
        self.subfolder(key).join(key.map(|byte| format!("{byte:02x}")).concat())
    }

    pub fn read<Header: DeserializeOwned, T>(
        &self,
        key: &Digest,
        decode: impl FnOnce(Header, &[&[u8]]) -> Option<T>,
    ) -> Option<T> {
        let bytes = fs::read(self.path(key)).ok()?;
        // The key is stored too, so that a valid entry under the wrong file name is rejected.
        let ((stored_key, header), blobs): ((Digest, Header), _) = ENTRY.open(&bytes).ok()?;
        _ = File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now()));
        decode(header, &blobs).filter(|_| stored_key == *key)
    }

    pub fn write(&self, key: &Digest, header: &impl Serialize, blobs: &[Vec<u8>]) {
        _ = self.try_write(key, &ENTRY.seal(&(key, header), blobs));
    }

    fn try_write(&self, key: &Digest, bytes: &[u8]) -> io::Result<()> {
        let Some(room) = (self.max_bytes / u64::from(SUBFOLDERS)).checked_sub(bytes.len() as u64) else {
            return Ok(());
        };
        fs::create_dir_all(self.subfolder(key))?;
        let mut files: Vec<_> = (fs::read_dir(self.subfolder(key))?.flatten())
            .filter_map(|file| {
                let metadata = file.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), file.path()))
            })
            .collect();
        files.sort();
        let mut kept = 0;
        for (_, size, path) in files.into_iter().rev() {
            kept += size;
            if kept > room {
                _ = fs::remove_file(path);
            }
        }
        let mut file = tempfile::NamedTempFile::new_in(self.subfolder(key))?;
        file.write_all(bytes)?;
        file.persist(self.path(key)).map(drop).map_err(|error| error.error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entries_used_longest_ago_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into(), max_bytes: 4000 * u64::from(SUBFOLDERS) };
        let key = |index: u8| [index * SUBFOLDERS; 32];
        let has = |index| store.read(&key(index), |(): (), blobs| Some(blobs[0].len())).is_some();
        for index in 0..3 {
            store.write(&key(index), &(), &[vec![0; 1000]]);
            let age = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(index.into());
            File::open(store.path(&key(index))).unwrap().set_modified(age).unwrap();
        }
        assert!(has(0));
        store.write(&key(3), &(), &[vec![0; 1000]]);
        store.write(&key(4), &(), &[vec![0; 5000]]);
        assert_eq!([0, 1, 2, 3, 4].map(has), [true, false, true, true, false]);
    }
}
