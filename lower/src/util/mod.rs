//! What several passes share.

pub mod bytes;
pub mod edit;
pub mod peel;
pub mod variables;
