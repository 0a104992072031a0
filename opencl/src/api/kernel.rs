//! Creating kernels, and setting their arguments.

use std::sync::Arc;

use vulclan_ir::interface::{self, ArgumentKind};
use vulclan_ir::usage::Access;
use vulclan_runtime::Arg;

use super::prelude::*;
use crate::core::{AllocationKind, Argument, Content, Kernel, Memory, Program, Sampler, lock};

pub fn create(program: Handle<Program>, name: In<u8>) -> Created {
    let program = program.get()?;
    let built = program.executable()?;
    let name = name.string().ok_or(CL_INVALID_VALUE)?;
    require(built.program.kernel_names().contains(&name.as_str()), CL_INVALID_KERNEL_NAME)?;
    Ok(Object::new(Kernel::new(&program, &built, &name)?).retain())
}

pub fn create_all(program: Handle<Program>, room: u32, kernels: Out<*mut std::ffi::c_void>, count: Out<u32>) -> Result {
    let program = program.get()?;
    let built = program.executable()?;
    let names = built.program.kernel_names();
    if !kernels.is_null() {
        require(room as usize >= names.len(), CL_INVALID_VALUE)?;
        let created = names.iter().map(|name| Kernel::new(&program, &built, name)).collect::<Result<Vec<_>>>()?;
        kernels.set_all(&created.into_iter().map(|kernel| Object::new(kernel).retain()).collect::<Vec<_>>());
    }
    count.set(names.len() as u32);
    Ok(())
}

pub fn clone(kernel: Handle<Kernel>) -> Created {
    let kernel = kernel.get()?;
    let copy = Kernel::new(&kernel.program, &kernel.built, &kernel.declaration().name)?;
    lock(&copy.arguments).clone_from(&lock(&kernel.arguments));
    Ok(Object::new(copy).retain())
}

pub(super) fn parameter(kernel: &Kernel, index: u32) -> Result<&interface::Argument> {
    kernel.declaration().arguments.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)
}

pub fn set_argument(kernel: Handle<Kernel>, index: u32, size: usize, value: In<u8>) -> Result {
    let kernel = kernel.get()?;
    let parameter = parameter(&kernel, index)?;
    let require_size = |wanted: usize| require(size == wanted, CL_INVALID_ARG_SIZE);
    let argument = match parameter.kind {
        ArgumentKind::Local => {
            require(value.is_null(), CL_INVALID_ARG_VALUE)?;
            require(size > 0, CL_INVALID_ARG_SIZE)?;
            Argument::Local(size)
        }
        ArgumentKind::Value | ArgumentKind::Struct => {
            require_size(parameter.size as usize)?;
            Argument::Plain(Arg::bytes(&value.list(size).ok_or(CL_INVALID_ARG_VALUE)?))
        }
        ArgumentKind::Sampler => {
            require_size(size_of::<cl_sampler>())?;
            Argument::Plain(Arg::sampler(value.cast::<Handle<Sampler>>().get().ok_or(CL_INVALID_SAMPLER)?.get()?.inner))
        }
        ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Image => {
            require_size(size_of::<cl_mem>())?;
            match value.cast::<Handle<Memory>>().get() {
                None if parameter.image.is_some() => return Err(CL_INVALID_ARG_VALUE),
                Some(memory) if !memory.is_null() || parameter.image.is_some() => {
                    memory_argument(&kernel, parameter, &memory.get()?)?
                }
                _ => Argument::Plain(Arg::null()),
            }
        }
    };
    lock(&kernel.arguments)[index as usize] = Some(argument);
    Ok(())
}

fn memory_argument(kernel: &Kernel, parameter: &interface::Argument, memory: &Ref<Memory>) -> Result<Argument> {
    require(Arc::ptr_eq(&memory.context, &kernel.program.context), CL_INVALID_MEM_OBJECT)?;
    match (&memory.content, parameter.image) {
        (Content::Buffer(_), None) => {}
        (Content::Image(image, _), Some(wanted)) => {
            let Access { reads, writes } = wanted.access();
            let refused = if reads { CL_MEM_WRITE_ONLY } else { 0 } | if writes { CL_MEM_READ_ONLY } else { 0 };
            require(image.kind() == wanted.kind && memory.flags & refused == 0, CL_INVALID_ARG_VALUE)?;
        }
        _ => return Err(CL_INVALID_MEM_OBJECT),
    }
    Ok(Argument::Memory(Arc::downgrade(memory)))
}

fn offering(kernel: Handle<Kernel>, kind: AllocationKind) -> Result<Ref<Kernel>> {
    let kernel = kernel.get()?;
    require(kernel.program.context.offers(kind), CL_INVALID_OPERATION).and(Ok(kernel))
}

pub fn set_svm_argument(kernel: Handle<Kernel>, index: u32, pointer: Address) -> Result {
    let kernel = offering(kernel, AllocationKind::Svm)?;
    let has_allocations = lock(&kernel.program.context.allocations).buffers().next().is_some();
    pointer_parameter(&kernel, index)?;
    require(has_allocations || pointer == Address::NULL, CL_INVALID_ARG_VALUE)?;
    set_pointer(&kernel, index, pointer)
}

/// SYCL passes on whatever pointer a kernel captures, and that may be one which it never follows.
pub fn set_usm_argument(kernel: Handle<Kernel>, index: u32, pointer: Address) -> Result {
    set_pointer(&*offering(kernel, AllocationKind::Device)?, index, pointer)
}

pub fn set_device_address_argument(kernel: Handle<Kernel>, index: u32, address: u64) -> Result {
    let kernel = offering(kernel, AllocationKind::Device)?;
    // Unlike the other calls that set a pointer, this one blames the index for a parameter that is no pointer.
    pointer_parameter(&kernel, index).map_err(|_| CL_INVALID_ARG_INDEX)?;
    set_pointer(&kernel, index, Address(address as usize))
}

fn pointer_parameter(kernel: &Kernel, index: u32) -> Result {
    let kind = parameter(kernel, index)?.kind;
    require(matches!(kind, ArgumentKind::Global | ArgumentKind::Constant), CL_INVALID_ARG_VALUE)
}

fn set_pointer(kernel: &Kernel, index: u32, pointer: Address) -> Result {
    pointer_parameter(kernel, index)?;
    let found = lock(&kernel.program.context.allocations).argument_for(pointer.0 as u64);
    let argument = match found {
        Some(arg) => Argument::Plain(arg),
        None if pointer == Address::NULL => Argument::Plain(Arg::null()),
        None => Argument::Stray(pointer),
    };
    lock(&kernel.arguments)[index as usize] = Some(argument);
    Ok(())
}

/// A kernel that follows stored pointers is taken to reach every allocation, so what a program declares is not needed.
pub fn set_exec_info(kernel: Handle<Kernel>, name: u32, size: usize, value: In<u8>) -> Result {
    let is_of_svm = matches!(name, CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM);
    offering(kernel, if is_of_svm { AllocationKind::Svm } else { AllocationKind::Device })?;
    let switch = || value.cast::<cl_bool>().get().filter(|_| size == size_of::<cl_bool>()).ok_or(CL_INVALID_VALUE);
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            require(size.is_multiple_of(size_of::<Address>()) && (size == 0 || !value.is_null()), CL_INVALID_VALUE)
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => require(switch()? == CL_FALSE, CL_INVALID_OPERATION),
        // DPC++ sets all three, whichever kinds the device has.
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            switch().map(drop)
        }
        _ => Err(CL_INVALID_VALUE),
    }
}
