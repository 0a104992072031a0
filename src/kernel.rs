//! A compiled kernel, and launching it.

use std::fmt;

use crate::{Arg, LaunchReport, Parameter, Result, WorkSize};

/// A kernel that is ready to run on one device.
pub struct Kernel {
    pub(crate) inner: vulclan_runtime::Kernel,
    parameters: Vec<Parameter>,
}

impl Kernel {
    pub(crate) fn from_inner(inner: vulclan_runtime::Kernel) -> Kernel {
        let parameters = inner.parameters().iter().cloned().map(Parameter::from_inner).collect();
        Kernel { inner, parameters }
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        self.inner.name()
    }

    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Runs the kernel and waits for it.
    pub fn launch(&self, size: &WorkSize, args: &[Arg]) -> Result<LaunchReport> {
        self.inner.launch(size, &Arg::to_inner(args)).map(LaunchReport::from_inner)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.inner.fmt(f)
    }
}
