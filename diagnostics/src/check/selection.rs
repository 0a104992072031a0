//! Which of a program's launches are checked.

use std::num::NonZero;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use wildmatch::WildMatch;

/// A launch is checked if it passes every test that is set.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Patterns with `*` and `?`, between commas.
    pub kernels: Option<String>,
    pub launches: Option<Launches>,
    /// Of each kernel's launches.
    pub first: Option<NonZero<u64>>,
    pub every: Option<NonZero<u64>>,
    /// For all checks together.
    pub budget: Option<Duration>,
}

/// Such as `3,10-20,50-`.
#[derive(Clone, Debug)]
pub struct Launches(Vec<RangeInclusive<u64>>);

impl FromStr for Launches {
    type Err = String;

    fn from_str(text: &str) -> Result<Launches, String> {
        let range = |part: &str| {
            let (first, last) = part.trim().split_once('-').unwrap_or((part.trim(), part.trim()));
            let range = first.parse().ok()?..=if last.is_empty() { u64::MAX } else { last.parse().ok()? };
            (*range.start() > 0 && !range.is_empty()).then_some(range)
        };
        let ranges = text.split(',').map(range).collect::<Option<_>>();
        ranges.map(Launches).ok_or_else(|| "launches count from 1, and are given as in 3,10-20,50-".to_owned())
    }
}

impl std::fmt::Display for Launches {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let ranges: Vec<String> = self.0.iter().map(|range| format!("{}-{}", range.start(), range.end())).collect();
        f.write_str(&ranges.join(","))
    }
}

impl Selection {
    pub(super) fn has_kernel(&self, name: &str) -> bool {
        let matches =
            |patterns: &String| patterns.split(',').any(|pattern| WildMatch::new(pattern.trim()).matches(name));
        self.kernels.as_ref().is_none_or(matches)
    }

    /// Both numbers count from 1: among all launches, and among those of its kernel.
    pub(super) fn has_launch(&self, number: u64, of_kernel: u64) -> bool {
        self.launches.as_ref().is_none_or(|launches| launches.0.iter().any(|range| range.contains(&number)))
            && self.first.is_none_or(|first| of_kernel <= first.get())
            && self.every.is_none_or(|every| (of_kernel - 1).is_multiple_of(every.get()))
    }
}
