//! What it takes to live in another program's process, and to leave it as it was.
//!
//! This crate is internal to vulclan and has no stable API.

#![allow(unsafe_code)]

pub mod children;
pub mod exit;
pub mod floats;
pub mod signals;
