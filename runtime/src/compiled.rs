//! A kernel that an engine has compiled.

use std::any::Any;
use std::sync::Arc;

use vulclan_ir::interface::KernelInterface;
use vulclan_runner as runner;

pub(crate) trait Compiled: Any + Send + Sync {
    fn interface(&self) -> &KernelInterface;
    fn prints(&self) -> bool;

    /// The device's own kernel, if this is a checked one.
    fn unchecked(&self) -> Option<&Arc<dyn Compiled>> {
        None
    }

    fn on_vulkan(&self) -> Option<&runner::Kernel> {
        None
    }
}
