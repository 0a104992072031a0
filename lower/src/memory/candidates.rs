//! For a target without device addresses, finds the bound buffer of each access: when compiling where it can, and
//! otherwise by the address's high word.

use vulclan_ir::interface::{ArgumentKind, BufferSource, Input, KernelInterface, status};
use vulclan_ir::{Builder, Edge, Function, Instruction, Op, Target, Terminator, Value, Values};

use super::origins::{Origin, accesses_buffer, origins};
use super::place::raise_status;
use crate::{Error, Result};

/// The buffers that one access may be in.
pub struct Candidates {
    sources: Vec<BufferSource>,
    /// The address may be in none of them, which is then reported to the host.
    may_stray: bool,
}

/// An entry for each instruction, in the order of [`Function::instructions`].
pub fn find_candidates(func: &Function, interface: &KernelInterface) -> Result<Vec<Option<Candidates>>> {
    let origins = origins(func, interface);
    let of_access = |inst: &Instruction| {
        let Origin { buffers, has_data, was_read, is_blurred } = &origins[inst.args[0]];
        if *was_read || *has_data && buffers.is_empty() && !is_blurred {
            return Err(Error::Unsupported(
                "it follows a pointer that was read from a buffer or given as a value, which the portable profile cannot \
                 express"
                    .into(),
            ));
        }
        let mut sources = if *has_data { every_buffer(interface) } else { Vec::new() };
        sources.extend(buffers.iter().filter(|source| !sources.contains(source)).collect::<Vec<_>>());
        sources.retain(|&source| inst.op == Op::Load || !is_constant(interface, source));
        Ok(Candidates { sources, may_stray: *has_data })
    };
    func.instructions().map(|inst| accesses_buffer(inst).then(|| of_access(inst)).transpose()).collect()
}

fn every_buffer(interface: &KernelInterface) -> Vec<BufferSource> {
    let hidden = [(&interface.data, Input::Data), (&interface.variables, Input::Variables)];
    let hidden = hidden.into_iter().filter(|(data, _)| data.is_some()).map(|(_, input)| BufferSource::Input(input));
    interface.buffer_arguments().chain(hidden).collect()
}

fn is_constant(interface: &KernelInterface, source: BufferSource) -> bool {
    match source {
        BufferSource::Argument(index) => interface.arguments[index as usize].kind == ArgumentKind::Constant,
        BufferSource::Input(input) => matches!(input, Input::Data | Input::Block),
    }
}

impl Candidates {
    /// Builds `access` for the buffer that `address` is in. `inst` is the access that it stands for.
    pub fn dispatch(
        &self,
        b: &Builder,
        (interface, target): (&KernelInterface, &Target),
        (inst, address): (&Instruction, Value),
        access: impl Fn(BufferSource) -> Values,
    ) -> Values {
        let types = b.func().types(&inst.results);
        let nowhere = || {
            if self.may_stray {
                raise_status(b, target, status::STRAY_POINTER);
            }
            types.iter().map(|&ty| b.constant(ty, 0)).collect()
        };
        let (tested, last) = match self.sources.split_last() {
            Some((&only, [])) if !self.may_stray => return access(only),
            Some((&last, rest)) if !self.may_stray => (rest, Some(last)),
            _ => (&self.sources[..], None),
        };
        let high = |address| b.u2u(32, b.ushr(address, 32));
        let join = b.add_block(&types);
        let finish = |values: Values| b.terminate(Terminator::jump(Edge::new(join, &values)));
        for &source in tested {
            let start = match (source, interface.offset_of(source)) {
                (BufferSource::Input(input), _) => b.load_input(input),
                (_, offset) => b.load_argument(offset.expect("an argument has a place") / 8),
            };
            let inside = b.add_block(&[]);
            let outside = b.add_block(&[]);
            b.terminate(Terminator::branch(b.ieq(high(address), high(start)), inside, outside));
            b.switch_to(inside);
            finish(access(source));
            b.switch_to(outside);
        }
        finish(last.map_or_else(nowhere, &access));
        b.switch_to(join);
        b.params(join)
    }
}
