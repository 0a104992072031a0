//! What a pointer into a shader's buffer points to.

use super::Id;

/// A type in a buffer, with what the struct member that it lies in says of it.
#[derive(Clone, Copy)]
pub struct Place {
    pub ty: Id,
    pub matrix_stride: Option<u32>,
    pub is_row_major: bool,
    /// Set for a column of a row-major matrix, whose lanes lie apart.
    pub lane_stride: Option<u32>,
    pub access: u32,
}

impl Place {
    pub fn of(ty: Id) -> Place {
        Place { ty, matrix_stride: None, is_row_major: false, lane_stride: None, access: 0 }
    }
}
