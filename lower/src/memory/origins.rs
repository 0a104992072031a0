//! Which buffers each value may be an address in. Integers are followed too, since pointers are cast and copied.

use smallvec::SmallVec;
use vulclan_ir::analysis::Cfg;
use vulclan_ir::interface::{BufferSource, Input, KernelInterface};
use vulclan_ir::{Function, Instruction, Op, SecondaryMap, Space, Value};

#[derive(Clone, Default, PartialEq)]
pub struct Origin {
    /// Sorted.
    pub buffers: SmallVec<[BufferSource; 2]>,
    /// It may be made from a number that the host or a buffer supplied, and so be anything.
    pub has_data: bool,
    /// It may be a pointer that was read from a buffer.
    pub was_read: bool,
    /// It may point to private or local memory, or have been kept there among other values.
    pub is_blurred: bool,
}

impl Origin {
    fn of(source: BufferSource) -> Origin {
        Origin { buffers: [source].into_iter().collect(), ..Origin::default() }
    }

    fn data() -> Origin {
        Origin { has_data: true, ..Origin::default() }
    }

    /// Gives whether that added anything.
    fn join(&mut self, other: &Origin) -> bool {
        let before = self.clone();
        for source in &other.buffers {
            if let Err(place) = self.buffers.binary_search(source) {
                self.buffers.insert(place, *source);
            }
        }
        self.has_data |= other.has_data;
        self.was_read |= other.was_read;
        self.is_blurred |= other.is_blurred;
        *self != before
    }
}

struct Analysis<'a> {
    func: &'a Function,
    interface: &'a KernelInterface,
    of: SecondaryMap<Value, Origin>,
    /// All that is stored in private and local memory.
    kept: Origin,
}

/// The arguments, private memory and local memory have been lowered, and the accesses to buffers have not.
pub fn origins(func: &Function, interface: &KernelInterface) -> SecondaryMap<Value, Origin> {
    let cfg = Cfg::new(func);
    let kept = Origin { is_blurred: true, ..Origin::default() };
    let mut analysis = Analysis { func, interface, of: SecondaryMap::new(), kept };
    for value in func.values() {
        analysis.of[value].is_blurred = func.as_constant(value).is_some_and(|bits| bits >> Space::TAG_SHIFT != 0);
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            func.body(block).for_each(|inst| changed |= analysis.follow(inst));
            for edge in &func[block].terminator.edges {
                for (&param, &arg) in func[edge.target].params.iter().zip(&edge.args) {
                    let passed = analysis.of[arg].clone();
                    changed |= analysis.of[param].join(&passed);
                }
            }
        }
    }
    analysis.of
}

pub fn accesses_buffer(inst: &Instruction) -> bool {
    matches!(inst.op, Op::Load | Op::Store | Op::Atomic)
}

impl Analysis<'_> {
    /// Returns whether `kept` has grown. A changed result needs no new round, since its users come later in this one.
    fn follow(&mut self, inst: &Instruction) -> bool {
        if let Some(&result) = inst.results.first().filter(|&&result| !self.func.ty(result).is_bool()) {
            let origin = self.result(inst);
            self.of[result].join(&origin);
        }
        let keeps = matches!(inst.op, Op::StoreScratch | Op::StoreShared | Op::SharedAtomic);
        keeps && {
            let stored = &self.of[inst.args[1]];
            self.kept.join(&Origin { has_data: stored.has_data || stored.was_read, was_read: false, ..stored.clone() })
        }
    }

    fn result(&self, inst: &Instruction) -> Origin {
        let mut origin = Origin::default();
        match inst.op {
            Op::LoadArgument => {
                let offset = inst.slot().map(|slot| slot * 8);
                let is_here = |source: &BufferSource| self.interface.offset_of(*source) == offset;
                return self.interface.buffer_arguments().find(is_here).map_or(Origin::data(), Origin::of);
            }
            Op::LoadInput => {
                let input = inst.input().filter(|input| input.is_address());
                return input.map_or(origin, |input| Origin::of(BufferSource::Input(input)));
            }
            // An offset leads out of its buffer only if it was made from addresses.
            Op::PtrAdd => origin.buffers = self.of[inst.args[1]].buffers.clone(),
            Op::Load | Op::Atomic => return self.read(inst),
            Op::LoadScratch | Op::LoadShared | Op::SharedAtomic => return self.kept.clone(),
            _ => inst.args.iter().skip(1).for_each(|&arg| _ = origin.join(&self.of[arg])),
        }
        inst.args.first().into_iter().for_each(|&arg| _ = origin.join(&self.of[arg]));
        origin
    }

    /// The pointers in the module's constants lead to other constants.
    fn read(&self, inst: &Instruction) -> Origin {
        let from = &self.of[inst.args[0]];
        let constants = BufferSource::Input(Input::Data);
        let holds_pointers = self.interface.data.as_ref().is_some_and(|data| !data.relocations.is_empty());
        let mut origin =
            if holds_pointers && from.buffers.contains(&constants) { Origin::of(constants) } else { Origin::default() };
        let is_foreign = from.has_data || from.was_read || from.buffers.iter().any(|&source| source != constants);
        *if self.func.ty(inst.result()).space().is_some() { &mut origin.was_read } else { &mut origin.has_data } =
            is_foreign;
        origin
    }
}
