//! A shader module, and the pipelines made from it: one for each set of specialization constants.

use std::ffi::CString;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use ash::vk;
use vulclan_ir::image::ImageKind;
use vulclan_ir::interface::{KernelInterface, spec};

use crate::compilers::Compilers;
use crate::error::failed;
use crate::logical::Logical;
use crate::statistics::{self, Executable};
use crate::{Error, Result, lock};

pub(crate) type SpecConstants = [u32; spec::COUNT as usize];

/// Keeps one shader's pipeline caches between processes. What it gives back must be what it was given.
pub trait PipelineStore: Send + Sync {
    fn load(&self, key: &[u8]) -> Option<Vec<u8>>;
    fn save(&self, key: &[u8], data: Vec<u8>);
}

/// What a shader's pipelines share.
pub(crate) struct Shader {
    logical: Arc<Logical>,
    entry_point: CString,
    module: vk::ShaderModule,
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub descriptor_types: Vec<vk::DescriptorType>,
    pub pushes_descriptors: bool,
    /// The sub-group size to require. Absent if the driver is free to choose, or has only one size.
    subgroup_size: Option<u32>,
    store: Option<Box<dyn PipelineStore>>,
}

pub(crate) struct Pipeline {
    shader: Arc<Shader>,
    constants: SpecConstants,
    state: Mutex<State>,
    changed: Condvar,
}

enum State {
    Unwanted,
    Queued,
    Compiling,
    Ready(vk::Pipeline),
    Failed(Error),
}

fn descriptor_types(interface: &KernelInterface) -> Vec<vk::DescriptorType> {
    let images = interface.descriptors.iter().filter_map(|used| interface.arguments[used.argument as usize].image);
    let types = images.map(|image| match (image.kind == ImageKind::Image1dBuffer, image.is_written) {
        (false, false) => vk::DescriptorType::SAMPLED_IMAGE,
        (false, true) => vk::DescriptorType::STORAGE_IMAGE,
        (true, false) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        (true, true) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    });
    types.chain(interface.bound_buffers().iter().map(|_| vk::DescriptorType::STORAGE_BUFFER)).collect()
}

/// Whether the module declares `GroupNonUniform` or one of the capabilities that imply it. They come first in it.
fn uses_subgroups(words: &[u32]) -> bool {
    const HEADER_WORDS: usize = 5;
    const OP_CAPABILITY: u32 = 2 << 16 | 17;
    const GROUP_NON_UNIFORM: std::ops::RangeInclusive<u32> = 61..=68;
    let pairs = words.get(HEADER_WORDS..).unwrap_or_default().as_chunks().0.iter();
    pairs.take_while(|[op, _]| *op == OP_CAPABILITY).any(|[_, capability]| GROUP_NON_UNIFORM.contains(capability))
}

impl Shader {
    /// `words` is valid SPIR-V for the device.
    pub fn new(
        logical: &Arc<Logical>,
        words: &[u32],
        interface: &KernelInterface,
        store: Option<Box<dyn PipelineStore>>,
    ) -> Result<Arc<Shader>> {
        let descriptor_types = descriptor_types(interface);
        // If the kernel uses no sub-group operations, the driver may choose the size that it finds fastest.
        let usual_size = logical.adapter.extensions.required_subgroup_size.filter(|_| uses_subgroups(words));
        let mut shader = Shader {
            logical: logical.clone(),
            entry_point: CString::new(&*interface.name).map_err(|error| Error::Unavailable(error.to_string()))?,
            module: vk::ShaderModule::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            layout: vk::PipelineLayout::null(),
            pushes_descriptors: (1..=logical.adapter.extensions.push_descriptors).contains(&descriptor_types.len()),
            descriptor_types,
            subgroup_size: usual_size.map(|usual| interface.required_subgroup_size.unwrap_or(usual)),
            store,
        };
        let stage_flags = vk::ShaderStageFlags::COMPUTE;
        let binding = |(binding, &ty)| {
            let entry = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_type(ty);
            entry.descriptor_count(1).stage_flags(stage_flags)
        };
        let bindings: Vec<_> = (0..).zip(&shader.descriptor_types).map(binding).collect();
        let mut set_info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if shader.pushes_descriptors {
            set_info = set_info.flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
        }
        let size = interface.push_constant_size;
        let ranges = (size > 0).then_some(vk::PushConstantRange { stage_flags, offset: 0, size });
        let device = &logical.raw;
        // SAFETY: all that the structs point to outlives the calls. What is made here is destroyed on drop.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(words);
            shader.module = device.create_shader_module(&info, None).map_err(failed("vkCreateShaderModule"))?;
            shader.set_layout =
                device.create_descriptor_set_layout(&set_info, None).map_err(failed("vkCreateDescriptorSetLayout"))?;
            let sets = (!bindings.is_empty()).then_some(shader.set_layout);
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(sets.as_slice())
                .push_constant_ranges(ranges.as_slice());
            shader.layout = device.create_pipeline_layout(&info, None).map_err(failed("vkCreatePipelineLayout"))?;
        }
        logical.adapter.instance.check().map(|()| Arc::new(shader))
    }

    /// Each pipeline has a cache of its own, so that none grows and no two compiles contend for one.
    fn compile(&self, constants: &SpecConstants) -> Result<vk::Pipeline> {
        let _span = tracing::info_span!("pipeline", kernel = ?self.entry_point, ?constants).entered();
        let create = |cache| self.create_pipeline(constants, cache, vk::PipelineCreateFlags::empty());
        let Some(store) = &self.store else { return create(vk::PipelineCache::null()) };
        let device = &self.logical.raw;
        let key = [&self.logical.adapter.cache_identity[..], bytemuck::cast_slice(constants)].concat();
        let stored = store.load(&key).unwrap_or_default();
        // SAFETY: the data came from this driver, by the key and the store's promise. The cache is used only here.
        unsafe {
            let info = vk::PipelineCacheCreateInfo::default().initial_data(&stored);
            let Ok(cache) = device.create_pipeline_cache(&info, None) else {
                return create(vk::PipelineCache::null());
            };
            let pipeline = create(cache);
            let data = device.get_pipeline_cache_data(cache).unwrap_or_default();
            device.destroy_pipeline_cache(cache, None);
            if pipeline.is_ok() && data.len() > size_of::<vk::PipelineCacheHeaderVersionOne>() && data != stored {
                store.save(&key, data);
            }
            pipeline
        }
    }

    fn create_pipeline(
        &self,
        constants: &SpecConstants,
        cache: vk::PipelineCache,
        flags: vk::PipelineCreateFlags,
    ) -> Result<vk::Pipeline> {
        let entries: Vec<_> = (0..spec::COUNT)
            .map(|id| vk::SpecializationMapEntry { constant_id: id, offset: id * 4, size: 4 })
            .collect();
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(constants));
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module)
            .name(&self.entry_point)
            .specialization_info(&specialization);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = self.subgroup_size {
            required.required_subgroup_size = size;
            stage = stage.push_next(&mut required);
            if constants[spec::INVOCATIONS as usize].is_multiple_of(size) {
                stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            }
        }
        let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(self.layout);
        // SAFETY: the module and the layout are alive, and all that `info` points to outlives the call.
        let created = unsafe { self.logical.raw.create_compute_pipelines(cache, &[info], None) };
        Ok(created.map_err(|(_, result)| failed("vkCreateComputePipelines")(result))?[0])
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        if self.logical.is_hung() {
            return;
        }
        // SAFETY: no pipeline is left, and destroying a null handle does nothing.
        unsafe {
            self.logical.raw.destroy_pipeline_layout(self.layout, None);
            self.logical.raw.destroy_descriptor_set_layout(self.set_layout, None);
            self.logical.raw.destroy_shader_module(self.module, None);
        }
    }
}

impl Pipeline {
    pub fn new(shader: &Arc<Shader>, constants: SpecConstants) -> Arc<Pipeline> {
        Arc::new(Pipeline {
            shader: shader.clone(),
            constants,
            state: Mutex::new(State::Unwanted),
            changed: Condvar::new(),
        })
    }

    /// Starts compiling the pipeline on another thread, unless that has been requested already.
    pub fn start(self: &Arc<Self>, compilers: &Compilers) {
        let mut state = lock(&self.state);
        if let State::Unwanted = *state {
            *state = State::Queued;
            drop(state);
            let pipeline = Arc::downgrade(self);
            compilers.start(move || pipeline.upgrade().iter().for_each(|pipeline| pipeline.compile()));
        }
    }

    /// Compiles it on this thread, unless another has begun to.
    pub fn compile(&self) {
        let mut state = lock(&self.state);
        if let State::Unwanted | State::Queued = *state {
            *state = State::Compiling;
            drop(state);
            let compiled = self.shader.compile(&self.constants);
            *lock(&self.state) = compiled.map_or_else(State::Failed, State::Ready);
            self.changed.notify_all();
        }
    }

    /// Compiles a copy of it for the driver to describe, and gives nothing if the driver cannot.
    pub fn executables(&self, work_group_size: [u32; 3]) -> Result<Vec<Executable>> {
        let logical = &self.shader.logical;
        let is_described = logical.adapter.gives_statistics();
        let flags = if is_described { statistics::CAPTURE } else { vk::PipelineCreateFlags::empty() };
        let copy = self.shader.create_pipeline(&self.constants, vk::PipelineCache::null(), flags)?;
        // SAFETY: the copy was just made with those flags, and no submit has used it.
        let executables = unsafe {
            let described = is_described.then(|| statistics::describe(logical, copy, work_group_size));
            logical.raw.destroy_pipeline(copy, None);
            described.unwrap_or(Ok(Vec::new()))
        };
        logical.adapter.instance.check().and(executables)
    }

    pub fn wait(&self, timeout: Duration) {
        let is_coming = |state: &mut State| matches!(state, State::Queued | State::Compiling);
        drop(self.changed.wait_timeout_while(lock(&self.state), timeout, is_coming));
    }

    /// Returns `None` until the pipeline is compiled. A failure is returned only once, since a later attempt may find
    /// enough memory.
    pub fn get(&self) -> Result<Option<vk::Pipeline>> {
        let mut state = lock(&self.state);
        match &*state {
            &State::Ready(pipeline) => Ok(Some(pipeline)),
            State::Failed(error) => {
                let error = error.clone();
                *state = State::Unwanted;
                Err(error)
            }
            _ => Ok(None),
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let logical = &self.shader.logical;
        if let State::Ready(pipeline) = &*lock(&self.state)
            && !logical.is_hung()
        {
            // SAFETY: a command holds its kernel, which holds this, so no submit uses it.
            unsafe { logical.raw.destroy_pipeline(*pipeline, None) }
        }
    }
}
