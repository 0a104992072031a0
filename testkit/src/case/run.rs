//! Builds a case's program, and runs its tests.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vulclan_runtime::host::{ending, read_text};
use vulclan_runtime::{BuildOptions, Device, ErrorKind, Kernel, Program, Tolerance};

use super::launch::{Layout, trial};
use crate::harness::report::{Outcome, Verdict};
use crate::notation::case::{Case, Content, Source, Test, parse};
use crate::trial::Trial;

const SHOWN_DIFFERENCES: usize = 4;

#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    /// They come before the case's own.
    pub build_options: &'a str,
    /// Whether the device checks its launches.
    pub is_checked: bool,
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
    let adds_check = case.needs_check && !options.is_checked;
    let device = &if adds_check { device.clone().checked(Tolerance::OpenCl) } else { device.clone() };
    let language = match case.requirements.language_on(device) {
        Ok(language) => format!("{language} {}", if adds_check { "-g" } else { options.build_options }),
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
        let kind = verdict.min(Verdict::Fail);
        let worst = outcome.verdict.min(Verdict::Fail);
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

/// Gives the verdict of a check that is no plain match.
fn run_test(test: &Test, trial: &Trial, kernel: &Kernel, device: &Device, is_strict: bool) -> Result<Option<String>> {
    let (report, memory) = trial.launch(kernel, device)?;
    let to_stated_addresses = trial.moves(&memory).reversed();
    let layout = Layout::new(test, kernel.parameters());
    let mut shown = Vec::new();
    let mut wrong = 0;
    for (index, buffer) in memory.into_iter().enumerate() {
        let (Some(Content::Buffer(expected) | Content::Image(_, expected)), Some(buffer)) =
            (layout.content(&test.outputs, index), buffer)
        else {
            continue;
        };
        let name = layout.name(index);
        for difference in expected.differences(&to_stated_addresses.apply(buffer.to_vec()?)) {
            shown.extend((wrong < SHOWN_DIFFERENCES).then(|| format!("{name}{difference}")));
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
