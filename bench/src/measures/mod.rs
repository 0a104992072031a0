//! What the benchmark measures, and against whom.

pub mod compiler;
pub mod estimates;
mod growth;
pub mod host;
pub mod kernels;
pub mod latency;
mod peers;
mod race;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engines::Kind;
use crate::engines::opencl::Setup;
use crate::kit::Kit;
use crate::platforms::{OWN_DRIVER, Platform};
use crate::report::{Report, median};
use crate::worker::{Contestant, Worker};
use crate::workloads::Workload;

pub struct Bench {
    pub kit: Kit,
    pub report: Report,
    pub rounds: usize,
    pub workloads: Vec<&'static Workload>,
    /// The manifests of the Vulkan drivers, or nothing for the one that the environment selects.
    pub drivers: Vec<Option<PathBuf>>,
    /// The other OpenCL drivers.
    pub platforms: Vec<Platform>,
    pub has_clang: bool,
    /// Where the estimates' machine code is written.
    pub listings: Option<PathBuf>,
    /// Where the estimates themselves are written.
    pub table: Option<PathBuf>,
    /// Holds the caches and other files of this run.
    pub work: PathBuf,
}

impl Bench {
    fn on_vulkan(&self, name: &str, kind: Kind, driver: usize) -> Contestant {
        let contestant = Contestant::new(name, kind).with("XDG_CACHE_HOME", &self.work);
        self.drivers[driver].iter().fold(contestant, |contestant, path| contestant.with("VK_ICD_FILENAMES", path))
    }

    /// Every loader takes a folder of vendor files, so the driver gets one to itself.
    fn opencl(&self, name: &str, library: &Path, setup: Setup, driver: usize) -> Result<Contestant> {
        let vendors = tempfile::tempdir_in(&self.work)?.keep();
        std::fs::write(vendors.join("only.icd"), format!("{}\n", library.display()))?;
        Ok(self.on_vulkan(name, Kind::OpenCl(setup), driver).with("OCL_ICD_VENDORS", vendors))
    }

    fn own_driver(&self, driver: usize) -> Result<Contestant> {
        let library = std::env::current_exe()?.with_file_name(OWN_DRIVER);
        self.opencl(
            "vulclan's OpenCL driver",
            &library,
            Setup { is_prebuilt: !self.has_clang, ..Setup::default() },
            driver,
        )
    }

    /// A contestant that cannot start is left out.
    fn enter(&mut self, contestant: &Contestant) -> Option<Worker> {
        contestant.start(&self.kit).inspect_err(|error| self.report.leave_out(format!("{error:#}"))).ok()
    }
}

/// The median of each side's samples. The sides take turns, in an order that alternates.
fn interleaved<S>(rounds: usize, sides: &mut [S], mut sample: impl FnMut(&mut S) -> Result<f64>) -> Result<Vec<f64>> {
    let count = sides.len();
    let mut samples = vec![Vec::new(); sides.len()];
    for (round, turn) in (0..rounds).flat_map(|round| (0..count).map(move |turn| (round, turn))) {
        let side = if round % 2 == 0 { turn } else { count - 1 - turn };
        samples[side].push(sample(&mut sides[side])?);
    }
    Ok(samples.into_iter().map(median).collect())
}
