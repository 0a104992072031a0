//! RADV's figures for a kernel and for its GLSL version, in a process that has the null device.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use vulclan_runner::{Executable, StatisticValue};
use vulclan_runtime::Device;

use crate::engines::{glsl, library};
use crate::kit::Kit;
use crate::workloads::{Scale, Task};

#[derive(Serialize, Deserialize)]
pub struct Estimate {
    /// "Inverse Throughput": the cycles for which a wave keeps the busiest unit busy.
    pub cycles: u64,
    pub instructions: u64,
    pub vector_registers: u64,
    pub scalar_registers: u64,
    pub spilled_registers: u64,
    pub scratch_bytes: u64,
    /// Each listing's name and text.
    pub listings: Vec<(String, String)>,
}

/// Ours and the GLSL's, or else what the chip lacks.
pub type Estimates = Result<[Estimate; 2], String>;

pub struct Chip {
    ours: Device,
    glsl: Arc<vulclan_runner::Device>,
}

impl Chip {
    pub fn open(name: &str) -> Result<Chip> {
        let ours = Device::amd_chip_for_inspection(name, false)?;
        let adapter = vulclan_runner::adapters(Default::default())?.into_iter().find(|one| one.name == ours.name());
        let adapter = adapter.context("the device has gone")?.with_statistics();
        Ok(Chip { ours, glsl: vulclan_runner::Device::open(adapter, Default::default())? })
    }

    pub fn driver(&self) -> &str {
        &self.ours.properties().driver
    }

    pub fn estimate(&self, kernel: &str, kit: &Kit) -> Result<Estimates> {
        let task = Task::new(kernel, Scale::Interpreter)?;
        if let Some(lacking) = glsl::lacking(&self.glsl, task.workload) {
            return Ok(Err(lacking));
        }
        let ours = library::Launch::new(&self.ours, &task, kit)?.executables()?;
        let glsl = glsl::kernel(&self.glsl, &task, kit)?.executables(glsl::range(&task), &[])?;
        Ok(Ok([Estimate::of(ours)?, Estimate::of(glsl)?]))
    }
}

impl Estimate {
    fn of(executables: Vec<Executable>) -> Result<Estimate> {
        let executable = executables.into_iter().next().context("the driver gives no statistics")?;
        let figure = |name: &str| match executable.statistics.iter().find(|one| one.name == name).map(|one| one.value) {
            Some(StatisticValue::Unsigned(value)) => Ok(value),
            _ => Err(anyhow::anyhow!("the driver gives no count of `{name}`")),
        };
        Ok(Estimate {
            cycles: figure("Inverse Throughput")?,
            instructions: figure("Instructions")?,
            vector_registers: figure("VGPRs")?,
            scalar_registers: figure("SGPRs")?,
            spilled_registers: figure("Spilled VGPRs")? + figure("Spilled SGPRs")?,
            scratch_bytes: figure("Scratch size")?,
            listings: executable.listings.into_iter().map(|listing| (listing.name, listing.text)).collect(),
        })
    }

    /// Whether values that the other keeps in registers go to memory here.
    pub fn spills_beside(&self, other: &Estimate) -> bool {
        self.spilled_registers > 0 && other.spilled_registers == 0 || self.scratch_bytes > 0 && other.scratch_bytes == 0
    }
}
