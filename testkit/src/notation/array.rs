//! An array of values, as `--arg` and `.npy` files give it.

use vulclan_ir::ElementType;

/// A buffer's content on the host.
pub struct Array {
    pub element: ElementType,
    pub bytes: Vec<u8>,
    /// That of the `.npy` file that it came from.
    pub shape: Option<Vec<u64>>,
}
