//! `vulclan devices` and `vulclan target`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use vulclan_runtime::{Device, Tools};

use crate::options::DeviceChoice;
use crate::output::say;

#[derive(clap::Args)]
pub struct TargetArgs {
    #[command(flatten)]
    device: DeviceChoice,
}

pub fn print_target(args: &TargetArgs) -> Result<ExitCode> {
    say(args.device.open()?.target().to_json().trim_end())?;
    Ok(ExitCode::SUCCESS)
}

fn abilities(device: &Device) -> String {
    let doubles =
        match (device.target().extensions().contains(&"cl_khr_fp64"), device.observed().keeps_denormals.double) {
            (false, _) => "no doubles",
            (true, true) => "doubles with denormals",
            (true, false) => "doubles, whose denormals are emulated",
        };
    let profile = if device.target().capabilities().device_addresses { "" } else { "the portable profile; " };
    format!(
        "{profile}{doubles}; {} image formats; groups of {}",
        device.image_formats().len(),
        device.max_work_group_size()
    )
}

/// Something missing is part of the answer, and not a failure.
pub fn list() -> Result<ExitCode> {
    say("Devices")?;
    match Device::list() {
        Err(error) => say(format_args!("  {error}"))?,
        Ok(devices) => {
            for (index, device) in devices.iter().enumerate() {
                let kind = if device.is_gpu { "GPU" } else { "not a GPU" };
                let state = match &device.lacks {
                    Some(lacking) => format!("; unusable, since it lacks {lacking}"),
                    None if device.is_default => "; the default".to_owned(),
                    None => String::new(),
                };
                say(format_args!("  {index:<8}{} [{kind}; {}{state}]", device.name, device.driver))?;
                if device.lacks.is_none() {
                    let report = Device::select(&index.to_string())
                        .map_or_else(|error| error.to_string(), |device| abilities(&device));
                    say(format_args!("          {report}"))?;
                }
            }
        }
    }
    say("  interp  the reference interpreter")?;

    let tools = Tools::find();
    let show = |found: vulclan_runtime::Result<PathBuf>| {
        found.map_or_else(|error| format!("missing: {error}"), |path| path.display().to_string())
    };
    let translator = tools.translator.map_or(String::new(), |path| format!(", with {}", path.display()));
    say(format_args!("Tools\n  clang   {}{translator}\n  libclc  {}", show(tools.clang), show(tools.libclc)))?;
    say(format_args!("  glslang {}", show(tools.glslang)))?;
    Ok(ExitCode::SUCCESS)
}
