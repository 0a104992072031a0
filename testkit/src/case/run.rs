//! Builds a case's program, and runs its tests.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vulclan_ir::Assumptions;
use vulclan_runtime::host::{ending, read_text, zeroed};
use vulclan_runtime::{BuildOptions, Device, ErrorKind, Kernel, Parameter, ParameterKind, Program, WorkSize};

use crate::harness::report::{Outcome, Verdict};
use crate::notation::case::{Case, Content, Data, Source, Test, parse};
use crate::trial::{Given, Trial};

const SHOWN_DIFFERENCES: usize = 4;

#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    /// They come before the case's own.
    pub build_options: &'a str,
    /// Whether an inconclusive check fails.
    pub is_strict: bool,
    /// Is called as each test starts.
    pub on_test: &'a dyn Fn(),
}

fn kind_of(error: &anyhow::Error) -> Option<ErrorKind> {
    error.downcast_ref::<vulclan_runtime::Error>().map(vulclan_runtime::Error::kind)
}

/// A file passes only if all of it ran.
pub fn run(path: &Path, device: &Device, options: RunOptions) -> Outcome {
    try_run(path, device, options).unwrap_or_else(|error| Outcome::new(Verdict::Fail, format!("{error:#}")))
}

pub fn read(path: &Path) -> Result<Case> {
    parse(&read_text(path)?, ending(path) != "program_test")
}

fn name_of(test: &Test, index: usize) -> String {
    test.name.clone().unwrap_or_else(|| format!("test {}", index + 1))
}

/// The launches of a case, with their names.
pub fn trials(path: &Path, device: &Device) -> Result<Vec<(String, Trial)>> {
    let all = || {
        let case = read(path)?;
        ensure!(!case.tests.is_empty(), "it has no test");
        let language = case.requirements.language_on(device).map_err(anyhow::Error::msg)?;
        let program = build(&case, &format!("{language} -g"), path, device)?;
        let named = |(index, test): (usize, &Test)| {
            let kernel = program.kernel(kernel_name(test, &program)?, &Device::interpreter())?;
            Ok((name_of(test, index), trial(test, &program, &kernel)?))
        };
        case.tests.iter().enumerate().map(named).collect::<Result<_>>()
    };
    all().with_context(|| path.display().to_string())
}

/// A shader's only entry point need not be named.
fn kernel_name<'a>(test: &'a Test, program: &'a Program) -> Result<&'a str> {
    let only = if let [name] = program.kernel_names()[..] { program.is_shader().then_some(name) } else { None };
    test.kernel.as_deref().or(only).context("it has no kernel_name")
}

fn try_run(path: &Path, device: &Device, options: RunOptions) -> Result<Outcome> {
    let case = read(path)?;
    let language = match case.requirements.language_on(device) {
        Ok(language) => format!("{language} {}", options.build_options),
        Err(reason) => return Ok(Outcome::new(Verdict::Skip, reason)),
    };
    let program = match (build(&case, &language, path, device), case.expect_build_fail) {
        (Err(error), true) if matches!(error.kind(), ErrorKind::Compiler | ErrorKind::InvalidInput) => {
            return Ok(Outcome::default());
        }
        (Ok(_), true) => bail!("it builds, and should not"),
        (program, _) => program?,
    };

    let mut kernels = HashMap::new();
    let mut outcome = Outcome::default();
    for (index, test) in case.tests.iter().enumerate() {
        (options.on_test)();
        let mut run = || {
            let kernel = match kernels.entry(kernel_name(test, &program)?) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let kernel = program.kernel(new.key(), device)?;
                    new.insert(kernel)
                }
            };
            run_test(test, &trial(test, &program, kernel)?, kernel, device, options.is_strict)
        };
        let (verdict, detail) = match run() {
            Ok(None) => continue,
            Ok(Some(remark)) => (Verdict::Pass, remark),
            Err(error) if kind_of(&error) == Some(ErrorKind::WorkGroupTooLarge) => {
                (Verdict::Skip, format!("{error:#}"))
            }
            Err(error) => (Verdict::of(kind_of(&error)), format!("{error:#}")),
        };
        // The reasons are those of the worst kind of outcome: a failure, else a skip, else a pass.
        let [kind, worst] = [verdict, outcome.verdict].map(|verdict| verdict.min(Verdict::Fail));
        outcome.details.retain(|_| kind <= worst);
        outcome.details.extend((kind >= worst).then(|| format!("{}: {detail}", name_of(test, index))));
        outcome.verdict = outcome.verdict.max(verdict);
        if verdict >= Verdict::Crash {
            break;
        }
    }
    Ok(outcome)
}

fn build(case: &Case, implied: &str, path: &Path, device: &Device) -> vulclan_runtime::Result<Program> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let options = BuildOptions::parse(&format!("{implied} {}", case.build_options))?.include(folder);
    let options = options.with_constants(&case.constants);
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

fn content<'a>(list: &'a [Data], parameters: &[Parameter], index: usize) -> Option<&'a Content> {
    list.iter().find(|data| data.slot.find(parameters) == Some(index)).map(|data| &data.content)
}

fn trial(test: &Test, program: &Program, kernel: &Kernel) -> Result<Trial> {
    let parameters = kernel.parameters();
    for (list, is_input) in [(&test.inputs, true), (&test.outputs, false)] {
        let mut seen = HashSet::new();
        for Data { slot, .. } in list {
            match slot.find(parameters) {
                Some(index) => ensure!(seen.insert(index), "argument {slot} is given twice"),
                None if is_input && slot.may_be_unused() => {}
                None => bail!("kernel `{}` has no argument {slot}", kernel.name()),
            }
        }
    }
    let argument = |(index, parameter): (usize, &Parameter)| {
        given(parameter, content(&test.inputs, parameters, index), content(&test.outputs, parameters, index))
            .with_context(|| format!("argument {index} (`{}`)", parameter.name))
    };
    let arguments = parameters.iter().enumerate().map(argument).collect::<Result<_>>()?;
    Ok(Trial {
        program: program.clone(),
        kernel: kernel.name().into(),
        size: work_size(test)?,
        arguments,
        assumptions: Assumptions::USUAL,
    })
}

/// Gives the verdict of a check that is no plain match.
fn run_test(test: &Test, trial: &Trial, kernel: &Kernel, device: &Device, is_strict: bool) -> Result<Option<String>> {
    let (parameters, (report, memory)) = (kernel.parameters(), trial.launch(kernel, device)?);
    let (mut shown, mut wrong) = (Vec::new(), 0);
    for (index, buffer) in memory.into_iter().enumerate() {
        let (Some(Content::Buffer(expected) | Content::Image(_, expected)), Some(buffer)) =
            (content(&test.outputs, parameters, index), buffer)
        else {
            continue;
        };
        let name = &parameters[index].name;
        for difference in expected.differences(&buffer.to_vec()?) {
            shown.extend((wrong < SHOWN_DIFFERENCES).then(|| format!("argument {index}, {name}{difference}")));
            wrong += 1;
        }
    }
    ensure!(!(test.expect_fail && wrong == 0), "every value is as given, but the test expects to fail");
    ensure!(test.expect_fail || wrong == 0, "{wrong} value(s) are wrong\n  {}", shown.join("\n  "));
    match report.comparison.filter(|comparison| !comparison.is_conclusive()) {
        Some(comparison) if is_strict => bail!("{comparison}"),
        open => Ok(open.and_then(|comparison| comparison.to_string().lines().next().map(String::from))),
    }
}

fn given(parameter: &Parameter, input: Option<&Content>, output: Option<&Content>) -> Result<Given> {
    Ok(match (input, output) {
        (Some(&Content::Sampler(sampler)), None) => Given::Sampler(sampler),
        (Some(Content::Image(shape, pixels)), None) => Given::Image(shape.clone(), pixels.bytes()?),
        (None, Some(Content::Image(shape, pixels))) => Given::Image(shape.clone(), zeroed(pixels.size())?),
        (Some(Content::Image(shape, pixels)), Some(Content::Image(output, _))) if shape == output => {
            Given::Image(shape.clone(), pixels.bytes()?)
        }
        (Some(Content::Value(bytes)), None) if parameter.binding.is_some() => Given::Buffer(bytes.clone()),
        (Some(Content::Value(bytes)), None) => Given::Value(bytes.clone()),
        (Some(&Content::Null(size)), None) if parameter.kind == ParameterKind::Local => Given::Local(size),
        (Some(Content::Null(_)), None) => Given::Null,
        (Some(Content::Buffer(input)), Some(Content::Buffer(output))) if input.size() != output.size() => {
            bail!("its arg_in has {} bytes, and its arg_out {}", input.size(), output.size())
        }
        (Some(Content::Buffer(input)), None | Some(Content::Buffer(_))) => Given::Buffer(input.bytes()?),
        (None | Some(Content::Null(_)), Some(Content::Buffer(output))) => Given::Buffer(zeroed(output.size())?),
        (None, None) => bail!("the test gives it no value"),
        _ => bail!("its arg_in and its arg_out are not of one kind"),
    })
}

fn work_size(test: &Test) -> Result<WorkSize> {
    let dimensions = test.dimensions.or(test.groups.as_ref().map(Vec::len)).unwrap_or(1);
    let used = |sizes: &'_ [u64]| {
        sizes.get(..dimensions).map(<[u64]>::to_vec).context("a size has fewer numbers than the test has dimensions")
    };
    let mut size = match &test.groups {
        Some(groups) => WorkSize::groups(&used(groups)?),
        None => WorkSize::new(&used(test.global.as_deref().unwrap_or(&[1; 3]))?),
    };
    if let Some(local) = &test.local {
        size = size.local(&used(local)?);
    }
    if let Some(offset) = &test.offset {
        size = size.offset(&used(offset)?);
    }
    Ok(size)
}
