//! A value for a specialization constant of SPIR-V, or for an override of WGSL.

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Specialization {
    pub id: u32,
    /// Little-endian. A boolean has one.
    pub bytes: Vec<u8>,
    /// Unknown where only bytes were given.
    pub is_float: Option<bool>,
}

impl Specialization {
    /// Fails unless the value is of the type of the constant, which is a `what`.
    pub(crate) fn bits_for(&self, what: &str, size: usize, is_float: bool) -> Result<u64> {
        let problem = match self.is_float {
            _ if self.bytes.len() != size => format!("has {size} byte(s), not {}", self.bytes.len()),
            Some(false) if is_float => "is a float, not an integer".into(),
            Some(true) if !is_float => "is an integer, not a float".into(),
            _ => return Ok(vulclan_ir::little_endian(&self.bytes)),
        };
        Err(Error::BadOption(format!("{what} {} {problem}", self.id)))
    }
}
