//! Makes a launch of one of a case's tests.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use vulclan_ir::Assumptions;
use vulclan_runtime::host::zeroed;
use vulclan_runtime::{Kernel, Parameter, ParameterKind, Program, WorkSize};

use crate::notation::Slot;
use crate::notation::case::{Content, Data, Test};
use crate::surroundings::Surroundings;
use crate::trial::{Given, Trial};

const VARIABLES: &str = "@variables";

/// Numbers a test's memory: by argument, and then what has a name that starts with `@`.
pub struct Layout<'a> {
    parameters: &'a [Parameter],
    others: Vec<&'a str>,
}

impl<'a> Layout<'a> {
    pub fn new(test: &'a Test, parameters: &'a [Parameter]) -> Layout<'a> {
        let other = |data: &'a Data| match &data.slot {
            Slot::Name(name) if name.starts_with('@') => Some(&**name),
            _ => None,
        };
        Layout { parameters, others: test.inputs.iter().filter_map(other).collect() }
    }

    fn find(&self, slot: &Slot) -> Option<usize> {
        let other = || self.others.iter().position(|other| matches!(slot, Slot::Name(name) if name == other));
        slot.find(self.parameters).or_else(|| Some(self.parameters.len() + other()?))
    }

    pub fn content<'d>(&self, list: &'d [Data], index: usize) -> Option<&'d Content> {
        list.iter().find(|data| self.find(&data.slot) == Some(index)).map(|data| &data.content)
    }

    pub fn name(&self, index: usize) -> String {
        match self.parameters.get(index) {
            Some(parameter) => format!("argument {index}, {}", parameter.name),
            None => self.others[index - self.parameters.len()].to_owned(),
        }
    }
}

pub fn trial(test: &Test, program: &Program, kernel: &Kernel) -> Result<Trial> {
    let layout = Layout::new(test, kernel.parameters());
    for (list, is_input) in [(&test.inputs, true), (&test.outputs, false)] {
        let mut seen = HashSet::new();
        for Data { slot, .. } in list {
            match layout.find(slot) {
                Some(index) => ensure!(seen.insert(index), "argument {slot} is given twice"),
                None if is_input && slot.may_be_unused() => {}
                None => bail!("kernel `{}` has no argument {slot}", kernel.name()),
            }
        }
    }
    let given_to = |index: usize, parameter: Option<&Parameter>| match layout.content(&test.inputs, index) {
        Some(&Content::Within(ref slot, offset)) if layout.content(&test.outputs, index).is_none() => {
            Ok(Given::Within {
                argument: layout.find(slot).with_context(|| format!("there is no buffer {slot}"))?,
                offset: offset as usize,
            })
        }
        input => given(parameter, input, layout.content(&test.outputs, index)),
    };
    let argument = |(index, parameter): (usize, &Parameter)| {
        given_to(index, Some(parameter)).with_context(|| format!("argument {index} (`{}`)", parameter.name))
    };
    let arguments: Vec<Given> = layout.parameters.iter().enumerate().map(argument).collect::<Result<_>>()?;
    let other = |index: usize| match given_to(index, None).with_context(|| layout.name(index))? {
        Given::Buffer(bytes) => Ok(bytes),
        _ => bail!("{} must be a buffer", layout.name(index)),
    };
    let buffers = (arguments.len()..).take(layout.others.len()).map(other).collect::<Result<_>>()?;
    let mut trial = Trial {
        program: program.clone(),
        kernel: kernel.name().into(),
        size: work_size(test)?,
        arguments,
        surroundings: Surroundings { buffers, ..Surroundings::default() },
        assumptions: Assumptions::USUAL,
    };
    relate_memory(&mut trial, test, &layout, kernel)?;
    Ok(trial)
}

/// Adds what the test says of its buffers, and makes sure that all which it names are buffers.
fn relate_memory(trial: &mut Trial, test: &Test, layout: &Layout, kernel: &Kernel) -> Result<()> {
    let buffer = |slot: &Slot| {
        let found = layout.find(slot).and_then(|index| Some((index, trial.buffer_bytes(index)?.len())));
        found.with_context(|| format!("there is no buffer {slot}"))
    };
    for data in &test.inputs {
        if let Content::Within(slot, _) = &data.content {
            buffer(slot)?;
        }
    }
    let variables = buffer(&Slot::parse(VARIABLES)).ok();
    let own_size = kernel.variables().map(|block| block.size());
    if let Some(((_, given), own)) = variables.zip(own_size) {
        ensure!(given == own, "{VARIABLES} has {given} bytes, and the program's variables {own}");
    }
    let address = |(slot, start): &(Slot, u64)| {
        buffer(slot).map(|(index, size)| (index, *start..start.saturating_add(size as u64)))
    };
    let addresses = test.addresses.iter().map(address).collect::<Result<_>>()?;
    let restrictions = test.restrictions.iter().map(|(slot, range, kind)| Ok((buffer(slot)?.0, range.clone(), *kind)));
    trial.surroundings.restrictions = restrictions.collect::<Result<_>>()?;
    trial.surroundings.addresses = addresses;
    trial.surroundings.variables = variables.map(|(index, _)| index);
    Ok(())
}

fn given(parameter: Option<&Parameter>, input: Option<&Content>, output: Option<&Content>) -> Result<Given> {
    Ok(match (input, output) {
        (Some(&Content::Sampler(sampler)), None) => Given::Sampler(sampler),
        (Some(Content::Image(shape, pixels)), None) => Given::Image(shape.clone(), pixels.bytes()?),
        (None, Some(Content::Image(shape, pixels))) => Given::Image(shape.clone(), zeroed(pixels.size())?),
        (Some(Content::Image(shape, pixels)), Some(Content::Image(output, _))) if shape == output => {
            Given::Image(shape.clone(), pixels.bytes()?)
        }
        (Some(Content::Value(bytes)), None) if parameter.is_some_and(|parameter| parameter.binding.is_some()) => {
            Given::Buffer(bytes.clone())
        }
        (Some(Content::Value(bytes)), None) => Given::Value(bytes.clone()),
        (Some(&Content::Null(size)), None)
            if parameter.is_some_and(|parameter| parameter.kind == ParameterKind::Local) =>
        {
            Given::Local(size)
        }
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
