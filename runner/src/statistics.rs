//! What a driver says of the machine code that it made, through `VK_KHR_pipeline_executable_properties`.

use std::ffi::CStr;

use ash::khr::pipeline_executable_properties as extension;
use ash::vk;

use crate::error::failed;
use crate::logical::Logical;
use crate::{Adapter, Result};

/// One piece of a pipeline's machine code. All names are the driver's own.
#[derive(Clone, Debug)]
pub struct Executable {
    /// The shape of the work-groups that it runs.
    pub work_group_size: [u32; 3],
    pub name: String,
    /// Zero if the driver does not say.
    pub subgroup_size: u32,
    pub statistics: Vec<Statistic>,
    /// The driver's own IRs and its machine code, as far as they are text.
    pub listings: Vec<Listing>,
}

#[derive(Clone, Debug)]
pub struct Statistic {
    pub name: String,
    pub description: String,
    pub value: StatisticValue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatisticValue {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub name: String,
    pub description: String,
    pub text: String,
}

impl Executable {
    /// The listings that hold machine code. Vulkan does not mark them, so this goes by their names, and returns all
    /// listings if no name fits.
    pub fn machine_code(&self) -> Vec<&Listing> {
        let is_assembly = |listing: &&Listing| {
            let name = listing.name.to_lowercase();
            name.contains("assembly") || name.split_whitespace().any(|word| word == "isa")
        };
        let named: Vec<_> = self.listings.iter().filter(is_assembly).collect();
        if named.is_empty() { self.listings.iter().collect() } else { named }
    }
}

impl Adapter {
    /// Enables statistics for the device's pipelines, if its driver offers them.
    pub fn with_statistics(mut self) -> Adapter {
        // SAFETY: the handle came from this instance.
        let offered = unsafe { self.instance.raw.enumerate_device_extension_properties(self.raw) }.unwrap_or_default();
        // A device that offers the extension must have its one feature.
        if offered.iter().any(|offered| offered.extension_name_as_c_str() == Ok(extension::NAME)) {
            self.extensions.enabled.push(extension::NAME);
        }
        self
    }

    pub fn gives_statistics(&self) -> bool {
        self.extensions.enabled.contains(&extension::NAME)
    }
}

pub(crate) const CAPTURE: vk::PipelineCreateFlags = vk::PipelineCreateFlags::from_raw(
    vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR.as_raw()
        | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR.as_raw(),
);

fn text(name: std::result::Result<&CStr, impl Sized>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// # Safety
///
/// The device gives statistics, and the pipeline is alive and was made on it with [`CAPTURE`].
pub(crate) unsafe fn describe(
    logical: &Logical,
    pipeline: vk::Pipeline,
    work_group_size: [u32; 3],
) -> Result<Vec<Executable>> {
    let device = extension::Device::new(&logical.adapter.instance.raw, &logical.raw);
    // SAFETY: it is the caller's promise.
    let all = unsafe { device.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)) };
    let all = all.map_err(failed("vkGetPipelineExecutablePropertiesKHR"))?;
    let mut executables = Vec::new();
    for (index, properties) in (0..).zip(&all) {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
        // SAFETY: the same, and the driver has just listed this executable.
        let statistics = unsafe { device.get_pipeline_executable_statistics(&info) };
        executables.push(Executable {
            work_group_size,
            name: text(properties.name_as_c_str()),
            subgroup_size: properties.subgroup_size,
            statistics: statistics.map_err(failed("vkGetPipelineExecutableStatisticsKHR"))?.iter().map(read).collect(),
            // SAFETY: as for the statistics.
            listings: unsafe { listings(&device, &info) }?,
        });
    }
    Ok(executables)
}

fn read(statistic: &vk::PipelineExecutableStatisticKHR) -> Statistic {
    // SAFETY: the format says which member the driver wrote, and any bits are a value of each.
    let value = unsafe {
        match statistic.format {
            vk::PipelineExecutableStatisticFormatKHR::BOOL32 => StatisticValue::Bool(statistic.value.b32 != vk::FALSE),
            vk::PipelineExecutableStatisticFormatKHR::INT64 => StatisticValue::Signed(statistic.value.i64),
            vk::PipelineExecutableStatisticFormatKHR::FLOAT64 => StatisticValue::Float(statistic.value.f64),
            _ => StatisticValue::Unsigned(statistic.value.u64),
        }
    };
    Statistic { name: text(statistic.name_as_c_str()), description: text(statistic.description_as_c_str()), value }
}

/// # Safety
///
/// `info` names an executable of a pipeline that [`describe`] may be given.
unsafe fn listings(device: &extension::Device, info: &vk::PipelineExecutableInfoKHR) -> Result<Vec<Listing>> {
    let failure = failed("vkGetPipelineExecutableInternalRepresentationsKHR");
    // SAFETY: it is the caller's promise. With no room given, the driver only says how much each one needs.
    let mut all = unsafe { device.get_pipeline_executable_internal_representations(info) }.map_err(&failure)?;
    let mut rooms: Vec<Vec<u8>> = all.iter().map(|listing| vec![0; listing.data_size]).collect();
    for (listing, room) in all.iter_mut().zip(&mut rooms) {
        listing.p_data = room.as_mut_ptr().cast();
    }
    let mut count = all.len() as u32;
    let fill = device.fp().get_pipeline_executable_internal_representations_khr;
    // SAFETY: there are `count` structs, and each points to as many bytes as it says, which outlive the call.
    unsafe { fill(device.device(), info, &mut count, all.as_mut_ptr()) }.result().map_err(&failure)?;
    let texts = all.iter().zip(&rooms).filter(|(listing, _)| listing.is_text != vk::FALSE);
    let listings = texts.map(|(listing, room)| Listing {
        name: text(listing.name_as_c_str()),
        description: text(listing.description_as_c_str()),
        text: text(CStr::from_bytes_until_nul(room)),
    });
    Ok(listings.collect())
}

impl std::fmt::Display for StatisticValue {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            StatisticValue::Bool(value) => write!(f, "{value}"),
            StatisticValue::Signed(value) => write!(f, "{value}"),
            StatisticValue::Unsigned(value) => write!(f, "{value}"),
            StatisticValue::Float(value) => write!(f, "{value}"),
        }
    }
}
