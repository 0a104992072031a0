//! An inspection's file format.

use serde_json::{Value, json};
use vulclan_runner::{Executable, Listing, Statistic, StatisticValue};

use super::Inspection;

const FORMAT: &str = "vulclan-inspection";
const VERSION: u32 = 1;

impl Inspection {
    pub fn to_json(&self) -> String {
        let file = json!({
            "format": FORMAT,
            "version": VERSION,
            "kernel": self.kernel,
            "device": self.device,
            "driver": self.driver,
            "work_group_size": self.work_group_size,
            "local_memory_bytes": self.local_memory_bytes,
            "scratch_bytes": self.scratch_bytes,
            "is_scratch_in_buffer": self.is_scratch_in_buffer,
            "specialized_on": self.specialized_on,
            "emulated": self.emulated,
            "executables": self.executables.iter().map(executable).collect::<Value>(),
        });
        format!("{file:#}\n")
    }
}

fn executable(executable: &Executable) -> Value {
    json!({
        "work_group_size": executable.work_group_size,
        "name": executable.name,
        "subgroup_size": executable.subgroup_size,
        "statistics": executable.statistics.iter().map(statistic).collect::<Value>(),
        "listings": executable.listings.iter().map(listing).collect::<Value>(),
    })
}

fn statistic(statistic: &Statistic) -> Value {
    let value = match statistic.value {
        StatisticValue::Bool(value) => json!(value),
        StatisticValue::Signed(value) => json!(value),
        StatisticValue::Unsigned(value) => json!(value),
        StatisticValue::Float(value) => json!(value),
    };
    json!({"name": statistic.name, "description": statistic.description, "value": value})
}

fn listing(listing: &Listing) -> Value {
    json!({"name": listing.name, "description": listing.description, "text": listing.text})
}
