//! Guards runs of arithmetic on doubles.
//!
//! A run is a block's arithmetic up to the first instruction with an effect that needs a result of it. It tests its
//! operands as it goes. If one was so small that a denormal may have been lost, a loop computes the run again, one exact
//! step in each pass. So a run has one copy of the long exact code, and a few selects for each step.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;
use vulclan_ir::{Builder, Edge, Function, Instruction, Op, Terminator, Type, Value, Values};

use super::exact;
use super::grain::{self, Grains};

/// The time of the loop grows with the square of this.
const MAX_STEPS: usize = 128;

type Replacements = FxHashMap<Value, Value>;

#[derive(Default)]
struct Run {
    members: Vec<Member>,
    results: FxHashSet<Value>,
    steps: usize,
    /// True at run time if an operand has failed its test.
    is_suspect: Option<Value>,
    /// The grains that values are known to have if every test so far has passed.
    tested: FxHashMap<Value, i32>,
}

struct Member {
    inst: Instruction,
    /// Whether the device may compute it wrongly. A member that is no step only uses the results of steps.
    is_step: bool,
}

pub fn guard_arithmetic(func: &mut Function) {
    let mut known = Grains::default();
    let mut replaced = Replacements::default();
    for block in func.reachable_blocks() {
        let insts = std::mem::take(&mut func[block].insts);
        let mut terminator = std::mem::take(&mut func[block].terminator);
        let b = Builder::at_end(func, block);
        let mut run = Run::default();
        for id in insts {
            let mut inst = b.func()[id].clone();
            b.set_location(inst.location);
            let is_pure = inst.op.info().is_alu || matches!(inst.op, Op::Vec | Op::Extract | Op::Bitcast);
            if run.steps == MAX_STEPS || !is_pure && run.feeds(&inst) {
                std::mem::take(&mut run).end(&b, &mut known, &mut replaced);
            }
            inst.args = mapped(&inst.args, &replaced);
            b.func_mut()[id].args.clone_from(&inst.args);
            b.func_mut()[b.block()].insts.push(id);
            known.follow(&b, &inst);
            if is_pure {
                run.offer(&b, inst, &known);
            }
        }
        run.end(&b, &mut known, &mut replaced);
        terminator.uses_mut().for_each(|value| *value = replaced.get(value).copied().unwrap_or(*value));
        b.terminate(terminator);
    }
}

fn mapped(values: &[Value], replaced: &Replacements) -> Values {
    values.iter().map(|value| replaced.get(value).copied().unwrap_or(*value)).collect()
}

impl Run {
    fn feeds(&self, inst: &Instruction) -> bool {
        inst.args.iter().any(|arg| self.results.contains(arg))
    }

    fn grain(&self, b: &Builder, value: Value, known: &Grains) -> i32 {
        self.tested.get(&value).copied().unwrap_or(i32::MIN).max(known.get(b, value))
    }

    fn suspect_if(&mut self, b: &Builder, condition: Value) {
        self.is_suspect = Some(self.is_suspect.map_or(condition, |earlier| b.ior(earlier, condition)));
    }

    /// Adds an instruction without side effects to the run, if it is a step or uses a result of the run.
    fn offer(&mut self, b: &Builder, inst: Instruction, known: &Grains) {
        let divides = inst.op == Op::FDiv && b.ty(inst.result()) == Type::F64;
        let is_step = divides || !grain::required(b, &inst, |value| known.get(b, value)).is_empty();
        if !is_step && !self.feeds(&inst) {
            return;
        }
        for (value, least) in grain::required(b, &inst, |value| self.grain(b, value, known)) {
            if self.grain(b, value, known) < least {
                self.suspect_if(b, exact::is_below(b, value, least + 52));
                self.tested.insert(value, least);
            }
        }
        if divides {
            self.suspect_if(b, exact::reaches(b, inst.args[1], grain::HUGE_DIVISOR));
        }
        if let Some(grain) = grain::of_result(b, &inst, |value| self.grain(b, value, known)) {
            self.tested.insert(inst.result(), grain);
        }
        self.results.insert(inst.result());
        self.steps += usize::from(is_step);
        self.members.push(Member { inst, is_step });
    }

    fn steps(&self) -> impl Iterator<Item = &Instruction> {
        self.members.iter().filter(|member| member.is_step).map(|member| &member.inst)
    }

    /// Emits the branch that replays the run, and replaces each member's result with the corrected one.
    fn end(self, b: &Builder, known: &mut Grains, replaced: &mut Replacements) {
        let Some(is_suspect) = self.is_suspect else { return };
        let fast: Values = self.steps().map(Instruction::result).collect();
        let right = b.if_else(is_suspect, || self.replay(b, &fast), || fast.clone());
        for (old, new) in self.rebuild(b, &right) {
            known.set(new, known.get(b, old));
            replaced.insert(old, new);
        }
    }

    /// Recomputes the other members from the given results of the steps. Returns each old result with its new one.
    fn rebuild(&self, b: &Builder, of_steps: &[Value]) -> Vec<(Value, Value)> {
        let mut of_steps = of_steps.iter();
        let mut so_far = Replacements::default();
        let rebuild = |Member { inst, is_step }: &Member| {
            let given = if *is_step { of_steps.next().copied() } else { None };
            let new = given.unwrap_or_else(|| b.emit_like(inst, &mapped(&inst.args, &so_far))[0]);
            so_far.insert(inst.result(), new);
            (inst.result(), new)
        };
        self.members.iter().map(rebuild).collect()
    }

    fn replay(&self, b: &Builder, fast: &[Value]) -> Values {
        if self.steps == 1 {
            return self.one_pass(b, b.constant(Type::I32, 0), fast);
        }
        let start: Values = [b.constant(Type::I32, 0)].into_iter().chain(fast.iter().copied()).collect();
        let types = b.func().types(&start);
        let body = b.add_block(&types);
        let exit = b.add_block(&[]);
        b.terminate(Terminator::jump(Edge::new(body, &start)));
        b.switch_to(body);
        let state = b.params(body);
        let results = self.one_pass(b, state[0], &state[1..]);
        let next: Values = [b.iadd(state[0], 1)].into_iter().chain(results.iter().copied()).collect();
        b.terminate(Terminator::branch(b.ult(next[0], self.steps as u32), Edge::new(body, &next), exit));
        b.switch_to(exit);
        results
    }

    /// Computes step `number` exactly, from the `results` of the steps before it. Returns `results` with that one
    /// updated.
    fn one_pass(&self, b: &Builder, number: Value, results: &[Value]) -> Values {
        let current: Replacements = self.rebuild(b, results).into_iter().collect();
        let is_due: Vec<Value> = (0..self.steps as u32).map(|step| b.ieq(number, step)).collect();
        let mut of_fma = None;
        let mut of_division = None;
        for (inst, &is_due) in self.steps().zip(&is_due) {
            let operands = exact_operands(b, inst.op, &mapped(&inst.args, &current));
            let chosen: &mut Option<Values> = if inst.op == Op::FDiv { &mut of_division } else { &mut of_fma };
            let choose =
                |(&own, &other): (&Value, &Value)| if own == other { own } else { b.bcsel(is_due, own, other) };
            *chosen = Some(match chosen.take() {
                Some(others) => operands.iter().zip(&others).map(choose).collect(),
                None => operands,
            });
        }
        let fused = of_fma.map(|operands| exact::fma(b, operands[0], operands[1], operands[2]));
        let quotient = of_division.map(|operands| exact::divide(b, operands[0], operands[1]));
        let update = |((inst, &is_due), &old): ((&Instruction, &Value), &Value)| {
            let new = if inst.op == Op::FDiv { quotient } else { fused };
            b.bcsel(is_due, new.expect("each kind of step is computed"), old)
        };
        self.steps().zip(&is_due).zip(results).map(update).collect()
    }
}

/// The operands for the exact code, which computes every step other than a division as an `fma`.
fn exact_operands(b: &Builder, op: Op, args: &[Value]) -> Values {
    let constant = |number: f64| b.constant(Type::F64, number);
    match (op, args) {
        (Op::FAdd, &[x, y]) => smallvec![x, constant(1.0), y],
        (Op::FSub, &[x, y]) => smallvec![y, constant(-1.0), x],
        (Op::FMul, &[x, y]) => smallvec![x, y, constant(-0.0)],
        _ => args.into(),
    }
}
