//! The least that a Vulkan program can do to run a shader with no arguments. What it makes lasts as long as the process.

#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ash::vk;

use super::glsl::chosen_device;
use super::{Engine, Loaded, TIMEOUT};
use crate::devices::Identity;
use crate::kit::Kit;
use crate::workloads::Task;

pub struct Bare {
    device: ash::Device,
    family: u32,
    _entry: ash::Entry,
}

struct Submit<'d> {
    device: &'d ash::Device,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

fn instance(entry: &ash::Entry) -> Result<ash::Instance> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    // SAFETY: all that the struct points to outlives the call.
    Ok(unsafe { entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None) }?)
}

/// The Vulkan device that vulclan takes.
pub fn chosen_identity() -> Result<Identity> {
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
    let chosen = chosen_device()?;
    // SAFETY: the loader outlives the instance, and the instance the calls on it.
    unsafe {
        let entry = ash::Entry::load()?;
        let instance = instance(&entry)?;
        instance.get_physical_device_properties2(instance.enumerate_physical_devices()?[chosen], &mut all);
        instance.destroy_instance(None);
    }
    let properties = all.properties;
    let gpus = [vk::PhysicalDeviceType::DISCRETE_GPU, vk::PhysicalDeviceType::INTEGRATED_GPU];
    Ok(Identity {
        name: properties.device_name_as_c_str()?.to_string_lossy().into(),
        uuid: Some(ids.device_uuid),
        is_gpu: gpus.contains(&properties.device_type),
    })
}

impl Bare {
    pub fn open() -> Result<Bare> {
        // SAFETY: the loader is kept with the device, and all that the structs point to outlives the calls.
        unsafe {
            let entry = ash::Entry::load()?;
            let instance = instance(&entry)?;
            let physical = instance.enumerate_physical_devices()?[chosen_device()?];
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let family = family.context("the device cannot compute")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            Ok(Bare { device: instance.create_device(physical, &info, None)?, family, _entry: entry })
        }
    }
}

impl Engine for Bare {
    fn driver(&self) -> String {
        "Vulkan".into()
    }

    fn load(&self, task: &Task, kit: &Kit) -> Result<Box<dyn Loaded + '_>> {
        let device = &self.device;
        let words = kit.glsl(task.workload.name)?;
        // SAFETY: each object is made on this device before it is used, and none is ever destroyed.
        unsafe {
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage.module(module).name(c"main"))
                .layout(device.create_pipeline_layout(&Default::default(), None)?);
            let pipeline =
                device.create_compute_pipelines(Default::default(), &[info], None).map_err(|error| error.1)?;
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(device.create_command_pool(&pool, None)?);
            let commands = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            device.begin_command_buffer(commands, &Default::default())?;
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline[0]);
            device.cmd_dispatch(commands, 1, 1, 1);
            device.end_command_buffer(commands)?;
            let fence = device.create_fence(&Default::default(), None)?;
            Ok(Box::new(Submit { device, queue: device.get_device_queue(self.family, 0), commands, fence }))
        }
    }
}

impl Loaded for Submit<'_> {
    fn launch(&mut self) -> Result<Duration> {
        let started = Instant::now();
        let commands = [self.commands];
        // SAFETY: one thread uses the queue, and the last submit has been waited for.
        unsafe {
            self.device.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                self.fence,
            )?;
            self.device.wait_for_fences(&[self.fence], true, TIMEOUT.as_nanos() as u64)?;
            self.device.reset_fences(&[self.fence])?;
        }
        Ok(started.elapsed())
    }

    fn launch_on(&mut self, _: &mut [u32]) -> Result<()> {
        self.launch().map(drop)
    }
}
