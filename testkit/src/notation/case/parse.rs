//! Reads the sections and the keys of a case file.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::{Regex, RegexBuilder};
use vulclan_runtime::Restriction;

use super::{Case, Content, Data, MAX_ARGUMENTS, MAX_TEST_BYTES, MAX_TESTS, MAX_VALUE_BYTES, Source, Test, boolean};
use crate::notation::{Slot, numbers};

const MAX_PATTERN_BYTES: usize = 1 << 14;

/// In a source the case stands between `/*!` and `!*/`. Any other file is all case.
pub fn parse(text: &str, is_source: bool) -> Result<Case> {
    let (before, text) =
        match text.split_once("/*!").and_then(|(before, rest)| Some((before, rest.split_once("!*/")?.0))) {
            Some(parts) if is_source => parts,
            None if is_source => bail!("it has no case between /*! and !*/"),
            _ => ("", text),
        };
    let mut case = Case::default();
    let mut defaults = Test::default();
    let mut in_config = false;
    let mut value_bytes = 0;
    for (index, line) in logical_lines(text) {
        let mut read_line = || {
            match line.as_str() {
                "[config]" if !in_config && case.tests.is_empty() => in_config = true,
                "[test]" if case.tests.len() == MAX_TESTS => bail!("it is past the limit of {MAX_TESTS} tests"),
                "[test]" if in_config => case.tests.push(Test { name: None, ..defaults.clone() }),
                "[program source]" => return Ok(true),
                _ => {
                    ensure!(in_config, "a case starts with [config]");
                    let (key, value) = line.split_once(':').with_context(|| format!("`{line}` is not `key: value`"))?;
                    match case.tests.last_mut() {
                        Some(test) if matches!(key.trim(), "arg_in" | "arg_out") => {
                            add_argument(test, key.trim(), value, &mut value_bytes)?
                        }
                        Some(test) => test_key(test, key.trim(), value.trim())?,
                        None => config_key(&mut case, &mut defaults, key.trim(), value.trim())?,
                    }
                }
            }
            Ok(false)
        };
        if read_line().with_context(|| format!("line {}", before.matches('\n').count() + index + 1))? {
            case.source = Source::Text(text.lines().skip(index + 1).collect::<Vec<_>>().join("\n"));
            break;
        }
    }
    ensure!(in_config, "it has no [config] section");
    ensure!(is_source || !matches!(case.source, Source::Itself), "it names no program_source_file");
    Ok(case)
}

/// The lines that are not blank, without comments and with continuations joined, each with the index of its first.
fn logical_lines(text: &str) -> impl Iterator<Item = (usize, String)> {
    let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).enumerate();
    std::iter::from_fn(move || {
        let (index, mut line) = lines.find(|(_, line)| !line.is_empty())?;
        let mut joined = String::new();
        while let Some(start) = line.strip_suffix('\\') {
            joined.extend([start.trim_end(), " "]);
            line = lines.next().map_or("", |(_, line)| line);
        }
        Some((index, joined + line))
    })
}

fn config_key(case: &mut Case, defaults: &mut Test, key: &str, value: &str) -> Result<()> {
    let requirements = &mut case.requirements;
    match key {
        "clc_version_min" => requirements.min_version = Some(value.parse()?),
        "clc_version_max" => requirements.max_version = Some(value.parse()?),
        "platform_regex" => requirements.platform = Some(pattern(value)?),
        "device_regex" => requirements.device = Some(pattern(value)?),
        "require_platform_extensions" | "require_device_extensions" => {
            requirements.extensions.extend(value.split_whitespace().map(String::from))
        }
        "need_image_support" => requirements.images = boolean(value)?,
        "build_options" => case.build_options = value.to_owned(),
        "specialize" => case.constants = value.split_whitespace().map(numbers::constant).collect::<Result<_>>()?,
        "expect_build_fail" => case.expect_build_fail = boolean(value)?,
        "check" => case.needs_check = boolean(value)?,
        "program_source_file" => case.source = Source::File(value.to_owned()),
        "program_source" => case.source = Source::Text(value.to_owned()),
        "arg_in" | "arg_out" | "address" | "restrict" => bail!("`{key}` belongs in a [test] section"),
        _ => test_key(defaults, key, value)?,
    }
    Ok(())
}

fn test_key(test: &mut Test, key: &str, value: &str) -> Result<()> {
    match key {
        "name" => test.name = Some(value.to_owned()),
        "kernel_name" => test.kernel = Some(value.into()),
        "expect_test_fail" => test.expect_fail = boolean(value)?,
        "dimensions" => {
            test.dimensions =
                Some(value.parse().ok().filter(|count| (1..=3).contains(count)).context("dimensions is 1, 2 or 3")?)
        }
        "global_size" => {
            test.global = sizes(value)?;
            test.groups = None;
        }
        "group_count" => {
            test.groups = sizes(value)?;
            test.global = None;
        }
        "local_size" => test.local = sizes(value)?,
        "global_offset" => test.offset = sizes(value)?,
        "address" => {
            let [slot, address] = value.split_whitespace().collect::<Vec<_>>()[..] else {
                bail!("address takes MEMORY ADDRESS")
            };
            ensure!(test.addresses.len() < MAX_ARGUMENTS, "the test is past the limit of {MAX_ARGUMENTS} addresses");
            test.addresses.push((Slot::parse(slot), numbers::integer(address)? as u64));
        }
        "restrict" => test.restrictions.push(restriction(value)?),
        _ => bail!("`{key}` is not a key of this section"),
    }
    Ok(())
}

fn restriction(text: &str) -> Result<(Slot, Range<usize>, Option<Restriction>)> {
    let [slot, kind, offset, size] = text.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("restrict takes MEMORY KIND OFFSET SIZE")
    };
    let restriction = Restriction::ALL.into_iter().find(|restriction| restriction.name() == kind);
    ensure!(restriction.is_some() || kind == "unwritten", "`{kind}` is no kind of restriction");
    let parse_size = |word: &str| word.parse::<usize>().ok().with_context(|| format!("`{word}` is not a size"));
    let offset = parse_size(offset)?;
    let size = parse_size(size);
    Ok((Slot::parse(slot), offset..offset.saturating_add(size?), restriction))
}

/// `value_bytes` counts those of the case so far.
fn add_argument(test: &mut Test, key: &str, value: &str, value_bytes: &mut usize) -> Result<()> {
    let data = Data::parse(value, key == "arg_out")?;
    let total: usize = test.inputs.iter().chain(&test.outputs).chain([&data]).map(|data| data.content.size()).sum();
    ensure!(total <= MAX_TEST_BYTES, "the arguments are past the limit of {} GiB for a test", MAX_TEST_BYTES >> 30);
    *value_bytes += if let Content::Value(bytes) = &data.content { bytes.len() } else { 0 };
    ensure!(
        *value_bytes <= MAX_VALUE_BYTES,
        "the values are past the limit of {} MiB for a case",
        MAX_VALUE_BYTES >> 20
    );
    let list = if key == "arg_in" { &mut test.inputs } else { &mut test.outputs };
    ensure!(list.len() < MAX_ARGUMENTS, "the test is past the limit of {MAX_ARGUMENTS} arguments");
    ensure!(list.iter().all(|other| other.slot != data.slot), "argument {} has a second {key}", data.slot);
    list.push(data);
    Ok(())
}

fn pattern(text: &str) -> Result<Regex> {
    Ok(RegexBuilder::new(text).size_limit(MAX_PATTERN_BYTES).build()?)
}

fn sizes(text: &str) -> Result<Option<Vec<u64>>> {
    let size = |word| u64::try_from(numbers::integer(word)?).ok().with_context(|| format!("`{word}` is not a size"));
    ensure!(text.split_whitespace().nth(3).is_none(), "a size has at most 3 numbers");
    (!text.eq_ignore_ascii_case("null")).then(|| text.split_whitespace().map(size).collect()).transpose()
}
