//! What a device offers beyond Vulkan 1.2: through extensions, or through 1.3.

use std::ffi::CStr;

use ash::{amd, arm, ext, khr, nv, vk};

use super::Identity;
use crate::instance::Instance;

#[derive(Clone, Debug, Default)]
pub(crate) struct Extensions {
    /// The extensions that the device is opened with.
    pub enabled: Vec<&'static CStr>,
    /// The most descriptors that may be pushed.
    pub push_descriptors: usize,
    /// The unit in which host memory is imported, if it can be.
    pub import_alignment: Option<u64>,
    /// The sub-group size to require of each pipeline. It is set only if the driver would otherwise vary the size.
    pub required_subgroup_size: Option<u32>,
}

/// Queries one physical device of Vulkan 1.1 or later.
pub(super) struct Query<'a> {
    instance: &'a Instance,
    raw: vk::PhysicalDevice,
    pub version: u32,
    offered: Vec<vk::ExtensionProperties>,
}

impl<'a> Query<'a> {
    pub fn new(instance: &'a Instance, raw: vk::PhysicalDevice, version: u32) -> Query<'a> {
        // SAFETY: the handle came from this instance.
        let offered = unsafe { instance.raw.enumerate_device_extension_properties(raw) }.unwrap_or_default();
        Query { instance, raw, version, offered }
    }

    pub fn offers(&self, name: &CStr) -> bool {
        self.offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    /// The device's version, or an extension that it offers, must define the struct.
    pub fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut wanted = T::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut wanted);
        // SAFETY: the handle came from this instance. A driver leaves a struct that it does not know as it is.
        unsafe { self.instance.raw.get_physical_device_properties2(self.raw, &mut properties) };
        wanted
    }

    /// The device's version, or an extension that it offers, must define the struct.
    pub fn features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(&self) -> T {
        let mut wanted = T::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut wanted);
        // SAFETY: as for the properties.
        unsafe { self.instance.raw.get_physical_device_features2(self.raw, &mut features) };
        wanted
    }

    pub fn core_features(&self) -> vk::PhysicalDeviceFeatures {
        // SAFETY: the handle came from this instance.
        unsafe { self.instance.raw.get_physical_device_features(self.raw) }
    }

    /// Every feature is false if an extension is missing, or if the validation layer is older than `revision` and would
    /// reject the struct.
    pub fn extension_features<T>(&self, extensions: &[&CStr], revision: u32) -> T
    where
        T: vk::ExtendsPhysicalDeviceFeatures2 + Default,
    {
        let is_known = self.instance.validated_revision.is_none_or(|known| known >= revision);
        if is_known && extensions.iter().all(|name| self.offers(name)) { self.features() } else { T::default() }
    }

    fn extension<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self, name: &CStr) -> Option<T> {
        self.offers(name).then(|| self.properties())
    }

    fn has_1_3_or(&self, name: &CStr) -> bool {
        self.version >= vk::API_VERSION_1_3 || self.offers(name)
    }

    pub fn max_buffer_size(&self) -> Option<u64> {
        let query = || self.properties::<vk::PhysicalDeviceMaintenance4Properties>().max_buffer_size;
        self.has_1_3_or(khr::maintenance4::NAME).then(query).filter(|&size| size > 0)
    }

    pub fn compute_units(&self) -> Option<u32> {
        let amd_active =
            self.extension::<vk::PhysicalDeviceShaderCoreProperties2AMD>(amd::shader_core_properties2::NAME);
        let amd = self.extension::<vk::PhysicalDeviceShaderCorePropertiesAMD>(amd::shader_core_properties::NAME);
        let nvidia = self.extension::<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(nv::shader_sm_builtins::NAME);
        let arm = self.extension::<vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM>(arm::shader_core_builtins::NAME);
        let counts = [
            amd_active.map(|amd| amd.active_compute_unit_count),
            amd.map(|amd| {
                amd.shader_engine_count * amd.shader_arrays_per_engine_count * amd.compute_units_per_shader_array
            }),
            nvidia.map(|nvidia| nvidia.shader_sm_count),
            arm.map(|arm| arm.shader_core_count),
        ];
        counts.into_iter().flatten().find(|&count| count > 0)
    }

    pub fn identity(&self) -> Identity {
        let ids: vk::PhysicalDeviceIDProperties = self.properties();
        let pci = self.extension::<vk::PhysicalDevicePCIBusInfoPropertiesEXT>(ext::pci_bus_info::NAME);
        Identity {
            device_uuid: ids.device_uuid,
            driver_uuid: ids.driver_uuid,
            pci: pci.map(|pci| [pci.pci_domain, pci.pci_bus, pci.pci_device, pci.pci_function]),
        }
    }

    /// The device must have integer dot products.
    pub fn fast_dot_products(&self) -> [bool; 6] {
        let has: vk::PhysicalDeviceShaderIntegerDotProductProperties = self.properties();
        let flags = [
            has.integer_dot_product4x8_bit_packed_signed_accelerated,
            has.integer_dot_product4x8_bit_packed_unsigned_accelerated,
            has.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated,
            has.integer_dot_product_accumulating_saturating4x8_bit_packed_signed_accelerated,
            has.integer_dot_product_accumulating_saturating4x8_bit_packed_unsigned_accelerated,
            has.integer_dot_product_accumulating_saturating4x8_bit_packed_mixed_signedness_accelerated,
        ];
        flags.map(|flag| flag != vk::FALSE)
    }

    /// The limits on fixing the size of sub-groups, where that is both needed and possible.
    pub fn subgroup_size_control(&self) -> Option<vk::PhysicalDeviceSubgroupSizeControlProperties<'static>> {
        if !self.has_1_3_or(ext::subgroup_size_control::NAME) {
            return None;
        }
        let has: vk::PhysicalDeviceSubgroupSizeControlFeatures = self.features();
        let sizes: vk::PhysicalDeviceSubgroupSizeControlProperties = self.properties();
        let is_possible = has.subgroup_size_control != vk::FALSE
            && has.compute_full_subgroups != vk::FALSE
            && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        (is_possible && sizes.min_subgroup_size < sizes.max_subgroup_size).then_some(sizes)
    }

    /// Chooses the extensions to enable. The portable profile enables only those that Vulkan requires.
    pub fn choose(&self, is_portable: bool, required_subgroup_size: Option<u32>) -> Extensions {
        let mut chosen = Extensions { required_subgroup_size, ..Extensions::default() };
        // Vulkan requires this of a program on a device that offers it, such as MoltenVK.
        chosen.enabled.extend(Some(khr::portability_subset::NAME).filter(|name| self.offers(name)));
        if is_portable {
            return chosen;
        }
        if let Some(push) = self.extension::<vk::PhysicalDevicePushDescriptorPropertiesKHR>(khr::push_descriptor::NAME)
        {
            chosen.enabled.push(khr::push_descriptor::NAME);
            chosen.push_descriptors = push.max_push_descriptors as usize;
        }
        let name = ext::external_memory_host::NAME;
        if let Some(import) = self.extension::<vk::PhysicalDeviceExternalMemoryHostPropertiesEXT>(name) {
            chosen.enabled.push(name);
            chosen.import_alignment = Some(import.min_imported_host_pointer_alignment.max(1));
        }
        if required_subgroup_size.is_some() && self.version < vk::API_VERSION_1_3 {
            chosen.enabled.push(ext::subgroup_size_control::NAME);
        }
        chosen
    }
}
