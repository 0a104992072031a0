//! `vulclan run --sweep`: one launch with several work-group sizes and values of macros, ranked by time.

use std::num::NonZero;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use vulclan_diagnostics::text::{duration, printable, table};
use vulclan_ir::float::Format;
use vulclan_runtime::{Device, ErrorKind, WorkSize, resolve_work_size};
use vulclan_testkit::notation::argument::Array;
use vulclan_testkit::notation::numbers;

use crate::launch::{Launch, LaunchArgs};
use crate::output::say;
use crate::timing::Times;

const LOCAL: &str = "local";
const MAX_VARIANTS: usize = 10_000;
const MAX_LISTED: usize = 8;
/// The work-groups that are tried unasked have a power of two of work-items, from this many on.
const LEAST_GROUP: u64 = 16;
const SHORTEST_ROW: u64 = 8;
/// A variant that leaves its buffers may crash the driver, and most do so in their first work-group.
const TIME_FOR_BOUNDS: Duration = Duration::from_millis(50);

/// What is to be tried.
struct Plan<'a> {
    /// Each combination of the macros' values.
    macros: Vec<Vec<(&'a str, &'a str)>>,
    groups: Option<Vec<&'a str>>,
}

enum Outcome {
    /// With the largest difference from the first variant's floats, in ULP.
    Agrees(Times, u64),
    Wrong(String),
    CannotRun(String),
}

pub struct Sweep<'a> {
    pub launch: &'a LaunchArgs,
    pub device: &'a Device,
    pub build_options: &'a str,
    pub repeat: Option<NonZero<u32>>,
}

impl<'a> Plan<'a> {
    fn parse(lists: &'a [String]) -> Result<Plan<'a>> {
        let mut plan = Plan { macros: vec![Vec::new()], groups: None };
        for list in lists.iter().filter(|list| !list.is_empty()) {
            let (name, values) =
                list.split_once('=').with_context(|| format!("--sweep takes NAME=VALUE,…, not `{list}`"))?;
            let values: Vec<&str> = values.split(',').collect();
            let variants = plan.macros.len() * plan.groups.as_ref().map_or(1, Vec::len) * values.len();
            ensure!(variants <= MAX_VARIANTS, "a sweep has at most {MAX_VARIANTS} variants");
            if name == LOCAL {
                plan.groups.get_or_insert_default().extend(values);
                continue;
            }
            let extended = |others: &Vec<(&'a str, &'a str)>| {
                values.iter().map(|&value| [others, &[(name, value)][..]].concat()).collect::<Vec<_>>()
            };
            plan.macros = plan.macros.iter().flat_map(extended).collect();
        }
        Ok(plan)
    }
}

/// Such as `16x8`, or `TILExTILE` with the name of a macro that is swept.
fn group_size(text: &str, macros: &[(&str, &str)]) -> Result<Vec<u64>> {
    let mut longest_first = macros.to_vec();
    longest_first.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let numbers = longest_first.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value));
    numbers
        .split('x')
        .map(|size| size.parse().ok())
        .collect::<Option<_>>()
        .with_context(|| format!("`{text}` is not a work-group's size"))
}

fn usual_groups(global: &[u64], most: u64) -> Vec<Vec<u64>> {
    let powers =
        |from: u64, to: u64| (0..u64::BITS).map(|bits| 1 << bits).filter(move |size| (from..=to).contains(size));
    let shapes =
        powers(LEAST_GROUP, most).flat_map(|items| powers(SHORTEST_ROW, items).map(move |row| [row, items / row, 1]));
    let fits = |shape: &[u64; 3]| {
        shape.iter().enumerate().all(|(dim, &size)| global.get(dim).unwrap_or(&1).is_multiple_of(size))
    };
    shapes.filter(fits).map(|shape| shape[..global.len().min(3)].to_vec()).collect()
}

/// The largest distance between two results, in ULP. Floats may differ as another order of their sums would have them: in
/// the lower half of their own digits, or of those of the buffer's median, since a sum may have cancelled.
fn compare(name: &str, expected: &Array, actual: &[u8]) -> Result<u64, String> {
    let element = expected.element;
    let format = element.ty.is_float().then_some(Format(element.ty.bits()));
    let median = format.map(|format| {
        let values = numbers::lanes(element, &expected.bytes).map(|(_, bits)| format.decode(bits).abs());
        let mut values: Vec<f64> = values.filter(|value| value.is_finite() && *value > 0.0).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
    });
    let mut largest = 0;
    for ((offset, wanted), (_, got)) in numbers::lanes(element, &expected.bytes).zip(numbers::lanes(element, actual)) {
        let distance = format.zip(median).map_or((got == wanted).then_some(0), |(format, median)| {
            let allowed = (format.decode(wanted).abs().max(median) * format.ulp(1.0).sqrt()).min(f64::MAX);
            format
                .distance(got, wanted)
                .filter(|&distance| distance == 0 || (format.decode(got) - format.decode(wanted)).abs() <= allowed)
        });
        let wrong =
            || format!("{name}{} is {}, not {}", element.place(offset), element.show(got), element.show(wanted));
        largest = largest.max(distance.ok_or_else(wrong)?);
    }
    Ok(largest)
}

impl Sweep<'_> {
    pub fn run(&self, lists: &[String]) -> Result<ExitCode> {
        let plan = Plan::parse(lists)?;
        let spinner = ProgressBar::new_spinner();
        let mut reference = None;
        let mut outcomes = Vec::new();
        for macros in &plan.macros {
            let defines: Vec<String> = macros.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let built = self.launch.source.build_with(self.device.target(), self.build_options, &defines);
            let (launch, program) =
                match built.and_then(|program| Ok((self.launch.bind(&program, self.device)?, program))) {
                    Ok(built) => built,
                    Err(error) if plan.macros.len() == 1 => return Err(error),
                    Err(error) => {
                        outcomes.push((defines.join(" "), Outcome::CannotRun(format!("{error:#}"))));
                        continue;
                    }
                };
            let mut on_interpreter = self.launch.bind(&program, &Device::interpreter()).ok();
            if let Some(Launch { kernel, .. }) = &mut on_interpreter {
                kernel.interpreter = launch.kernel.interpreter;
                kernel.interpreter.timeout = Some(TIME_FOR_BOUNDS);
            }
            for (shape, size) in self.sizes(&plan, macros, &launch)? {
                let name = [defines.clone(), vec![format!("{LOCAL}={shape}")]].concat().join(" ");
                spinner.set_message(printable(&name));
                let outcome = self.try_variant(&launch, on_interpreter.as_ref(), &size, &mut reference)?;
                outcomes.push((name, outcome));
            }
        }
        spinner.finish_and_clear();
        show(outcomes)
    }

    /// The first is the launch as it was given, unless the sweep names sizes.
    fn sizes(&self, plan: &Plan, macros: &[(&str, &str)], launch: &Launch) -> Result<Vec<(String, WorkSize)>> {
        let interface = launch.kernel.interface();
        let mut groups: Vec<Vec<u64>> = Vec::new();
        if let Some(named) = &plan.groups {
            groups = named.iter().map(|text| group_size(text, macros)).collect::<Result<_>>()?;
        } else if let Some(given) = self.launch.local() {
            groups.push(given.to_vec());
        } else {
            let chosen = resolve_work_size(&launch.size, interface, self.device)?;
            let shape: Vec<u64> = chosen.local.map(u64::from)[..chosen.dimensions as usize].to_vec();
            let is_free = interface.required_work_group_size.is_none();
            let others = self
                .launch
                .global()
                .filter(|_| is_free)
                .map(|global| usual_groups(global, self.device.max_work_group_size()));
            let others = others.into_iter().flatten().filter(|other| *other != shape);
            let mut sizes = vec![(shape.clone(), launch.size.clone())];
            sizes.extend(others.map(|other| (other.clone(), self.launch.size_with(Some(&other)))));
            return Ok(sizes.into_iter().map(|(shape, size)| (shown(&shape), size)).collect());
        }
        Ok(groups.iter().map(|shape| (shown(shape), self.launch.size_with(Some(shape)))).collect())
    }

    /// `reference` has the results of the first variant that ran.
    fn try_variant(
        &self,
        launch: &Launch,
        on_interpreter: Option<&Launch>,
        size: &WorkSize,
        reference: &mut Option<Vec<Array>>,
    ) -> Result<Outcome> {
        on_interpreter.into_iter().chain([launch]).try_for_each(Launch::restore)?;
        let fault = on_interpreter.and_then(|probe| probe.kernel.launch(size, &probe.arguments).err());
        let fault = fault.filter(|error| error.kind() == ErrorKind::KernelFault);
        match fault.map_or_else(|| launch.kernel.launch(size, &launch.arguments), Err) {
            Err(error) if self.device.is_lost() => return Err(error.into()),
            Err(error) if matches!(error.kind(), ErrorKind::KernelFault | ErrorKind::Mismatch) => {
                return Ok(Outcome::Wrong(error.to_string()));
            }
            Err(error) => return Ok(Outcome::CannotRun(error.to_string())),
            Ok(_) => {}
        }
        let result = |(_, memory, given): (_, &vulclan_testkit::memory::Memory, &Array)| {
            Ok(Array { element: given.element, bytes: memory.to_vec()?, shape: None })
        };
        let results: Vec<Array> = launch.outputs().map(result).collect::<Result<_>>()?;
        let mut largest = 0;
        for (((name, ..), expected), actual) in launch.outputs().zip(reference.iter().flatten()).zip(&results) {
            match compare(name, expected, &actual.bytes) {
                Ok(distance) => largest = largest.max(distance),
                Err(difference) => return Ok(Outcome::Wrong(difference)),
            }
        }
        reference.get_or_insert(results);
        Ok(Outcome::Agrees(Times::measure(launch, size, self.device, self.repeat)?, largest))
    }
}

fn shown(shape: &[u64]) -> String {
    shape.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

fn show(outcomes: Vec<(String, Outcome)>) -> Result<ExitCode> {
    let mut ranked = Vec::new();
    let mut others = Vec::new();
    for (name, outcome) in &outcomes {
        let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
        match outcome {
            Outcome::Agrees(times, distance) => ranked.push((name, times, *distance)),
            Outcome::Wrong(problem) => others.push(format!("WRONG {name}: {}", first_line(problem))),
            Outcome::CannotRun(problem) => others.push(format!("cannot run {name}: {}", first_line(problem))),
        }
    }
    let is_wrong = outcomes.iter().any(|(_, outcome)| matches!(outcome, Outcome::Wrong(_)));
    if let Some(&(first, ..)) = ranked.first() {
        ranked.sort_by_key(|(_, times, _)| times.median());
        let best = ranked[0].1.median().as_secs_f64().max(f64::MIN_POSITIVE);
        let mut rows = vec![["median", "ratio", "middle half", "results", "variant"].map(String::from).to_vec()];
        rows.extend(ranked.iter().map(|&(name, times, distance)| {
            let results = if distance == 0 { "same".to_owned() } else { format!("{distance} ULP apart") };
            vec![
                duration(times.median()),
                format!("{:.2}", times.median().as_secs_f64() / best),
                times.spread(),
                results,
                name.clone(),
            ]
        }));
        say(format_args!("{}\nthe results are compared with those of {first}", table(&rows)))?;
    } else if !is_wrong {
        bail!("no variant could run\n{}", others.join("\n"));
    }
    others.sort();
    others.iter().take(MAX_LISTED).try_for_each(say)?;
    if others.len() > MAX_LISTED {
        say(format_args!("and {} more that are wrong or cannot run", others.len() - MAX_LISTED))?;
    }
    Ok(ExitCode::from(if is_wrong { crate::WRONG_RESULT } else { 0 }))
}
