//! A shader module, and the pipelines made from it: one for each set of specialization constants.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex};

use ash::vk;
use vulclan_ir::interface::{KernelInterface, spec};

use crate::descriptors::descriptor_types;
use crate::device::lock;
use crate::{Device, Error, Result, failed};

type SpecConstants = [u32; spec::COUNT as usize];

pub(crate) struct Pipelines {
    device: Arc<Device>,
    entry_point: CString,
    module: vk::ShaderModule,
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    built: Mutex<HashMap<SpecConstants, vk::Pipeline>>,
}

impl Pipelines {
    /// `words` is valid SPIR-V for the device.
    pub fn new(device: &Arc<Device>, words: &[u32], interface: &KernelInterface) -> Result<Pipelines> {
        let entry_point = CString::new(&*interface.name).map_err(|error| Error::Unavailable(error.to_string()))?;
        let (module, set_layout, layout, built) = Default::default();
        let mut pipelines = Pipelines { device: device.clone(), entry_point, module, set_layout, layout, built };
        let (stage_flags, push_constant_size) = (vk::ShaderStageFlags::COMPUTE, interface.push_constant_size);
        let binding = |(binding, ty)| {
            let entry = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_type(ty);
            entry.descriptor_count(1).stage_flags(stage_flags)
        };
        let bindings: Vec<_> = (0..).zip(descriptor_types(interface)).map(binding).collect();
        let range = vk::PushConstantRange { stage_flags, offset: 0, size: push_constant_size };
        let ranges = (push_constant_size > 0).then_some(range);
        // SAFETY: all that the structs point to outlives the calls. What is made here is destroyed on drop.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(words);
            pipelines.module = device.raw.create_shader_module(&info, None).map_err(failed("vkCreateShaderModule"))?;
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            pipelines.set_layout =
                device.raw.create_descriptor_set_layout(&info, None).map_err(failed("vkCreateDescriptorSetLayout"))?;
            let sets = (!bindings.is_empty()).then_some(pipelines.set_layout);
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(sets.as_slice())
                .push_constant_ranges(ranges.as_slice());
            pipelines.layout =
                device.raw.create_pipeline_layout(&info, None).map_err(failed("vkCreatePipelineLayout"))?;
        }
        device.adapter.instance.check().map(|()| pipelines)
    }

    pub fn get(&self, constants: SpecConstants) -> Result<vk::Pipeline> {
        let mut built = lock(&self.built);
        if let Some(&pipeline) = built.get(&constants) {
            return Ok(pipeline);
        }
        let entries: Vec<_> = (0..spec::COUNT)
            .map(|id| vk::SpecializationMapEntry { constant_id: id, offset: id * 4, size: 4 })
            .collect();
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&constants));
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module)
            .name(&self.entry_point)
            .specialization_info(&specialization);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the module and the layout are alive, and all that `info` points to outlives the call.
        let created = unsafe { self.device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        let pipeline = created.map_err(|(_, result)| failed("vkCreateComputePipelines")(result))?[0];
        built.insert(constants, pipeline);
        Ok(pipeline)
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        if self.device.is_abandoned() {
            return;
        }
        // SAFETY: every submit that used these has finished, and destroying a null handle does nothing.
        unsafe {
            lock(&self.built).values().for_each(|&pipeline| self.device.raw.destroy_pipeline(pipeline, None));
            self.device.raw.destroy_pipeline_layout(self.layout, None);
            self.device.raw.destroy_descriptor_set_layout(self.set_layout, None);
            self.device.raw.destroy_shader_module(self.module, None);
        }
    }
}
