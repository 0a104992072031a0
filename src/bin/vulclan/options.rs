//! The flags that several commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::PossibleValue;
use vulclan_diagnostics::check::CaseFile;
use vulclan_runtime::host::read_text;
use vulclan_runtime::{BuildOptions, Device, Program, Target, Tolerance, Watcher};
use vulclan_testkit::notation::numbers;

use crate::output::note;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// OpenCL C, C++ (.clcpp, .hip, .cu), a compute shader (.wgsl, .comp, .glsl), SPIR-V, or LLVM for spir64 (.ll, .bc)
    pub file: PathBuf,
    /// Define a macro, or set an override of WGSL
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search a folder for headers
    #[arg(short = 'I', value_name = "FOLDER")]
    includes: Vec<PathBuf>,
    /// OpenCL build options as one string; `-cl-*`, `-g`, `-w` and `-Werror` may also be given directly
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    options: Vec<String>,
    /// Look in this OpenCL C or SPIR-V file for what is declared and not defined
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
    /// Set a specialization constant of SPIR-V, as in 3=int:7; a boolean is a uchar
    #[arg(long, value_name = "ID=TYPE:VALUE", value_parser = numbers::constant)]
    spec: Vec<numbers::Specialization>,
}

impl SourceArgs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.link.iter().chain([&self.file])
    }

    fn build_options(&self, implied: &str) -> Result<BuildOptions> {
        let options = BuildOptions::parse(&format!("{implied} {}", self.options.join(" ")))?;
        let options = self.defines.iter().fold(options, |options, definition| options.define(definition));
        Ok(self.includes.iter().fold(options, |options, folder| options.include(folder)))
    }

    /// A case at `path` names the source if that and its options are all that the program needs.
    pub fn case_file(&self, path: &Path) -> Result<CaseFile> {
        let options = self.build_options("")?.words().to_vec();
        let is_alone =
            self.link.is_empty() && self.spec.is_empty() && !options.iter().any(|word| word.starts_with("-I"));
        let name = || {
            let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
            let source = self.file.canonicalize().ok().filter(|source| source.is_file())?;
            pathdiff::diff_paths(source, folder)?.to_str().map(String::from)
        };
        Ok(CaseFile { path: path.to_owned(), source: name().filter(|_| is_alone).map(|name| (name, options)) })
    }

    /// `implied` are options that other flags call for.
    pub fn build(&self, target: &Target, implied: &str) -> Result<Program> {
        self.build_with(target, implied, &[])
    }

    /// `defines` come after those that were given.
    pub fn build_with(&self, target: &Target, implied: &str, defines: &[String]) -> Result<Program> {
        let options =
            defines.iter().fold(self.build_options(implied)?, |options, definition| options.define(definition));
        let build = |path: &Path, options: &BuildOptions| {
            let program = Program::from_file(path, options, target)?;
            if !program.build_log().is_empty() {
                note(program.build_log());
            }
            anyhow::Ok(program)
        };
        let mut linked = options.clone().with_constants(&self.spec);
        for library in &self.link {
            linked = linked.link(&build(library, &options)?);
        }
        build(&self.file, &linked)
    }
}

#[derive(clap::Args)]
pub struct Mask {
    /// Go without features: int8, int16, fp16, fp64, int64-atomics, images, subgroups, memory-model, fma
    #[arg(long, env = "VULCLAN_WITHOUT", value_name = "FEATURE,…")]
    without: Vec<String>,
    /// `portable` needs only Vulkan 1.1 with no optional feature [default: the best that the device can run]
    #[arg(long, env = "VULCLAN_PROFILE", value_parser = [PossibleValue::new("default"), "portable".into(), PossibleValue::new("").hide(true)])]
    profile: Option<String>,
}

impl Mask {
    pub fn apply(&self, target: Target) -> Result<Target> {
        Ok(if self.is_portable() { target.portable() } else { target }.without(&self.without.join(","))?)
    }

    fn is_portable(&self) -> bool {
        self.profile.as_deref() == Some("portable")
    }
}

#[derive(clap::Args)]
pub struct DeviceChoice {
    /// An index, part of a name, or `interp` [default: a GPU if there is one]
    #[arg(long, env = "VULCLAN_DEVICE")]
    device: Option<String>,
    #[command(flatten)]
    pub mask: Mask,
}

impl DeviceChoice {
    /// The same choice, for the library in another process.
    pub fn as_environment(&self) -> [(&str, String); 3] {
        [
            ("VULCLAN_DEVICE", self.device.clone().unwrap_or_default()),
            ("VULCLAN_WITHOUT", self.mask.without.join(",")),
            ("VULCLAN_PROFILE", self.mask.profile.clone().unwrap_or_default()),
        ]
    }

    pub fn open(&self) -> Result<Device> {
        let select = if self.mask.is_portable() { Device::select_portable } else { Device::select };
        self.masked(select(self.device.as_deref().unwrap_or_default())?)
    }

    /// An AMD chip takes the place of the device that is chosen.
    fn open_for_inspection(&self, chip: Option<&str>) -> Result<Device> {
        let is_portable = self.mask.is_portable();
        self.masked(match chip {
            Some(chip) => Device::amd_chip_for_inspection(chip, is_portable)?,
            None => Device::select_for_inspection(self.device.as_deref().unwrap_or_default(), is_portable)?,
        })
    }

    fn masked(&self, device: Device) -> Result<Device> {
        let target = self.mask.apply(device.target().clone())?;
        Ok(device.with_target(&target))
    }
}

#[derive(clap::Args)]
pub struct DeviceArgs {
    #[command(flatten)]
    choice: DeviceChoice,
    /// Make code for this target file, or for `default`, in place of the device's own
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
    /// Give up on a launch after this long [default: none for `run`, else 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Turn off the workarounds for the driver's known faults
    #[arg(long)]
    no_quirks: bool,
}

impl DeviceArgs {
    /// Warns of what the target lacks.
    pub fn open(&self) -> Result<Device> {
        let own = self.choice.open()?;
        let device = self.adjust(own.clone())?;
        if self.has_quirks() {
            warn_of_missing_workarounds(device.target(), own.target());
        }
        Ok(self.limited(device))
    }

    /// With the timeout, if one was given.
    pub fn limited(&self, device: Device) -> Device {
        self.timeout.into_iter().fold(device, Device::with_timeout)
    }

    pub fn open_for_inspection(&self, chip: Option<&str>) -> Result<Device> {
        self.adjust(self.choice.open_for_inspection(chip)?)
    }

    /// For one of many launches, none of which may hold up the rest.
    pub fn open_for_jobs(&self) -> Result<Device> {
        Ok(self.adjust(self.choice.open()?)?.with_timeout(self.job_timeout()))
    }

    fn adjust(&self, mut device: Device) -> Result<Device> {
        if let Some(path) = &self.target {
            device = device.with_target(&self.choice.mask.apply(read_target(path)?)?);
        }
        Ok(if self.no_quirks { device.without_workarounds() } else { device })
    }

    pub fn job_timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(120))
    }

    pub fn has_quirks(&self) -> bool {
        !self.no_quirks
    }
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Run the interpreter too: look for faults in the kernel, and compare the buffers
    #[arg(long)]
    pub check: bool,
    /// Let floats differ by this many ULP [default: by what OpenCL allows each value's operations]
    #[arg(long, requires = "check")]
    ulp: Option<u64>,
    /// Fail if the check is inconclusive, or depends on the order of atomics
    #[arg(long, requires = "check")]
    pub strict: bool,
    /// Look only for accesses out of bounds, traps and wrong results
    #[arg(long, requires = "check")]
    no_sanitizer: bool,
}

impl CheckArgs {
    /// A fault is reported with the variable's name.
    pub fn build_options(&self) -> &'static str {
        if self.check { "-g" } else { "" }
    }

    pub fn apply(&self, device: Device, watcher: Option<Arc<dyn Watcher>>) -> Device {
        let device = if self.no_sanitizer { device.without_sanitizer() } else { device };
        let tolerance = self.ulp.map_or(Tolerance::OpenCl, Tolerance::Ulp);
        if self.check || watcher.is_some() { device.watched(tolerance, watcher) } else { device }
    }
}

fn warn_of_missing_workarounds(chosen: &Target, own: &Target) {
    for name in chosen.missing_workarounds(own) {
        note(format_args!(
            "warning: this driver needs the workaround {name}, which the target lacks; results may be wrong"
        ));
    }
}

pub fn seconds(text: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(text.parse()?)
        .ok()
        .filter(|time| !time.is_zero())
        .context("it must be above 0, and below 2^64")
}

pub fn read_target(path: &Path) -> Result<Target> {
    if path == Path::new("default") {
        return Ok(Target::default());
    }
    let text = read_text(path).with_context(|| format!("cannot read the target {}", path.display()))?;
    Target::from_json(&text).with_context(|| path.display().to_string())
}
