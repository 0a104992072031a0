//! What several passes share.

pub mod aliasing;
pub mod bytes;
pub mod edit;
pub mod variables;

use vulclan_ir::{Builder, Type, Value};

/// The one item that all are equal to.
pub fn only<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|other| other == *first))
}

/// A zero that the driver cannot know when it compiles.
pub fn opaque_zero(b: &Builder, bits: u32) -> Value {
    b.opaque(b.constant(Type::int(bits), 0))
}
