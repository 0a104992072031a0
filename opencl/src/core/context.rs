//! Contexts, with their shared virtual memory, and samplers.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Mutex;

use opencl_sys::*;
use vulclan_runtime::Buffer;

use super::host_ends::MappedMemory;
use super::{Device, lock};
use crate::abi::callback::ErrorCallback;
use crate::abi::object::{Kind, Ref};
use crate::abi::pointers::Address;
use crate::status::{code_of, warn};

pub struct Context {
    pub device: Ref<Device>,
    /// That device, opened.
    pub runtime: vulclan_runtime::Device,
    /// As the program gave them.
    pub properties: Vec<cl_context_properties>,
    pub on_error: Option<(ErrorCallback, Address)>,
    /// By address.
    pub shared: Mutex<BTreeMap<usize, Buffer>>,
    pub mapped: Mutex<MappedMemory>,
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
        self.runtime.observed().shares_addresses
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

    /// The shared virtual memory from `pointer` to the end of its allocation.
    pub fn shared_from(&self, pointer: Address) -> Option<Buffer> {
        let shared = lock(&self.shared);
        let (start, buffer) = shared.range(..=pointer.0).next_back()?;
        buffer.part(pointer.0 - start, buffer.size().checked_sub(pointer.0 - start)?).ok()
    }
}
