//! The answer to a query, and the one way in which every `clGet*Info` hands it over.

use bytemuck::NoUninit;
use opencl_sys::*;

use crate::abi::object::Object;
use crate::abi::pointers::Out;
use crate::status::{Result, require};

pub struct Info(Vec<u8>);

pub const fn version(major: u32, minor: u32) -> cl_version {
    major << 22 | minor << 12
}

impl Info {
    pub fn list<T: NoUninit>(values: &[T]) -> Info {
        Info(bytemuck::cast_slice(values).to_vec())
    }

    pub fn uint(value: u32) -> Info {
        Info::list(&[value])
    }

    pub fn int(value: i32) -> Info {
        Info::list(&[value])
    }

    /// Also any bit field.
    pub fn ulong(value: u64) -> Info {
        Info::list(&[value])
    }

    /// Also any pointer.
    pub fn size(value: usize) -> Info {
        Info::list(&[value])
    }

    pub fn bool(truth: bool) -> Info {
        Info::uint(truth.into())
    }

    pub fn object<T>(object: &Object<T>) -> Info {
        Info::size(object.address().0)
    }

    pub fn text(text: impl AsRef<[u8]>) -> Info {
        Info([text.as_ref(), &[0]].concat())
    }

    /// A list of `cl_name_version`.
    pub fn versioned<'n>(entries: impl IntoIterator<Item = (&'n str, cl_version)>) -> Info {
        let entry = |(name, version): (&str, cl_version)| {
            let name = name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE);
            version.to_ne_bytes().into_iter().chain(name).collect::<Vec<u8>>()
        };
        Info(entries.into_iter().flat_map(entry).collect())
    }

    pub fn give(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        require(value.is_null() || room >= self.0.len(), CL_INVALID_VALUE)?;
        value.set_all(&self.0);
        size.set(self.0.len());
        Ok(())
    }
}
