//! The layer's place in the loader's chain: instances and devices, and the functions that come next for each.
//!
//! The structs are those of the loader's `vk_layer.h`, which is not in the registry and so not in `ash`.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{Arc, Mutex, Once};

use ash::vk::{self, Handle};

use crate::counts::{self, Count};
use crate::pointers::{Chain, slice};
use crate::settings::SETTINGS;
use crate::{adapter, give_up, hooks, lock, memory, objects, pipelines, queues};

const INTERFACE_VERSION: u32 = 2;
/// The `function` of the [`LayerInfo`] that holds the links.
const LINK_INFO: u32 = 0;

#[repr(C)]
struct Negotiation {
    s_type: u32,
    p_next: *mut c_void,
    version: u32,
    get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    get_physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

/// What the loader adds to the chain of a create info.
#[repr(C)]
struct LayerInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: u32,
    link: *const Link,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Link {
    rest: *const Link,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// In the link of an instance this is another function, which is not used.
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

pub struct Instance {
    handle: vk::Instance,
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub v1_0: ash::InstanceFnV1_0,
    pub v1_1: ash::InstanceFnV1_1,
}

pub struct Device {
    pub handle: vk::Device,
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub v1_0: ash::DeviceFnV1_0,
    pub v1_1: ash::DeviceFnV1_1,
    pub v1_2: ash::DeviceFnV1_2,
    pub v1_3: ash::DeviceFnV1_3,
    pub host_memory: ash::ext::external_memory_host::DeviceFn,
    pub push_descriptor: ash::khr::push_descriptor::DeviceFn,
    pub subgroup_size: u32,
    pub queues: queues::State,
    pub memory: Mutex<memory::State>,
    pub pools: Mutex<objects::Pools>,
    pub pipelines: Mutex<pipelines::State>,
}

static INSTANCES: Mutex<BTreeMap<usize, Arc<Instance>>> = Mutex::new(BTreeMap::new());
static DEVICES: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

/// A handle that points to an object whose first word is the loader's table. That word is the same for an instance and
/// its physical devices, and for a device and its queues and command buffers.
pub trait Dispatchable: Handle {
    fn table(self) -> usize {
        // SAFETY: handles of these types come from the program, which promises that they are alive.
        unsafe { std::ptr::with_exposed_provenance::<usize>(self.as_raw() as usize).read() }
    }
}

impl Dispatchable for vk::Instance {}
impl Dispatchable for vk::PhysicalDevice {}
impl Dispatchable for vk::Device {}
impl Dispatchable for vk::Queue {}
impl Dispatchable for vk::CommandBuffer {}

pub fn instance_of(handle: impl Dispatchable) -> Arc<Instance> {
    lock(&INSTANCES).get(&handle.table()).cloned().unwrap_or_else(|| give_up("a call names an unknown instance"))
}

pub fn device_of(handle: impl Dispatchable) -> Arc<Device> {
    lock(&DEVICES).get(&handle.table()).cloned().unwrap_or_else(|| give_up("a call names an unknown device"))
}

pub fn devices() -> Vec<Arc<Device>> {
    lock(&DEVICES).values().cloned().collect()
}

#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
extern "system" fn negotiate(negotiation: &mut Negotiation) -> vk::Result {
    if negotiation.version < INTERFACE_VERSION {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    negotiation.version = INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = None;
    static PRINTING: Once = Once::new();
    if SETTINGS.prints_counts {
        // SAFETY: the library is never unloaded.
        PRINTING.call_once(|| _ = unsafe { libc::atexit(counts::print) });
    }
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is a C string.
    let text = unsafe { CStr::from_ptr(name) };
    hooks::of_instance(text).or_else(|| {
        let next = (!instance.is_null()).then(|| instance_of(instance))?;
        next!(next, get_proc_addr(instance, name))
    })
}

pub unsafe extern "system" fn get_device_proc_addr(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // What the driver does not offer stays absent.
    let next = next!(device_of(device), get_proc_addr(device, name))?;
    // SAFETY: the name is a C string.
    hooks::of_device(unsafe { CStr::from_ptr(name) }).or(Some(next))
}

/// Takes this layer's link from the loader's list.
///
/// # Safety
///
/// The chain is that of a create info from the loader, whose own structs a layer may change.
unsafe fn take_link(chain: Chain, ty: vk::StructureType) -> Link {
    // SAFETY: by the caller's promise.
    let mut infos = chain.all(ty).map(|info| unsafe { &mut *info.cast::<LayerInfo>() });
    let info = infos.find(|info| info.function == LINK_INFO).unwrap_or_else(|| give_up("the loader gave no link"));
    // SAFETY: the list has a link for each layer that has not taken its own.
    let link = unsafe { *info.link };
    if !link.rest.is_null() {
        give_up("another layer comes after this one, and would not see what it pretends");
    }
    info.link = link.rest;
    link
}

/// Finds a function by its name, or by the name that it had in its extension.
fn core_or_extension(name: &CStr, find: impl Fn(*const c_char) -> vk::PFN_vkVoidFunction) -> *const c_void {
    let older = CString::new([name.to_bytes(), b"KHR"].concat()).expect("a name has no zero byte");
    find(name.as_ptr()).or_else(|| find(older.as_ptr())).map_or(std::ptr::null(), |function| function as _)
}

pub unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader passes a valid create info.
    let info = unsafe { &*info };
    // The loader answers so if a driver's manifest marks it as not conformant, and there is no other.
    if SETTINGS.is_portability_subset && !info.flags.contains(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR) {
        return vk::Result::ERROR_INCOMPATIBLE_DRIVER;
    }
    may_fail!("vkCreateInstance");
    // SAFETY: as above.
    let link = unsafe { take_link(Chain::new(info.p_next), vk::StructureType::LOADER_INSTANCE_CREATE_INFO) };
    let find =
        |instance, name: &CStr| core_or_extension(name, |name| next!(link, get_instance_proc_addr(instance, name)));
    // SAFETY: the function of this name has this type.
    let create: vk::PFN_vkCreateInstance =
        unsafe { std::mem::transmute(find(vk::Instance::null(), c"vkCreateInstance")) };
    // SAFETY: these are the caller's arguments.
    let result = unsafe { create(info, allocator, out) };
    if result == vk::Result::SUCCESS {
        // SAFETY: the call has written it.
        let handle = unsafe { *out };
        let instance = Instance {
            handle,
            get_proc_addr: link.get_instance_proc_addr,
            v1_0: ash::InstanceFnV1_0::load(|name| find(handle, name)),
            v1_1: ash::InstanceFnV1_1::load(|name| find(handle, name)),
        };
        lock(&INSTANCES).insert(handle.table(), Arc::new(instance));
    }
    result
}

pub unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: *const vk::AllocationCallbacks<'_>) {
    let instance = instance_of(handle);
    lock(&INSTANCES).remove(&handle.table());
    next!(instance.v1_0, destroy_instance(handle, allocator));
}

pub unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    may_fail!("vkCreateDevice");
    let instance = instance_of(physical);
    // SAFETY: the loader passes a valid create info, and so valid arrays, names and chain.
    let info = unsafe { &*info };
    // SAFETY: as above.
    let chain = unsafe { Chain::new(info.p_next) };
    // SAFETY: as above.
    let families = unsafe { slice(info.p_queue_create_infos, info.queue_create_info_count) };
    // SAFETY: as above.
    let mut extensions: Vec<_> = unsafe {
        let names = slice(info.pp_enabled_extension_names, info.enabled_extension_count);
        names.iter().map(|&name| CStr::from_ptr(name)).collect()
    };
    if let Err(refusal) = adapter::check_request(&extensions, chain, families) {
        return refusal;
    }
    let enables_portability = extensions.contains(&ash::khr::portability_subset::NAME);
    extensions.retain(|name| !adapter::added_extensions().contains(name));
    let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let families: Vec<_> = families.iter().map(|family| family.queue_priorities(&[1.0])).collect();
    let real_info = info.enabled_extension_names(&extensions).queue_create_infos(&families);

    // SAFETY: as above.
    let link = unsafe { take_link(chain, vk::StructureType::LOADER_DEVICE_CREATE_INFO) };
    let get_proc_addr = link.get_device_proc_addr.unwrap_or_else(|| give_up("the loader gave no vkGetDeviceProcAddr"));
    let table = ash::InstanceFnV1_0::load(|name| {
        core_or_extension(name, |name| next!(link, get_instance_proc_addr(instance.handle, name)))
    });
    let result = next!(table, create_device(physical, &real_info, allocator, out));
    if result != vk::Result::SUCCESS {
        return result;
    }
    // SAFETY: the call has written it.
    let handle = unsafe { *out };
    // SAFETY: the device is alive, and the name is a C string.
    let find = |name: &CStr| core_or_extension(name, |name| unsafe { get_proc_addr(handle, name) });
    let v1_0 = ash::DeviceFnV1_0::load(find);
    let device = Device {
        handle,
        get_proc_addr,
        queues: queues::State::new(handle, &v1_0),
        v1_0,
        v1_1: ash::DeviceFnV1_1::load(find),
        v1_2: ash::DeviceFnV1_2::load(find),
        v1_3: ash::DeviceFnV1_3::load(find),
        host_memory: ash::ext::external_memory_host::DeviceFn::load(find),
        push_descriptor: ash::khr::push_descriptor::DeviceFn::load(find),
        subgroup_size: adapter::real_subgroup_size(physical),
        memory: Mutex::default(),
        pools: Mutex::default(),
        pipelines: Mutex::default(),
    };
    lock(&DEVICES).insert(handle.table(), Arc::new(device));
    Count::Devices.made(1);
    Count::PortabilityDevices.add(enables_portability.into());
    result
}

/// Objects that the program has left on the device stay counted as alive, since they are a leak.
pub unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: *const vk::AllocationCallbacks<'_>) {
    let device = device_of(handle);
    lock(&DEVICES).remove(&handle.table());
    queues::close(&device);
    next!(device.v1_0, destroy_device(handle, allocator));
    Count::Devices.gone(1);
}
