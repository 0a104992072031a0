//! How often a loop goes round, found by running the arithmetic of its exit test.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vulclan_ir::analysis::{Cfg, Dominators, LoopForest, LoopId, Node};
use vulclan_ir::{Block, Def, Flow, Function, Value};

pub use crate::util::only;

/// The most values that one pass's test and steps may depend on.
const FUEL: u32 = 96;

pub struct Loops<'f> {
    pub func: &'f Function,
    pub cfg: Cfg,
    pub forest: LoopForest,
    dominators: Dominators,
    by_header: FxHashMap<Block, LoopId>,
}

/// A parameter of a loop's header that has one first value and one next value.
#[derive(Clone, Copy)]
pub struct Counter {
    pub of: LoopId,
    pub first: Value,
    pub next: Value,
}

#[derive(Clone, Copy)]
pub struct Trips {
    /// How often the loop goes back to its header, unless it leaves early by another exit.
    pub count: u32,
    pub test: Value,
    /// The value of the test while the loop goes on.
    pub goes_on: bool,
    /// If this is false, the count holds only for the first pass of the loops around this one.
    pub is_exact: bool,
}

impl<'f> Loops<'f> {
    /// Gives nothing if there is no loop, or if they nest too deeply.
    pub fn new(func: &'f Function) -> Option<Loops<'f>> {
        let cfg = Some(Cfg::new(func)).filter(Cfg::has_cycle)?;
        let forest = LoopForest::new(func, &cfg).ok()?;
        let by_header = forest.loops.iter().filter_map(|(id, one)| Some((only(one.entries.iter().copied())?, id)));
        Some(Loops { func, dominators: Dominators::new(&cfg), by_header: by_header.collect(), cfg, forest })
    }

    /// An irreducible loop has none.
    pub fn header(&self, id: LoopId) -> Option<Block> {
        only(self.forest.loops[id].entries.iter().copied())
    }

    pub fn holds(&self, id: LoopId, block: Block) -> bool {
        self.forest.enclosing(block).any(|around| around == id)
    }

    /// The blocks of a loop that are in no inner one.
    pub fn own_blocks(&self, id: LoopId) -> impl Iterator<Item = Block> {
        self.forest.loops[id]
            .body
            .iter()
            .filter_map(|&node| if let Node::Block(block) = node { Some(block) } else { None })
    }

    pub fn counter(&self, value: Value) -> Option<Counter> {
        let Def::Param(header) = self.func.def(value) else { return None };
        let of = *self.by_header.get(&header)?;
        let position = self.func[header].params.iter().position(|&param| param == value)?;
        let passed = |is_back: bool| {
            let edges = self.cfg.incoming[header].iter().filter(|edge| self.holds(of, edge.0) == is_back);
            only(edges.map(|&(from, edge)| self.func[from].terminator.edges[edge].args[position]))
        };
        Some(Counter { of, first: passed(false)?, next: passed(true)? })
    }

    /// Gives nothing if no test is known to end the loop within `limit` trips.
    pub fn trips(&self, id: LoopId, limit: u32) -> Option<Trips> {
        let header = self.header(id)?;
        let latches = || self.cfg.predecessors(header).filter(|&from| self.holds(id, from));
        self.own_blocks(id).find_map(|block| {
            let terminator = Some(&self.func[block].terminator).filter(|terminator| terminator.flow == Flow::Branch)?;
            let exit = terminator.successors().position(|target| !self.holds(id, target))?;
            if !latches().all(|latch| self.dominators.dominates(block, latch)) {
                return None;
            }
            let test = terminator.args[0];
            let mut run = Run::new(self, id);
            let count = (0..=limit).find_map(|count| match run.value(test) {
                Some(bits) if terminator.edge_for(bits) == exit => Some(Some(count)),
                Some(_) if run.advance(count == 0).is_some() => None,
                _ => Some(None),
            });
            Some(Trips { count: count??, test, goes_on: exit != 0, is_exact: run.is_exact })
        })
    }
}

/// One pass of a loop, as far as it follows from constants.
struct Run<'l, 'f> {
    loops: &'l Loops<'f>,
    id: LoopId,
    counters: Vec<(Value, Counter)>,
    known: FxHashMap<Value, u64>,
    fuel: u32,
    is_exact: bool,
}

impl<'l, 'f> Run<'l, 'f> {
    fn new(loops: &'l Loops<'f>, id: LoopId) -> Self {
        Run { loops, id, counters: Vec::new(), known: FxHashMap::default(), fuel: FUEL, is_exact: true }
    }

    fn value(&mut self, value: Value) -> Option<u64> {
        let func = self.loops.func;
        if let Some(bits) = func.as_constant(value).or_else(|| self.known.get(&value).copied()) {
            return Some(bits);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let bits = match func.producer(value) {
            Some(inst) => {
                let info = inst.op.info();
                // Floats are left out, since a device may round them differently.
                let is_integral = inst.args.iter().all(|&arg| !func.ty(arg).is_float() && !func.ty(arg).is_vector());
                let args = (info.is_alu && is_integral).then_some(&inst.args)?;
                let sources = args.iter().map(|&arg| self.value(arg)).collect::<Option<SmallVec<[u64; 3]>>>()?;
                inst.op.evaluate_one(inst.op.widths(&func.types(args), func.ty(value)), &sources)
            }
            None => {
                let counter = self.loops.counter(value)?;
                match counter.of == self.id {
                    true => self.counters.push((value, counter)),
                    false => self.is_exact = false,
                }
                self.value(counter.first)?
            }
        };
        self.known.insert(value, bits);
        Some(bits)
    }

    /// The first pass finds every counter that the test depends on, so that later ones never take a first value.
    fn advance(&mut self, is_first: bool) -> Option<()> {
        let found = self.counters.len();
        let mut next = FxHashMap::default();
        while let Some(&(param, counter)) = self.counters.get(next.len()) {
            next.insert(param, self.value(counter.next)?);
        }
        self.known = next;
        self.fuel = FUEL;
        (is_first || self.counters.len() == found).then_some(())
    }
}
