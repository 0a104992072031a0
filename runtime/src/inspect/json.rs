//! An inspection's file format.

use serde::Serialize;
use serde_json::{Value, json};
use vulclan_runner::StatisticValue;

use super::{Emulation, Inspection};

const FORMAT: &str = "vulclan-inspection";
const VERSION: u32 = 1;

#[derive(Serialize)]
struct File<'a> {
    format: &'a str,
    version: u32,
    kernel: &'a str,
    device: &'a str,
    driver: &'a str,
    work_group_size: [u32; 3],
    local_memory_bytes: u64,
    scratch_bytes: u32,
    is_scratch_in_buffer: bool,
    specialized_on: &'a [String],
    emulated: &'a [Emulation],
    executables: Vec<Executable<'a>>,
}

#[derive(Serialize)]
struct Executable<'a> {
    name: &'a str,
    work_group_size: [u32; 3],
    subgroup_size: u32,
    statistics: Vec<Statistic<'a>>,
    listings: Vec<Listing<'a>>,
}

#[derive(Serialize)]
struct Statistic<'a> {
    name: &'a str,
    description: &'a str,
    value: Value,
}

#[derive(Serialize)]
struct Listing<'a> {
    name: &'a str,
    description: &'a str,
    text: &'a str,
}

impl Inspection {
    pub fn to_json(&self) -> String {
        let file = File {
            format: FORMAT,
            version: VERSION,
            kernel: &self.kernel,
            device: &self.device,
            driver: &self.driver,
            work_group_size: self.work_group_size,
            local_memory_bytes: self.local_memory_bytes,
            scratch_bytes: self.scratch_bytes,
            is_scratch_in_buffer: self.is_scratch_in_buffer,
            specialized_on: &self.specialized_on,
            emulated: &self.emulated,
            executables: self.executables.iter().map(executable).collect(),
        };
        serde_json::to_string_pretty(&file).expect("an inspection is plain data") + "\n"
    }
}

fn executable(executable: &vulclan_runner::Executable) -> Executable<'_> {
    Executable {
        name: &executable.name,
        work_group_size: executable.work_group_size,
        subgroup_size: executable.subgroup_size,
        statistics: executable.statistics.iter().map(statistic).collect(),
        listings: executable.listings.iter().map(listing).collect(),
    }
}

fn statistic(statistic: &vulclan_runner::Statistic) -> Statistic<'_> {
    let value = match statistic.value {
        StatisticValue::Bool(value) => json!(value),
        StatisticValue::Signed(value) => json!(value),
        StatisticValue::Unsigned(value) => json!(value),
        StatisticValue::Float(value) => json!(value),
    };
    Statistic { name: &statistic.name, description: &statistic.description, value }
}

fn listing(listing: &vulclan_runner::Listing) -> Listing<'_> {
    Listing { name: &listing.name, description: &listing.description, text: &listing.text }
}
