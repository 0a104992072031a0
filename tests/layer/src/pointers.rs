//! Vulkan's ways of passing data: counted arrays, chains of structs, and lists that are asked for twice.

use std::ffi::c_void;

use ash::vk::{self, TaggedStructure};

/// # Safety
///
/// `first` points to `count` values that stay as they are for `'a`, unless the count is zero.
pub unsafe fn slice<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: by the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// The structs that a `pNext` leads to.
#[derive(Clone, Copy)]
pub struct Chain(*mut vk::BaseOutStructure<'static>);

impl Chain {
    /// # Safety
    ///
    /// `first` is null or starts a valid chain, which outlives the result. If it is edited, it is writable.
    pub unsafe fn new(first: *const c_void) -> Chain {
        Chain(first.cast_mut().cast())
    }

    /// The addresses of the structs of a type.
    pub fn all(self, ty: vk::StructureType) -> impl Iterator<Item = *mut c_void> {
        let present = |link: *mut vk::BaseOutStructure<'static>| (!link.is_null()).then_some(link);
        // SAFETY: each struct of a valid chain starts with these two fields.
        let links = std::iter::successors(present(self.0), move |&link| present(unsafe { (*link).p_next }));
        // SAFETY: as above.
        links.filter(move |&link| unsafe { (*link).s_type } == ty).map(|link| link.cast())
    }

    pub fn get<T: TaggedStructure + Copy>(self) -> Option<T> {
        // SAFETY: the tag says that the struct is a `T`.
        self.all(T::STRUCTURE_TYPE).next().map(|found| unsafe { found.cast::<T>().read() })
    }

    /// Changes the struct of this type, if there is one.
    pub fn edit<T: TaggedStructure>(self, change: impl FnOnce(&mut T)) {
        if let Some(found) = self.all(T::STRUCTURE_TYPE).next() {
            // SAFETY: the tag says that the struct is a `T`, and a chain that is edited is writable.
            change(unsafe { &mut *found.cast() });
        }
    }

    /// Zeroes the struct of this type, as if the driver had not known it.
    pub fn blank<T: TaggedStructure + Default>(self) {
        if let Some(found) = self.all(T::STRUCTURE_TYPE).next() {
            let link = found.cast::<vk::BaseOutStructure>();
            // SAFETY: as in `edit`. The rest of the chain stays attached.
            unsafe {
                let rest = (*link).p_next;
                found.cast::<T>().write(T::default());
                (*link).p_next = rest;
            }
        }
    }
}

/// Gives as much of a list as there is room for, and the length of that. With no array, it gives the whole length.
///
/// # Safety
///
/// `out` is null, or has room for `room` values.
pub unsafe fn give<T: Copy>(list: &[T], room: usize, out: *mut T) -> (usize, vk::Result) {
    if out.is_null() {
        return (list.len(), vk::Result::SUCCESS);
    }
    let given = room.min(list.len());
    // SAFETY: by the caller's promise.
    unsafe { out.copy_from_nonoverlapping(list.as_ptr(), given) };
    (given, if given < list.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS })
}
