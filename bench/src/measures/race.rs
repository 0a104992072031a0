//! Times contestants side by side. One that fails loses its figure for that row, and the rest go on.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::{Bench, interleaved};
use crate::kit::Kit;
use crate::report::{Comparison, Limit, Report, Row};
use crate::worker::{Contestant, Request, Worker};

/// A unit's name, and how many of it make a second.
pub type Unit = (&'static str, f64);
pub const MILLISECONDS: Unit = ("ms", 1e3);
pub const MICROSECONDS: Unit = ("µs", 1e6);

/// For each row, its name and each contestant's figure.
pub struct Times(Vec<(&'static str, Vec<Figure>)>);

#[derive(Clone, Copy)]
enum Figure {
    /// The median.
    Seconds(f64),
    Failed,
    /// The device lacks a feature that the kernel needs.
    Unsupported,
}

#[derive(Debug)]
struct Lacks(String);

impl fmt::Display for Lacks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn ready(contestant: &Contestant, kit: &Kit, subject: Request) -> Result<Worker> {
    let mut worker = contestant.start(kit)?;
    match worker.ask::<Option<String>>(subject)? {
        Some(lacking) => Err(anyhow::Error::msg(Lacks(format!("{} ({}) lacks {lacking}", worker.name, worker.driver)))),
        None => Ok(worker),
    }
}

/// A worker that fails is ended, and the error takes its place.
fn attempt<T: Default>(side: &mut Result<Worker>, work: impl FnOnce(&mut Worker) -> Result<T>) -> T {
    let Ok(worker) = side else { return T::default() };
    work(worker).unwrap_or_else(|error| {
        *side = Err(error);
        T::default()
    })
}

/// Each row has new processes, so that a driver which crashes costs one figure.
fn time_row(kit: &Kit, contestants: &[Contestant], subject: &Request, rounds: usize) -> Result<Vec<Result<f64>>> {
    // Nothing is timed yet, so they may work out their models and compile all at once.
    let mut sides: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = contestants.iter().map(|one| scope.spawn(|| ready(one, kit, subject.clone()))).collect();
        threads.into_iter().map(|thread| thread.join().expect("asking a worker does not panic")).collect()
    });
    let check = |side: &mut Result<Worker>| attempt(side, |worker| worker.ask::<()>(Request::Check));
    sides.iter_mut().for_each(check);
    let medians =
        interleaved(
            rounds,
            &mut sides,
            |side| Ok(attempt(side, |worker| worker.ask::<[f64; 1]>(Request::Time(1)))[0]),
        )?;
    sides.iter_mut().for_each(check);
    let figure = |(side, median): (Result<Worker>, f64)| {
        let worker = side?;
        anyhow::ensure!(median > 0.0, "{}: its clock stands still", worker.name);
        Ok(median)
    };
    Ok(sides.into_iter().zip(medians).map(figure).collect())
}

/// Each subject is a row's name, and the request that readies it. Results are checked before and after.
pub fn race(
    bench: &mut Bench,
    contestants: &[Contestant],
    subjects: Vec<(&'static str, Request)>,
    rounds: usize,
) -> Result<Times> {
    let mut rows = Vec::new();
    for (name, subject) in subjects {
        let mut figures = Vec::new();
        // A run that is cut short leaves at least these.
        let mut progress = format!("{name}:");
        for (contestant, figure) in contestants.iter().zip(time_row(&bench.kit, contestants, &subject, rounds)?) {
            match &figure {
                Err(error) if contestant.is_peer || error.is::<Lacks>() => {
                    bench.report.leave_out(format!("{name}: {error:#}"))
                }
                Err(error) => bench.report.fail(format!("{name}: {error:#}")),
                Ok(seconds) => progress += &format!(" {} {:.3?},", contestant.name, Duration::from_secs_f64(*seconds)),
            }
            figures.push(match figure {
                Ok(seconds) => Figure::Seconds(seconds),
                Err(error) if error.is::<Lacks>() => Figure::Unsupported,
                Err(_) => Figure::Failed,
            });
        }
        eprintln!("{}", progress.trim_end_matches(','));
        rows.push((name, figures));
    }
    Ok(Times(rows))
}

impl Times {
    /// Adds the comparison of two contestants, given by their indices, ours first.
    pub fn compare(&self, report: &mut Report, title: String, unit: Unit, pair: [usize; 2], goals: &[Limit]) {
        let (unit, per_second) = unit;
        let mut rows = Vec::new();
        let mut missing = Vec::new();
        for (name, figures) in &self.0 {
            match pair.map(|side| figures[side]) {
                [Figure::Seconds(ours), Figure::Seconds(other)] => {
                    rows.push(Row::new(name, ours * per_second, other * per_second))
                }
                [Figure::Unsupported, _] | [_, Figure::Unsupported] => {}
                _ => missing.push(name.to_string()),
            }
        }
        if rows.is_empty() {
            report.leave_out(title);
        } else {
            report.add(Comparison::new(title, unit, rows, goals).lacking(missing));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Figure::{Failed, Seconds, Unsupported};
    use super::*;
    use crate::report::Summary;

    #[test]
    fn a_contestant_that_fails_spoils_only_its_own_comparisons() {
        let times = Times(vec![
            ("saxpy", vec![Seconds(0.001), Seconds(0.002), Seconds(0.004), Failed]),
            ("sort", vec![Seconds(0.001), Seconds(0.002), Failed, Failed]),
            ("life", vec![Seconds(0.001), Unsupported, Unsupported, Unsupported]),
        ]);
        let mut report = Report::new();
        for other in 1..4 {
            times.compare(
                &mut report,
                format!("Against {other}"),
                MILLISECONDS,
                [0, other],
                &[(Summary::Worst, Some(1.0))],
            );
        }
        let [whole, partial] = &report.comparisons[..] else { panic!("two comparisons have rows") };
        assert!(whole.goals[0].is_met && whole.rows.len() == 2);
        assert_eq!([whole.rows[1].ours, whole.rows[1].other], [1.0, 2.0]);
        assert!(!partial.goals[0].is_met && partial.missing == ["sort"]);
        assert_eq!(report.not_measured, ["Against 3"]);
    }
}
