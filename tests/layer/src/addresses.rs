//! Device addresses that are not the host's.
//!
//! A buffer's address on lavapipe is the host's pointer to it. The layer reports it moved by a constant, and has each
//! shader move an address back where it makes a pointer of it.

use ash::vk;

use crate::loader::device_of;
use crate::settings::{Gpu, SETTINGS};

/// It takes the heap and the mappings of an x86-64 process to where nothing is mapped.
const DOWNWARDS: u64 = 0x5000_0000_0000;
const UPPER_HALF: u64 = 0xffff_8000_0000_0000;

const HEADER_WORDS: usize = 5;
const BOUND: usize = 3;
const OP_TYPE_INT: u32 = 21;
const OP_CONSTANT: u32 = 43;
const OP_CONVERT_U_TO_PTR: u32 = 120;
const OP_I_SUB: u32 = 130;

/// What is added to the driver's addresses.
fn shift() -> u64 {
    let lowered = if matches!(SETTINGS.gpu, Some(Gpu::Discrete | Gpu::Integrated)) { DOWNWARDS } else { 0 };
    (if SETTINGS.has_high_addresses { UPPER_HALF } else { 0 }).wrapping_sub(lowered)
}

pub unsafe extern "system" fn of_buffer(device: vk::Device, info: *const vk::BufferDeviceAddressInfo<'_>) -> u64 {
    next!(device_of(device).v1_2, get_buffer_device_address(device, info)).wrapping_add(shift())
}

/// A valid module, changed to take the reported addresses.
fn adapt_shader(words: &[u32]) -> Vec<u32> {
    if shift() == 0 {
        return words.to_vec();
    }
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut adapted = header.to_vec();
    let mut free_ids = header[BOUND]..;
    let mut new_id = || free_ids.next().expect("the range has no end");
    let shift_id = new_id();
    let mut address_type = 0;
    while let Some(inst) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
        match (inst[0] & 0xffff, &inst[1..]) {
            (OP_TYPE_INT, &[id, 64, 0]) => {
                address_type = id;
                adapted.extend(inst);
                adapted.extend([5 << 16 | OP_CONSTANT, id, shift_id, shift() as u32, (shift() >> 32) as u32]);
            }
            (OP_CONVERT_U_TO_PTR, &[ty, result, address]) => {
                let real = new_id();
                adapted.extend([5 << 16 | OP_I_SUB, address_type, real, address, shift_id]);
                adapted.extend([inst[0], ty, result, real]);
            }
            _ => adapted.extend(inst),
        }
    }
    adapted[BOUND] = new_id();
    adapted
}

pub unsafe extern "system" fn create_shader_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: the caller passes a valid struct, and the adapted code outlives the call.
    unsafe {
        let adapted = adapt_shader(crate::pointers::slice((*info).p_code, ((*info).code_size / 4) as u32));
        crate::objects::shader_module::create(device, &(*info).code(&adapted), allocator, out)
    }
}
