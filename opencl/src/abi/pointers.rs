//! A program's pointers. None need be aligned, and any may be null.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use opencl_sys::CL_INVALID_VALUE;

use super::from_c::FromC;
use crate::status::{Result, require};

/// Values to read during the call.
#[repr(transparent)]
pub struct In<T>(*const T);

/// Room for values to write during the call.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// A pointer that is only passed on or compared.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Address(pub usize);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T: Copy> In<T> {
    pub const NULL: In<T> = In(ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    fn at(self, index: usize) -> T {
        // SAFETY: the callers have checked for null, and keep within what the program promises.
        unsafe { self.0.add(index).read_unaligned() }
    }

    pub fn get(self) -> Option<T> {
        (!self.is_null()).then(|| self.at(0))
    }

    pub fn list(self, count: usize) -> Option<Vec<T>> {
        (!self.is_null()).then(|| (0..count).map(|index| self.at(index)).collect())
    }

    /// A list that is null if and only if its count is 0.
    pub fn counted(self, count: u32) -> Result<Vec<T>> {
        require(self.is_null() == (count == 0), CL_INVALID_VALUE)?;
        Ok(self.list(count as usize).unwrap_or_default())
    }

    /// Pairs of a name and a value, with the 0 that ends them. A null list is empty.
    pub fn properties(self) -> Vec<T>
    where
        T: Default + PartialEq,
    {
        let count = (0..).step_by(2).find(|&index| self.is_null() || self.at(index) == T::default());
        self.list(count.unwrap_or(0) + 1).unwrap_or_default()
    }
}

impl In<u8> {
    /// The bytes before the first zero.
    pub fn text(self) -> Option<Vec<u8>> {
        // SAFETY: the program promises a C string.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes().to_vec())
    }

    pub fn string(self) -> Option<String> {
        self.text().map(|text| String::from_utf8_lossy(&text).into_owned())
    }
}

impl<T: Copy> Out<T> {
    pub const NULL: Out<T> = Out(ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn set(&self, value: T) {
        self.set_all(&[value]);
    }

    pub fn set_all(&self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: the callers keep within the room that the program promises, which is none of ours.
            unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast::<u8>(), self.0.cast(), size_of_val(values)) }
        }
    }

    /// For the one query whose room holds pointers to more room.
    pub fn inner(&self) -> Option<Out<u8>> {
        In(self.0.cast_const().cast::<*mut u8>()).get().map(Out)
    }
}

impl Address {
    pub const NULL: Address = Address(0);

    pub fn to_c(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

macro_rules! from_pointers {
    ($($kind:tt),*) => {$(
        impl<T, C> FromC<*$kind C> for In<T> {
            unsafe fn from_c(pointer: *$kind C) -> In<T> {
                In(pointer as *const T)
            }
        }

        impl<C> FromC<*$kind C> for Address {
            unsafe fn from_c(pointer: *$kind C) -> Address {
                Address(pointer.expose_provenance())
            }
        }
    )*};
}

from_pointers!(const, mut);

impl<T, C> FromC<*mut C> for Out<T> {
    unsafe fn from_c(pointer: *mut C) -> Out<T> {
        Out(pointer.cast())
    }
}
