//! Follows values that were never set, from their variable to where they decide something.
//!
//! Copying one is no fault, since padding is copied. A value counts as set if any of its bytes is.

use fixedbitset::FixedBitSet;
use vulclan_ir::Op;
use vulclan_ir::ops::AtomicOp;

use crate::FaultKind;
use crate::code::{Code, Collective, Slot, Slots, Step};
use crate::machine::Machine;
use crate::machine::subgroups::Inputs;
use crate::meant_lanes;
use crate::memory::{Memory, Sharing, Span};

/// The index of a name plus one, or 0 for a value that is set.
type Origin = u16;

const NO_SUCH_ITEM: &str = "a group function that names no active work-item";

pub struct Undefined {
    width: usize,
    /// Those of the objects, then of the variables in registers, and last [`NO_SUCH_ITEM`].
    names: Vec<String>,
    registers: Vec<Origin>,
    /// For each byte of local and private objects.
    memory: Vec<Vec<Origin>>,
    /// For each buffer that has any, the bytes that nothing has written.
    unwritten: Vec<Option<FixedBitSet>>,
}

fn origin(name: usize) -> Origin {
    Origin::try_from(name + 1).unwrap_or(Origin::MAX)
}

impl Undefined {
    pub fn new(code: &Code, memory: &Memory, width: usize, mut unwritten: Vec<Option<FixedBitSet>>) -> Undefined {
        unwritten.resize(memory.objects.len(), None);
        let in_registers = code.register_variables.iter().map(|(_, name)| format!("private variable `{name}`"));
        let shadow = |object: &crate::memory::Object| match object.sharing {
            Sharing::Group | Sharing::Item => vec![0; object.bytes.len()],
            _ => Vec::new(),
        };
        Undefined {
            width,
            names: memory
                .objects
                .iter()
                .map(|object| object.name.clone())
                .chain(in_registers)
                .chain([NO_SUCH_ITEM.into()])
                .collect(),
            registers: vec![0; code.slot_count * width],
            memory: memory.objects.iter().map(shadow).collect(),
            unwritten,
        }
    }

    pub fn into_unwritten(self) -> Vec<Option<FixedBitSet>> {
        self.unwritten
    }

    pub fn start_group(&mut self, code: &Code) {
        self.memory.iter_mut().enumerate().for_each(|(object, bytes)| bytes.fill(origin(object)));
        for (index, (slots, _)) in code.register_variables.iter().enumerate() {
            let own = origin(self.memory.len() + index);
            slots.iter().for_each(|slot| self.registers[slot * self.width..][..self.width].fill(own));
        }
    }

    fn of(&self, slot: Slot, lane: usize) -> Origin {
        self.registers[slot * self.width + lane]
    }

    fn set(&mut self, slot: Slot, lane: usize, origin: Origin) {
        self.registers[slot * self.width + lane] = origin;
    }

    pub fn move_all(&mut self, from: &[Slot], to: &[Slot], lane: usize) {
        let origins: smallvec::SmallVec<[Origin; 16]> = from.iter().map(|&slot| self.of(slot, lane)).collect();
        to.iter().zip(origins).for_each(|(&slot, origin)| self.set(slot, lane, origin));
    }

    fn of_byte(&self, object: usize, offset: usize) -> Origin {
        match &self.unwritten[object] {
            Some(unwritten) if unwritten.contains(offset) => origin(object),
            _ => self.memory[object].get(offset).copied().unwrap_or(0),
        }
    }

    fn of_bytes(&self, span: Span) -> impl Iterator<Item = Origin> {
        let is_followed = self.unwritten[span.object].is_some() || !self.memory[span.object].is_empty();
        (span.start..span.start + if is_followed { span.size } else { 0 }).map(move |at| self.of_byte(span.object, at))
    }

    pub fn is_set(&self, span: Span) -> bool {
        self.of_bytes(span).all(|origin| origin == 0)
    }

    fn set_bytes(&mut self, span: Span, origin: Origin) {
        let range = span.start..span.start + span.size;
        match &mut self.unwritten[span.object] {
            Some(unwritten) => {
                unwritten.set_range(range.start.min(unwritten.len())..range.end.min(unwritten.len()), origin != 0)
            }
            None => self.memory[span.object].get_mut(range).unwrap_or_default().fill(origin),
        }
    }
}

/// The bytes of one lane of a vector.
fn lane_of(span: Span, index: usize, lane_bytes: u64) -> Span {
    Span { start: span.start + index * lane_bytes as usize, size: lane_bytes as usize, ..span }
}

impl Machine<'_> {
    #[inline]
    pub(super) fn require_set(&self, undefined: &Undefined, slot: Slot, lane: usize, verb: &str) {
        let Some(name) = usize::from(undefined.of(slot, lane)).checked_sub(1) else { return };
        let source = &undefined.names[name];
        if self.memory.objects.get(name).is_some_and(|object| object.sharing == Sharing::Launch) {
            self.report(FaultKind::Unwritten, lane, || {
                format!("{verb} a value from bytes of {source} that nothing has written")
            });
        } else {
            self.report(FaultKind::Uninitialised, lane, || format!("{verb} an uninitialised value, from {source}"));
        }
    }

    /// A result is set if all the values that it is made of are.
    pub(super) fn share_undefined(&self, undefined: &mut Undefined, step: &Collective, members: &[usize]) {
        let of = |undefined: &Undefined, slots: &[Slot], lane| slots.iter().map(|&slot| undefined.of(slot, lane)).max();
        let all_are_set = members.iter().all(|&lane| of(undefined, &step.from, lane).unwrap_or(0) == 0);
        for (position, &lane) in members.iter().enumerate() {
            let from_values = match self.inputs(step, members, position) {
                Inputs::Undefined => origin(undefined.names.len() - 1),
                Inputs::Of(_) if all_are_set => 0,
                Inputs::Of(sources) => {
                    sources.iter().filter_map(|&source| of(undefined, &step.from, source)).max().unwrap_or(0)
                }
            };
            let from_selector = of(undefined, step.selector.as_slice(), lane).filter(|&origin| origin != 0);
            step.to.iter().for_each(|&slot| undefined.set(slot, lane, from_selector.unwrap_or(from_values)));
        }
    }

    /// `spans` has what the step accesses, and then the source of a copy.
    pub(super) fn follow_undefined(
        &self,
        undefined: &mut Undefined,
        step: &Step,
        spans: [Option<Span>; 2],
        lane: usize,
    ) {
        let require = |undefined: &Undefined, slots: &[Slot], verb| {
            let unset = slots.iter().find(|&&slot| undefined.of(slot, lane) != 0);
            unset.into_iter().for_each(|&slot| self.require_set(undefined, slot, lane, verb));
        };
        let is_seen = |span: Span| self.memory.objects[span.object].sharing == Sharing::Launch;
        match (step, spans) {
            (&Step::Alu { op, sources, result, widths, .. }, _) => {
                let [first, second, third] = sources.map(|slot| undefined.of(slot, lane));
                let is_set_to = |bits: u64| {
                    sources.iter().any(|&slot| undefined.of(slot, lane) == 0 && self.get(slot, lane) == bits)
                };
                let origin = match op {
                    _ if first | second | third == 0 => 0,
                    Op::BCSel if first == 0 => [third, second][self.get(sources[0], lane) as usize & 1],
                    Op::IAnd | Op::IMul if is_set_to(0) => 0,
                    Op::IOr if is_set_to(u64::MAX >> (64 - widths.source)) => 0,
                    _ => first.max(second).max(third),
                };
                undefined.set(result, lane, origin);
            }
            (&Step::Move { from, to } | &Step::Locate { address: from, object: to }, _) => {
                undefined.move_all(&[from], &[to], lane)
            }
            (Step::Reshape { from, to, .. }, _) => {
                for (index, &slot) in to.iter().enumerate() {
                    let sources = &from[index * from.len() / to.len()..((index + 1) * from.len()).div_ceil(to.len())];
                    undefined.set(
                        slot,
                        lane,
                        sources.iter().map(|&source| undefined.of(source, lane)).min().unwrap_or(0),
                    );
                }
            }
            (Step::Load { ty, to, .. }, [span, _]) => {
                for (index, &slot) in to[..ty.lanes()].iter().enumerate() {
                    let origin = span.and_then(|span| undefined.of_bytes(lane_of(span, index, ty.lane_bytes())).min());
                    undefined.set(slot, lane, origin.unwrap_or(0));
                }
            }
            (Step::Store { ty, from, meant, .. }, [Some(span), _]) if is_seen(span) => {
                let stored: Slots = meant_lanes::each(*meant, ty.lanes()).map(|index| from[index]).collect();
                require(undefined, &stored, "stores");
                for index in meant_lanes::each(*meant, ty.lanes()) {
                    undefined.set_bytes(lane_of(span, index, ty.lane_bytes()), 0);
                }
            }
            (Step::Store { ty, from, .. }, [Some(span), _]) => {
                for (index, &slot) in from[..ty.lanes()].iter().enumerate() {
                    undefined.set_bytes(lane_of(span, index, ty.lane_bytes()), undefined.of(slot, lane));
                }
            }
            (Step::Copy { .. }, [Some(to), from]) => {
                let origins: Vec<Origin> = from.into_iter().flat_map(|from| undefined.of_bytes(from)).collect();
                undefined.set_bytes(to, 0);
                for (offset, origin) in origins.into_iter().enumerate().filter(|&(_, origin)| origin != 0) {
                    undefined.set_bytes(lane_of(to, offset, 1), origin);
                }
            }
            (&Step::Atomic { op, value, old, .. }, [span, _]) => {
                require(undefined, &[value], "gives an atomic");
                undefined.set(old, lane, span.and_then(|span| undefined.of_bytes(span).min()).unwrap_or(0));
                let Some(span) = span else { return };
                // The host reads a buffer's sum, where no check could follow it.
                let combines_in_buffer = op.combiner().is_some() && is_seen(span);
                if combines_in_buffer {
                    require(undefined, &[old], "updates");
                    undefined.set(old, lane, 0);
                }
                if combines_in_buffer || matches!(op, AtomicOp::Exchange | AtomicOp::Store) {
                    undefined.set_bytes(span, 0);
                }
            }
            (Step::ImageRead { access, .. } | Step::ImageWrite(access), _) => {
                require(undefined, &access.coordinates, "finds a pixel by");
            }
            _ => {}
        }
    }
}
