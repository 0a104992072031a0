//! Reads what people write to describe a launch: numbers, arguments, `.npy` files and cases.

pub mod argument;
mod array;
pub mod case;
pub mod npy;
pub mod numbers;
mod shape;
mod slot;

pub use shape::Shape;
pub use slot::Slot;
