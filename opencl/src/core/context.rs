//! Contexts and samplers.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Mutex;

use opencl_sys::*;
use vulclan_runtime::HostMemory;

use super::{AllocationKind, Allocations, Device};
use crate::abi::callback::ErrorCallback;
use crate::abi::object::{Kind, Ref};
use crate::abi::pointers::Address;
use crate::check::Followed;
use crate::status::{code_of, warn};

/// The memory that a context's mappings are in, by address and size, with the count of those mappings.
///
/// Only while it is mapped is imported memory sure to be the pages that the device knows: a program may have freed it.
pub type MappedMemory = BTreeMap<(usize, usize), (HostMemory, usize)>;

pub struct Context {
    pub device: Ref<Device>,
    /// That device, opened.
    pub runtime: vulclan_runtime::Device,
    /// As the program gave them.
    pub properties: Vec<cl_context_properties>,
    pub on_error: Option<(ErrorCallback, Address)>,
    pub allocations: Mutex<Allocations>,
    pub mapped: Mutex<MappedMemory>,
    pub followed: Followed,
}

pub struct Sampler {
    pub context: Ref<Context>,
    pub inner: vulclan_runtime::Sampler,
    pub properties: Vec<cl_sampler_properties>,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
}

impl Context {
    pub fn has_svm(&self) -> bool {
        self.offers(AllocationKind::Svm)
    }

    pub fn notify(&self, message: impl Display) {
        self.on_error.iter().for_each(|&(callback, data)| callback.call(&message.to_string(), data));
    }

    /// Tells the user why, since most programs only print the code.
    pub fn failure(&self, error: &vulclan_runtime::Error) -> cl_int {
        warn(error);
        self.notify(error);
        code_of(error)
    }

    /// Programs probe for memory by failing, so this is not printed.
    pub fn allocation_failure(&self, error: &vulclan_runtime::Error) -> cl_int {
        self.notify(error);
        CL_MEM_OBJECT_ALLOCATION_FAILURE
    }
}
