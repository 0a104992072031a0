//! Pipelines and their caches. lavapipe's cache data is only a header, so the layer appends a key for each pipeline.

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_void;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use ash::vk::{self, Handle};

use crate::counts::{Count, misuse};
use crate::loader::{Device, device_of};
use crate::lock;
use crate::pointers::{Chain, give, slice};
use crate::settings::SETTINGS;

const HEADER_BYTES: usize = size_of::<vk::PipelineCacheHeaderVersionOne>();
/// Comes between the header and the keys.
const MARK: &[u8] = b"layer 1\n";

#[derive(Default)]
pub struct State {
    /// A hash of each module's code.
    modules: HashMap<vk::ShaderModule, u64>,
    caches: HashMap<vk::PipelineCache, BTreeSet<u64>>,
}

impl State {
    pub fn add_module(&mut self, module: vk::ShaderModule, words: &[u32]) {
        self.modules.insert(module, hash(words));
    }

    pub fn forget_module(&mut self, module: vk::ShaderModule) {
        self.modules.remove(&module);
    }
}

/// The same in every process.
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// # Safety
///
/// The stage is valid.
unsafe fn note(device: &Device, cache: vk::PipelineCache, stage: &vk::PipelineShaderStageCreateInfo) {
    // SAFETY: by the caller's promise.
    let required = unsafe { Chain::new(stage.p_next) }.get::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>();
    if let Some(required) = required {
        Count::PipelinesWithSubgroupSize.add(1);
        if required.required_subgroup_size != device.subgroup_size {
            misuse("a pipeline requires a sub-group size that is not the one which the device reports");
        }
    }
    // SAFETY: by the caller's promise.
    let constants = unsafe {
        stage.p_specialization_info.as_ref().map(|info| slice(info.p_data.cast::<u8>(), info.data_size as u32))
    };
    let mut state = lock(&device.pipelines);
    let key = hash((state.modules.get(&stage.module), constants));
    if state.caches.get_mut(&cache).is_some_and(|keys| !keys.insert(key)) {
        Count::CacheHits.add(1);
    }
}

pub unsafe extern "system" fn create(
    handle: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: the caller passes room for this many. A failure has to leave them null.
    unsafe { out.write_bytes(0, count as usize) };
    may_fail!("vkCreateComputePipelines");
    let device = device_of(handle);
    let result = next!(device.v1_0, create_compute_pipelines(handle, cache, count, infos, allocator, out));
    // SAFETY: the caller passes this many valid structs, and each pipeline has been written.
    unsafe {
        for (info, _) in slice(infos, count).iter().zip(slice(out, count)).filter(|(_, made)| !made.is_null()) {
            note(&device, cache, &info.stage);
            Count::Pipelines.made(1);
        }
    }
    result
}

pub unsafe extern "system" fn destroy(
    device: vk::Device,
    pipeline: vk::Pipeline,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    Count::Pipelines.gone((!pipeline.is_null()).into());
    next!(device_of(device).v1_0, destroy_pipeline(device, pipeline, allocator));
}

/// The keys in what [`cache_data`] gave.
fn keys_in(data: &[u8]) -> Option<BTreeSet<u64>> {
    let (keys, rest) = data.get(HEADER_BYTES..)?.strip_prefix(MARK)?.as_chunks();
    rest.is_empty().then(|| keys.iter().map(|&key| u64::from_le_bytes(key)).collect())
}

pub unsafe extern "system" fn create_cache(
    handle: vk::Device,
    info: *const vk::PipelineCacheCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::PipelineCache,
) -> vk::Result {
    may_fail!("vkCreatePipelineCache");
    let device = device_of(handle);
    // SAFETY: the caller passes a valid struct.
    let mut info = unsafe { *info };
    // SAFETY: as above.
    let data = unsafe { slice(info.p_initial_data.cast::<u8>(), info.initial_data_size as u32) };
    let restored = keys_in(data);
    if SETTINGS.fills_pipeline_caches {
        if restored.is_none() && !data.is_empty() {
            misuse("vkCreatePipelineCache is given data that the device never gave");
        }
        info.initial_data_size = 0;
    }
    let result = next!(device.v1_0, create_pipeline_cache(handle, &info, allocator, out));
    if result == vk::Result::SUCCESS {
        Count::PipelineCaches.made(1);
        Count::RestoredCaches.add(restored.is_some().into());
        // SAFETY: the call has written it.
        lock(&device.pipelines).caches.insert(unsafe { *out }, restored.unwrap_or_default());
    }
    result
}

pub unsafe extern "system" fn destroy_cache(
    handle: vk::Device,
    cache: vk::PipelineCache,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let device = device_of(handle);
    Count::PipelineCaches.gone(lock(&device.pipelines).caches.remove(&cache).is_some().into());
    next!(device.v1_0, destroy_pipeline_cache(handle, cache, allocator));
}

pub unsafe extern "system" fn cache_data(
    handle: vk::Device,
    cache: vk::PipelineCache,
    size: *mut usize,
    out: *mut c_void,
) -> vk::Result {
    may_fail!("vkGetPipelineCacheData");
    let device = device_of(handle);
    if !SETTINGS.fills_pipeline_caches {
        return next!(device.v1_0, get_pipeline_cache_data(handle, cache, size, out));
    }
    // A driver that has more than its header says that this is incomplete.
    let mut data = vec![0u8; HEADER_BYTES];
    _ = next!(device.v1_0, get_pipeline_cache_data(handle, cache, &mut { HEADER_BYTES }, data.as_mut_ptr().cast()));
    data.extend(MARK);
    data.extend(lock(&device.pipelines).caches.get(&cache).into_iter().flatten().flat_map(|key| key.to_le_bytes()));
    // SAFETY: if there is an array, the size gives its length.
    unsafe {
        let (given, result) = give(&data, if out.is_null() { 0 } else { *size }, out.cast());
        *size = given;
        result
    }
}

pub unsafe extern "system" fn merge_caches(
    handle: vk::Device,
    target: vk::PipelineCache,
    count: u32,
    sources: *const vk::PipelineCache,
) -> vk::Result {
    may_fail!("vkMergePipelineCaches");
    let device = device_of(handle);
    let caches = &mut lock(&device.pipelines).caches;
    // SAFETY: the caller passes this many.
    for source in unsafe { slice(sources, count) } {
        let keys = caches.get(source).cloned().unwrap_or_default();
        caches.entry(target).or_default().extend(keys);
    }
    next!(device.v1_0, merge_pipeline_caches(handle, target, count, sources))
}
