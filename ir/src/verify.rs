//! Checks the invariants that every pass may rely on:
//!
//! - Each instruction fits its row of the op table, and each call its callee's signature.
//! - Each value is defined once, and its definition dominates its uses.
//! - Each terminator has the edges and the arguments of its kind, and each edge the arguments of its target.
//! - The entry block has the function's parameters, and no edge leads to it.
//! - Constants are scalars, and a variable's address is a pointer into its space.
//! - A construct's merge and latch are reachable, and its header dominates them.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, Dominators};
use crate::ops::check_types;
use crate::{Block, Def, Flow, Function, Instruction, Merge, Module, Space, Terminator, Type, Value};

#[derive(Debug, thiserror::Error)]
#[error("in function {function}: {problem}")]
pub struct VerifyError {
    pub function: String,
    pub problem: String,
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    module.functions.values().try_for_each(|func| verify_function(module, func))
}

pub fn verify_function(module: &Module, func: &Function) -> Result<(), VerifyError> {
    if func.is_declaration() {
        return Ok(());
    }
    let cfg = Cfg::new(func);
    let mut verifier = Verifier { module, func, dominators: Dominators::new(&cfg), defined_in: SecondaryMap::new() };
    verifier.run(&cfg).map_err(|problem| VerifyError { function: func.name.clone(), problem })
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

struct Verifier<'a> {
    module: &'a Module,
    func: &'a Function,
    dominators: Dominators,
    /// Filled as the walk goes, so that a use ahead of its definition finds nothing.
    defined_in: SecondaryMap<Value, Option<Block>>,
}

impl Verifier<'_> {
    fn run(&mut self, cfg: &Cfg) -> Result<(), String> {
        let func = self.func;
        require(
            *func.types(func.params()) == *func.signature.params,
            "the entry's parameters are not the signature's",
        )?;
        require(cfg.incoming[Function::ENTRY].is_empty(), "an edge leads to the entry block")?;
        for &block in &cfg.order {
            self.define(&func[block].params, block)?;
            for inst in func.body(block) {
                let used = inst.args.iter().try_for_each(|&arg| self.check_use(arg, block));
                used.map_err(|problem| format!("{}: {problem}", inst.op.name()))?;
                self.check_instruction(inst)?;
                self.define(&inst.results, block)?;
            }
            func[block].terminator.uses().try_for_each(|value| self.check_use(value, block))?;
            self.check_terminator(&func[block].terminator, block)?;
        }
        Ok(())
    }

    fn define(&mut self, values: &[Value], block: Block) -> Result<(), String> {
        values.iter().try_for_each(|&value| {
            require(self.func.ty(value).is_valid(), "a value has no valid type")?;
            require(self.defined_in[value].replace(block).is_none(), "a value is defined twice")
        })
    }

    fn check_use(&self, value: Value, block: Block) -> Result<(), String> {
        let ty = self.func.ty(value);
        match self.func.def(value) {
            Def::Constant(bits) => require(!ty.is_vector() && bits <= ty.mask(), "a constant does not fit a scalar"),
            Def::Variable(_) => require(ty == Type::pointer(Space::Private), "a variable's address is not private"),
            Def::Global(global) => require(
                self.module.globals.get(global).is_some_and(|data| ty == Type::pointer(data.space)),
                "a global's address is in the wrong space",
            ),
            Def::Result(_) | Def::Param(_) => require(
                self.defined_in[value].is_some_and(|home| self.dominators.dominates(home, block)),
                "a use is not dominated by its definition",
            ),
        }
    }

    fn check_instruction(&self, inst: &Instruction) -> Result<(), String> {
        let sources = self.func.types(&inst.args);
        let results = self.func.types(&inst.results);
        let Some(callee) = inst.callee() else { return check_types(inst.op, &sources, inst.indices, &results) };
        let callee = self.module.functions.get(callee).ok_or("a call has no callee")?;
        if *callee.signature.params == *sources && *callee.signature.results == *results {
            return Ok(());
        }
        Err(format!("a call does not match the signature of {}", callee.name))
    }

    fn check_terminator(&self, terminator: &Terminator, block: Block) -> Result<(), String> {
        let args = self.func.types(&terminator.args);
        let edges = terminator.edges.len();
        let well_formed = match (&terminator.flow, &args[..]) {
            (Flow::Jump, []) => edges == 1,
            (Flow::Branch, [Type::BOOL]) => edges == 2,
            (Flow::Switch(cases), [ty]) => {
                let mut labels: Vec<u64> = cases.iter().map(|case| case.0).collect();
                labels.sort_unstable();
                let fits = |&(label, edge): &(u64, usize)| label <= ty.mask() && edge < edges;
                ty.is_int()
                    && !ty.is_vector()
                    && edges > 0
                    && cases.iter().all(fits)
                    && labels.is_sorted_by(|a, b| a < b)
            }
            (Flow::Return, results) => edges == 0 && *results == *self.func.signature.results,
            (Flow::Unreachable, []) => edges == 0,
            _ => false,
        };
        require(well_formed, "a terminator has the wrong operands")?;
        for edge in &terminator.edges {
            let params = self.func.types(&self.func[edge.target].params);
            require(params == self.func.types(&edge.args), "an edge's arguments are not its target's parameters")?;
        }
        let dominated = |inner: Block| inner != Function::ENTRY && self.dominators.dominates(block, inner);
        let encloses = match terminator.merge {
            None => true,
            Some(Merge::Selection(merge)) => dominated(merge),
            Some(Merge::Loop { merge, latch, .. }) => dominated(merge) && dominated(latch),
        };
        require(encloses, "a header does not dominate its merge or its latch")
    }
}
