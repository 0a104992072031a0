//! Passes that reduce arithmetic to the ops, the widths and the accuracy that Vulkan guarantees.

pub mod bit_size;
pub mod cancellation;
pub mod conversions;
pub mod denormals;
pub mod division;
pub mod dot_products;
pub mod elementary;
mod exact_division;
pub mod float_ops;
pub mod integer_ops;
pub mod maths_calls;
pub mod maths_repairs;
pub mod nan_tests;
pub mod narrow_types;
pub mod packed_halves;
mod soft_float;
pub mod vectors;
