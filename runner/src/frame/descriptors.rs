//! The descriptors of a dispatch. They are pushed where the device offers that, and else come from the frame's pool.

use std::sync::Arc;

use ash::vk;

use super::MAX_OPS;
use crate::Result;
use crate::error::failed;
use crate::logical::Logical;
use crate::pipeline::Shader;

const USUAL_CAPACITY: usize = 4 * MAX_OPS;
const TYPES: [vk::DescriptorType; 5] = [
    vk::DescriptorType::SAMPLED_IMAGE,
    vk::DescriptorType::STORAGE_IMAGE,
    vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
    vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    vk::DescriptorType::STORAGE_BUFFER,
];

pub enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
    Buffer(vk::DescriptorBufferInfo),
}

pub struct DescriptorPool {
    logical: Arc<Logical>,
    /// It is made when it is first needed.
    raw: vk::DescriptorPool,
    /// The pool has this many descriptors of each type. `used` counts all types together, so no type can run out.
    capacity: usize,
    used: usize,
}

impl DescriptorPool {
    pub fn new(logical: &Arc<Logical>) -> DescriptorPool {
        DescriptorPool { logical: logical.clone(), raw: vk::DescriptorPool::null(), capacity: 0, used: 0 }
    }

    /// This is always true while nothing is taken, since the storage can then be replaced with a larger one.
    pub fn has_room(&self, count: usize) -> bool {
        self.used == 0 || self.used + count <= self.capacity
    }

    /// The pool's sets must not be in use by any submit.
    pub fn reset(&mut self) -> Result<()> {
        if std::mem::take(&mut self.used) == 0 {
            return Ok(());
        }
        // SAFETY: the pool exists, since it was used, and its sets are not in use.
        unsafe { self.logical.raw.reset_descriptor_pool(self.raw, Default::default()) }
            .map_err(failed("vkResetDescriptorPool"))
    }

    /// The caller gives one descriptor of the right type for each of the shader's bindings, and has checked for room.
    pub fn bind(&mut self, commands: vk::CommandBuffer, shader: &Shader, descriptors: &[Descriptor]) -> Result<()> {
        if descriptors.is_empty() {
            return Ok(());
        }
        let set = if shader.pushes_descriptors { vk::DescriptorSet::null() } else { self.allocate(shader)? };
        let mut writes = Vec::with_capacity(descriptors.len());
        for ((binding, &ty), descriptor) in (0..).zip(&shader.descriptor_types).zip(descriptors) {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(ty);
            writes.push(match descriptor {
                Descriptor::Image(info) => write.image_info(std::slice::from_ref(info)),
                Descriptor::Texels(view) => write.texel_buffer_view(std::slice::from_ref(view)),
                Descriptor::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
            });
        }
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: the command buffer is recording, no command uses the set yet, and the writes fit the layout.
        unsafe {
            match self.logical.push_descriptors.as_ref().filter(|_| shader.pushes_descriptors) {
                Some(extension) => extension.cmd_push_descriptor_set(commands, point, shader.layout, 0, &writes),
                None => {
                    self.logical.raw.update_descriptor_sets(&writes, &[]);
                    self.logical.raw.cmd_bind_descriptor_sets(commands, point, shader.layout, 0, &[set], &[]);
                }
            }
        }
        Ok(())
    }

    fn allocate(&mut self, shader: &Shader) -> Result<vk::DescriptorSet> {
        let device = &self.logical.raw;
        let count = shader.descriptor_types.len();
        if count > self.capacity {
            let capacity = count.max(USUAL_CAPACITY);
            let sizes = TYPES.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: capacity as u32 });
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(MAX_OPS as u32).pool_sizes(&sizes);
            // SAFETY: there was room, so the old pool is empty or null.
            unsafe {
                let pool = device.create_descriptor_pool(&info, None).map_err(failed("vkCreateDescriptorPool"))?;
                device.destroy_descriptor_pool(std::mem::replace(&mut self.raw, pool), None);
            }
            self.capacity = capacity;
        }
        self.used += count;
        let layouts = [shader.set_layout];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.raw).set_layouts(&layouts);
        // SAFETY: the pool has room for the layout.
        Ok(unsafe { device.allocate_descriptor_sets(&info) }.map_err(failed("vkAllocateDescriptorSets"))?[0])
    }
}

impl Drop for DescriptorPool {
    fn drop(&mut self) {
        if !self.logical.is_hung() {
            // SAFETY: no submit uses the pool, and destroying a null handle does nothing.
            unsafe { self.logical.raw.destroy_descriptor_pool(self.raw, None) }
        }
    }
}
