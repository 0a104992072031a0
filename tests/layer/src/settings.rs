//! What the environment says. The crate's documentation describes each variable.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use ash::vk;

use crate::faults::Countdown;
use crate::give_up;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gpu {
    Discrete,
    Integrated,
    Unified,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Nvidia,
    Arm,
}

pub struct Settings {
    pub gpu: Option<Gpu>,
    pub has_high_addresses: bool,
    pub has_bar: bool,
    pub is_non_coherent: bool,
    pub queues: u32,
    pub max_buffer_size: Option<u64>,
    pub compute_units: Option<(Vendor, u32)>,
    pub subgroup_sizes: Option<RangeInclusive<u32>>,
    pub is_portability_subset: bool,
    pub lacks_shared_int64_atomics: bool,
    pub hidden_extensions: Vec<String>,
    /// The latest version of Vulkan that the device may report.
    pub version: u32,
    pub fills_pipeline_caches: bool,
    pub failure: Countdown,
    pub loss: Countdown,
    pub prints_counts: bool,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    gpu: variable("GPU", gpu),
    has_high_addresses: flag("HIGH_ADDRESSES"),
    has_bar: flag("BAR"),
    is_non_coherent: flag("NON_COHERENT"),
    queues: variable("QUEUES", |text| text.parse().ok().filter(|count| (1..=64).contains(count))).unwrap_or(1),
    max_buffer_size: variable("MAX_BUFFER_SIZE", |text| text.parse().ok()),
    compute_units: variable("COMPUTE_UNITS", compute_units),
    subgroup_sizes: variable("SUBGROUP_SIZES", subgroup_sizes),
    is_portability_subset: flag("PORTABILITY"),
    lacks_shared_int64_atomics: flag("NO_SHARED_INT64_ATOMICS"),
    hidden_extensions: variable("HIDE", |text| Some(text.split(',').map(str::to_owned).collect())).unwrap_or_default(),
    version: variable("API", version).unwrap_or(u32::MAX),
    fills_pipeline_caches: flag("PIPELINE_CACHE"),
    failure: variable("FAIL", countdown).unwrap_or_default(),
    loss: variable("LOSE", countdown).unwrap_or_default(),
    prints_counts: flag("COUNTS"),
});

fn variable<T>(name: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let name = format!("VULCLAN_LAYER_{name}");
    let text = std::env::var_os(&name).filter(|text| !text.is_empty())?;
    let value = text.to_str().and_then(parse);
    Some(value.unwrap_or_else(|| give_up(&format!("{name} cannot be `{}`", text.display()))))
}

fn flag(name: &str) -> bool {
    variable(name, |text| matches!(text, "0" | "1").then_some(text == "1")).unwrap_or(false)
}

fn gpu(text: &str) -> Option<Gpu> {
    match text {
        "discrete" => Some(Gpu::Discrete),
        "integrated" => Some(Gpu::Integrated),
        "unified" => Some(Gpu::Unified),
        _ => None,
    }
}

fn compute_units(text: &str) -> Option<(Vendor, u32)> {
    let (vendor, count) = text.split_once(':')?;
    let vendor = match vendor {
        "amd" => Vendor::Amd,
        "nvidia" => Vendor::Nvidia,
        "arm" => Vendor::Arm,
        _ => return None,
    };
    Some((vendor, count.parse().ok()?))
}

fn subgroup_sizes(text: &str) -> Option<RangeInclusive<u32>> {
    let (least, most) = text.split_once('-')?;
    Some(least.parse().ok()?..=most.parse().ok()?)
}

fn version(text: &str) -> Option<u32> {
    let minor: u8 = text.strip_prefix("1.")?.parse().ok()?;
    Some(vk::make_api_version(0, 1, minor.into(), 0))
}

fn countdown(text: &str) -> Option<Countdown> {
    let call = text.strip_suffix('+').unwrap_or(text).parse().ok()?;
    Some(Countdown { call, and_later_ones: text.ends_with('+') })
}
