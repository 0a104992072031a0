//! The WGSL of our cases gives their values in two implementations of WebGPU: wgpu, and Chromium's. So does their HLSL,
//! as glslang compiles it.

mod browser;
mod cases;
mod native;
#[path = "../suite/support.rs"]
#[allow(dead_code)]
mod support;
