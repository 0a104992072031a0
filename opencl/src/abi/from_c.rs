//! How an argument from C becomes a Rust parameter.

/// A Rust parameter for a C argument.
pub trait FromC<C> {
    /// # Safety
    ///
    /// `argument` is what OpenCL requires of the parameter.
    unsafe fn from_c(argument: C) -> Self;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl FromC<$number> for $number {
            unsafe fn from_c(number: $number) -> $number {
                number
            }
        }
    )*};
}

numbers!(u32, i32, u64, usize);

impl FromC<u32> for bool {
    unsafe fn from_c(truth: u32) -> bool {
        truth != 0
    }
}

/// A parameter of any type that is not looked at.
pub struct Ignored;

impl<C> FromC<C> for Ignored {
    unsafe fn from_c(_: C) -> Ignored {
        Ignored
    }
}
