//! Programs, from each kind of input.

use std::fmt;
use std::path::Path;

use crate::{BuildOptions, Device, Kernel, Result, ShaderModule, Target};

/// A set of kernels. Each is only compiled when it is asked for. Cloning is cheap.
#[derive(Clone)]
pub struct Program(pub(crate) vulclan_runtime::Program);

impl Program {
    /// Compiles OpenCL C. The target decides which extensions the source sees.
    pub fn from_source(source: &str, options: &BuildOptions, target: &Target) -> Result<Program> {
        vulclan_runtime::Program::from_source(source, &options.0, &target.0).map(Program)
    }

    /// Compiles WGSL. Each compute entry point is a kernel. [`BuildOptions::define`] sets an override by its name.
    pub fn from_wgsl(source: &str, options: &BuildOptions) -> Result<Program> {
        vulclan_runtime::Program::from_wgsl(source, &options.0).map(Program)
    }

    /// Compiles a GLSL compute shader, with glslang. Its kernel is `main`.
    pub fn from_glsl(source: &str, options: &BuildOptions) -> Result<Program> {
        vulclan_runtime::Program::from_glsl(source, &options.0).map(Program)
    }

    /// Reads 64-bit Kernel SPIR-V, or the SPIR-V of a compute shader.
    pub fn from_spirv(bytes: &[u8], options: &BuildOptions) -> Result<Program> {
        vulclan_runtime::Program::from_spirv(bytes, &options.0).map(Program)
    }

    /// Reads a file of SPIR-V or a program binary of the OpenCL driver, or compiles a source: WGSL if its name ends in
    /// `.wgsl`, GLSL if in `.comp` or `.glsl`, LLVM for `spir64` if in `.ll` or `.bc`, and otherwise OpenCL C.
    pub fn from_file(path: impl AsRef<Path>, options: &BuildOptions, target: &Target) -> Result<Program> {
        vulclan_runtime::Program::from_file(path, &options.0, &target.0).map(Program)
    }

    /// The kernels, in the order of the source.
    pub fn kernel_names(&self) -> Vec<&str> {
        self.0.kernel_names()
    }

    /// The compiler's warnings.
    pub fn build_log(&self) -> &str {
        self.0.build_log()
    }

    /// Compiles one kernel for a device.
    pub fn kernel(&self, name: &str, device: &Device) -> Result<Kernel> {
        self.0.kernel(name, &device.inner).map(Kernel::from_inner)
    }

    /// Compiles the named kernels into one module. It needs no device.
    pub fn compile(&self, kernels: &[&str], target: &Target) -> Result<ShaderModule> {
        self.0.compile(kernels, &target.0).map(ShaderModule)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
