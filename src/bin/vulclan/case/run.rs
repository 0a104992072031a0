//! Builds a case's program, and runs its tests.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vulclan::{Arg, BuildOptions, Device, ErrorKind, Kernel, Parameter, ParameterKind, Program, WorkSize};

use super::data::{Content, Data};
use super::parse::parse;
use super::{Case, Source, Test};
use crate::memory::Memory;

const SHOWN_DIFFERENCES: usize = 4;

/// A file passes only if all of it ran.
pub enum Outcome {
    Passed,
    Skipped(Vec<String>),
    Failed { reasons: Vec<String>, device_lost: bool },
}

fn kind_of(error: &anyhow::Error) -> Option<ErrorKind> {
    error.downcast_ref::<vulclan::Error>().map(vulclan::Error::kind)
}

pub fn run(path: &Path, device: &Device) -> Outcome {
    try_run(path, device)
        .unwrap_or_else(|error| Outcome::Failed { reasons: vec![format!("{error:#}")], device_lost: false })
}

fn try_run(path: &Path, device: &Device) -> Result<Outcome> {
    let is_source = path.extension().is_none_or(|extension| extension != "program_test");
    let case = parse(&String::from_utf8_lossy(&std::fs::read(path)?), is_source)?;
    let language = match case.requirements.language_on(device) {
        Ok(language) => language,
        Err(reason) => return Ok(Outcome::Skipped(vec![reason])),
    };
    let program = match (build(&case, &language, path, device), case.expect_build_fail) {
        (Err(error), true) if matches!(error.kind(), ErrorKind::Compiler | ErrorKind::InvalidInput) => {
            return Ok(Outcome::Passed);
        }
        (Ok(_), true) => bail!("it builds, and should not"),
        (program, _) => program?,
    };

    let mut kernels = HashMap::new();
    let (mut failures, mut skips, mut device_lost) = (Vec::new(), Vec::new(), false);
    for (index, test) in case.tests.iter().enumerate() {
        let name = test.name.clone().unwrap_or_else(|| format!("test {}", index + 1));
        let mut run = || {
            let kernel = match kernels.entry(test.kernel.as_deref().context("it has no kernel_name")?) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let kernel = program.kernel(new.key(), device)?;
                    new.insert(kernel)
                }
            };
            run_test(test, kernel, device)
        };
        if let Err(error) = run() {
            let list = if kind_of(&error) == Some(ErrorKind::WorkGroupTooLarge) { &mut skips } else { &mut failures };
            list.push(format!("{name}: {error:#}"));
            device_lost = matches!(kind_of(&error), Some(ErrorKind::Timeout | ErrorKind::Device));
            if device_lost {
                break;
            }
        }
    }
    Ok(match (failures.is_empty(), skips.is_empty()) {
        (false, _) => Outcome::Failed { reasons: failures, device_lost },
        (true, false) => Outcome::Skipped(skips),
        (true, true) => Outcome::Passed,
    })
}

fn build(case: &Case, language: &str, path: &Path, device: &Device) -> vulclan::Result<Program> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let options = BuildOptions::parse(&format!("{language} {}", case.build_options))?.include(folder);
    let program = match &case.source {
        Source::Itself => Program::from_file(path, &options, device.target())?,
        Source::File(name) => Program::from_file(folder.join(name), &options, device.target())?,
        Source::Text(source) => device.build(source, &options)?,
    };
    // With nothing to run, building is the test, so it goes all the way.
    for name in program.kernel_names().into_iter().filter(|_| case.tests.is_empty()) {
        program.kernel(name, device)?;
    }
    Ok(program)
}

fn run_test(test: &Test, kernel: &Kernel, device: &Device) -> Result<()> {
    let parameters = kernel.parameters();
    if let Some(extra) = test.inputs.iter().chain(&test.outputs).find(|data| data.index >= parameters.len()) {
        bail!("kernel `{}` has no argument {}", kernel.name(), extra.index);
    }
    let content = |list: &'_ [Data], index| list.iter().position(|data| data.index == index);
    let (mut args, mut outputs) = (Vec::new(), Vec::new());
    for (index, parameter) in parameters.iter().enumerate() {
        let [input, output] =
            [&test.inputs, &test.outputs].map(|list| content(list, index).map(|position| &list[position].content));
        let (arg, buffer) = bind(parameter, input, output, device)
            .with_context(|| format!("argument {index} (`{}`)", parameter.name))?;
        args.push(arg);
        if let (Some(Content::Buffer(expected) | Content::Image(_, expected)), Some(buffer)) = (output, buffer) {
            outputs.push((index, expected, buffer));
        }
    }
    kernel.launch(&work_size(test)?, &args)?;

    let mut differences = Vec::new();
    for (index, expected, buffer) in outputs {
        let name = &parameters[index].name;
        differences.extend(
            expected.differences(&buffer.to_vec()?).map(|difference| format!("argument {index}, {name}{difference}")),
        );
    }
    ensure!(!(test.expect_fail && differences.is_empty()), "every value is as given, but the test expects to fail");
    let shown = differences[..differences.len().min(SHOWN_DIFFERENCES)].join("\n  ");
    ensure!(test.expect_fail || differences.is_empty(), "{} value(s) are wrong\n  {shown}", differences.len());
    Ok(())
}

fn bind(
    parameter: &Parameter,
    input: Option<&Content>,
    output: Option<&Content>,
    device: &Device,
) -> Result<(Arg, Option<Memory>)> {
    let buffer = match (input, output) {
        (Some(&Content::Sampler(sampler)), None) => return Ok((Arg::sampler(sampler), None)),
        (Some(Content::Image(shape, pixels)), None) => shape.create(device, Some(&pixels.bytes))?,
        (None, Some(Content::Image(shape, _))) => shape.create(device, None)?,
        (Some(Content::Image(shape, pixels)), Some(Content::Image(output, _))) if shape == output => {
            shape.create(device, Some(&pixels.bytes))?
        }
        (Some(Content::Value(bytes)), None) => return Ok((Arg::bytes(bytes), None)),
        (Some(&Content::Null(size)), None) if parameter.kind == ParameterKind::Local => {
            return Ok((Arg::local(size), None));
        }
        (Some(Content::Null(_)), None) => return Ok((Arg::null(), None)),
        (Some(Content::Buffer(input)), Some(Content::Buffer(output))) if input.bytes.len() != output.bytes.len() => {
            bail!("its arg_in has {} bytes, and its arg_out {}", input.bytes.len(), output.bytes.len())
        }
        (Some(Content::Buffer(input)), None | Some(Content::Buffer(_))) => {
            Memory::Buffer(device.buffer_from(&input.bytes)?)
        }
        (None | Some(Content::Null(_)), Some(Content::Buffer(output))) => {
            Memory::Buffer(device.buffer(output.bytes.len())?)
        }
        (None, None) => bail!("the test gives it no value"),
        _ => bail!("its arg_in and its arg_out are not of one kind"),
    };
    Ok((buffer.arg(), Some(buffer)))
}

fn work_size(test: &Test) -> Result<WorkSize> {
    let dimensions = test.dimensions.unwrap_or(1);
    let used = |sizes: &'_ [u64]| {
        sizes.get(..dimensions).map(<[u64]>::to_vec).context("a size has fewer numbers than the test has dimensions")
    };
    let mut size = WorkSize::new(&used(test.global.as_deref().unwrap_or(&[1; 3]))?);
    if let Some(local) = &test.local {
        size = size.local(&used(local)?);
    }
    if let Some(offset) = &test.offset {
        size = size.offset(&used(offset)?);
    }
    Ok(size)
}
