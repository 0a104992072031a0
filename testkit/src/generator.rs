//! Seeded random kernels whose every result is defined. They are made as IR, and so need no clang.
//!
//! Each loop and each `goto` burns fuel, so every kernel ends. Indices are masked into range, divisors kept above zero,
//! and floats exact. A work-item writes only its own part of the output. The launches vary, so that each assumption of
//! the compiler both holds and fails.

use fastrand::Rng;
use vulclan_ir::ops::{AtomicOp, Order, Scope, modes};
use vulclan_ir::{Assumptions, Block, Builder, Edge, Flow, MemType, Op, Terminator, Type, Unroll, Value, Values};
use vulclan_runtime::Target;

use crate::trial::{Given, Trial};

/// The words of input and of output for each work-item.
const WORDS: u32 = 8;
const GROUPS: u64 = 2;
const INTEGERS: [Type; 6] = [Type::I32, Type::I32, Type::I32, Type::I64, Type::I16, Type::I8];
const VARIABLES: usize = 5;
const MAX_DEPTH: u32 = 3;

const BINARY: &[Op] = {
    use Op::*;
    &[IAdd, IAdd, ISub, IMul, IXor, IXor, IAnd, IOr, IMin, UMax, IMulHigh, UMulHigh, IAddSat, USubSat, IHAdd, UAbsISub]
};

struct Generator<'b, 'f> {
    b: &'b Builder<'f>,
    rng: Rng,
    /// For the choices that leave the shape of the kernel alone.
    variety: Rng,
    /// It may be the output again.
    own_second: Value,
    floats: &'static [Type],
    input: Value,
    own_input: Value,
    output: Value,
    /// A null pointer, and a zero, that the compiler cannot know.
    missing: Value,
    zero: Value,
    variables: Vec<(Value, Type)>,
    /// With its length, which is a power of two.
    array: (Value, u32),
    fuel: Value,
    statements_left: u32,
    /// Where `continue` and `break` lead.
    innermost: Option<[Block; 2]>,
    /// Those of this section, and how many of them are placed.
    labels: (Vec<Block>, usize),
    exit: Option<Block>,
}

pub fn kernel(seed: u64, target: &Target) -> Trial {
    let mut rng = Rng::with_seed(seed);
    let local = [8, 16, 12, 32, 1][rng.usize(..5)];
    let words = (GROUPS * local) as usize * WORDS as usize;
    let mut input: Vec<u64> = (0..words).map(|_| rng.u64(..) >> (rng.u32(..4) / 3 * rng.u32(..64))).collect();
    let local_bytes = local as usize * 8;
    let mut variety = Rng::with_seed(!seed);
    let is_unaligned = variety.u32(..8) == 0;
    let second =
        if variety.u32(..8) == 0 { Given::Within { argument: 1, offset: 0 } } else { Given::words(&vec![0; words]) };
    let offset = [0, 0, 0, 0, 77, (1 << 31) - 1 - GROUPS * local, (1 << 31) - 3, 1 << 40][variety.usize(..8)];
    // Portable kernels also run in WebGPU, whose hosts have no offset.
    let offset = if target.capabilities().int64 { offset } else { 0 };
    let mut now_and_then = || variety.u32(..8) != 0;
    let assumptions =
        Assumptions { small_buffers: now_and_then(), distinct_buffers: now_and_then(), ..Assumptions::USUAL };
    input.splice(..0, is_unaligned.then_some(0));
    let mut arguments = vec![
        Given::words(&input),
        Given::words(&vec![0; words + 1]),
        Given::Null,
        Given::int(0),
        Given::Local(local_bytes),
        second,
    ];
    arguments.extend(is_unaligned.then_some(Given::Within { argument: 0, offset: 8 }));
    let floats: &[Type] = if target.capabilities().fp64 { &[Type::F32, Type::F64] } else { &[Type::F32] };
    let trial = Trial::generate([GROUPS, local], arguments, |b, params| {
        let &[input, output, missing, zero, shared, second, ..] = params else {
            unreachable!("there are six arguments")
        };
        let input = params.get(6).copied().unwrap_or(input);
        let item = b.isub(b.load_global_invocation_id(0), b.load_base_global_invocation_id(0));
        let start = b.imul(item, u64::from(WORDS * 8));
        let declare = |ty: MemType| b.func_mut().add_variable("v", ty, 1);
        let types: Vec<Type> = (0..VARIABLES).map(|_| INTEGERS[rng.usize(..INTEGERS.len())]).collect();
        let length = [2, 4, 16][rng.usize(..3)];
        let generator = Generator {
            b,
            floats,
            input,
            own_input: b.ptr_add(input, start),
            output: b.ptr_add(output, start),
            missing,
            zero,
            variables: types.into_iter().map(|ty| (declare(MemType::Value(ty)), ty)).collect(),
            array: (declare(MemType::array(MemType::Value(Type::I32), length.into())), length),
            fuel: declare(MemType::Value(Type::I32)),
            statements_left: 0,
            innermost: None,
            labels: Default::default(),
            exit: None,
            own_second: b.ptr_add(second, start),
            rng,
            variety,
        };
        generator.whole(shared, local, b.offset(output, words as u64 * 8));
    });
    Trial { size: trial.size.clone().offset(&[offset]), assumptions, ..trial }
}

impl Generator<'_, '_> {
    fn whole(mut self, shared: Value, local: u64, total: Value) {
        let b = self.b;
        let word = |index: u64| b.load(Type::I64, b.offset(self.own_input, index * 8), 8, 0);
        for (index, &(variable, ty)) in (0..).zip(&self.variables) {
            b.store(variable, b.u2u(ty.bits(), word(index)), 1, 0);
        }
        let first = b.u2u(32, word(6));
        (0..self.array.1)
            .for_each(|index| b.store(b.offset(self.array.0, u64::from(index) * 4), b.uror(first, index), 4, 0));
        b.store(self.fuel, b.iadd(b.iand(b.u2u(32, word(7)), 15), 12), 4, 0);
        self.mix_in_ids();
        if self.rng.u32(..3) == 0 {
            self.section();
            let stored = INTEGERS[self.variety.usize(..INTEGERS.len())];
            let loaded = INTEGERS[self.variety.usize(..INTEGERS.len())];
            let slot = |index: Value| b.ptr_add(shared, b.imul(b.umod(index, local), stored.bytes()));
            let value = b.i2i(stored.bits(), self.expression(Type::I32, 1));
            b.store(slot(b.load_local_invocation_id(0)), value, stored.bytes() as u32, 0);
            b.control_barrier(modes::LOCAL, Scope::Workgroup);
            let loaded = Type::int(loaded.bits().min(stored.bits()));
            let neighbour = b.load(loaded, slot(self.expression(Type::I64, 0)), loaded.bytes() as u32, 0);
            self.assign(b.u2u(32, neighbour));
        }
        let exit = *self.exit.insert(b.add_block(&[]));
        self.section();
        if self.rng.u32(..4) == 0 {
            let op = self.pick(&[AtomicOp::IAdd, AtomicOp::IXor, AtomicOp::UMax]);
            b.atomic(total, self.expression(Type::I32, 0), 0, op, Scope::Device, Order::Relaxed);
        }
        for (index, (variable, ty)) in (0..).zip(self.variables.clone()) {
            b.store(b.offset(self.output, index * 8), b.load(ty, variable, 1, 0), 8, 0);
        }
        let element = self.element();
        let place = b.offset(self.output, 40);
        b.store(place, b.load(Type::I32, element, 4, 0), 4, 0);
        // This changes what was just stored only if the two buffers are one.
        b.store(b.offset(self.own_second, 40), first, 4, 0);
        b.store(b.offset(self.output, 44), b.load(Type::I32, place, 4, 0), 4, 0);
        self.go_on_at(exit);
    }

    /// Computes with the IDs in 64 bits, near the limits of 32, and changes a variable by the result.
    fn mix_in_ids(&mut self) {
        use Op::*;
        let b = self.b;
        let word = b.load(Type::I32, self.own_input, 4, 0);
        let mut values =
            vec![b.load_global_invocation_id(0), b.load_local_invocation_id(0), b.i2i(64, word), b.u2u(64, word)];
        values.extend([3, -5, i32::MAX].map(|number| b.constant(Type::I64, number)));
        let mut mixed = values[0];
        for _ in 0..self.variety.u32(..6) {
            let x = values[self.variety.usize(..values.len())];
            let y = values[self.variety.usize(..values.len())];
            let result = match [IAdd, ISub, IMul, IAnd, IXor, IMin, UMin, IMax, UDiv, UMod, IDiv, IRem, ILt, ULt]
                [self.variety.usize(..14)]
            {
                op @ (UDiv | UMod) => b.alu(op, &[x, b.bcsel(b.ieq(y, 0), 7, y)]),
                op @ (IDiv | IRem) => b.alu(op, &[x, b.imax(y, 1)]),
                op @ (ILt | ULt) => b.bcsel(b.alu(op, &[x, y]), y, 1),
                op => b.alu(op, &[x, y]),
            };
            values.push(result);
            mixed = b.iadd(b.imul(mixed, 31), result);
        }
        let (variable, ty) = self.variables[self.variety.usize(..VARIABLES)];
        let folded = b.u2u(ty.bits(), b.ixor(mixed, b.ushr(mixed, 32)));
        b.store(variable, b.ixor(b.load(ty, variable, 1, 0), folded), 1, 0);
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn go_on_at(&self, block: Block) {
        self.b.terminate(Terminator::jump(block));
        self.b.switch_to(block);
    }

    fn leave_if(&self, condition: Value, target: Block) {
        let next = self.b.add_block(&[]);
        self.b.terminate(Terminator::branch(condition, target, next));
        self.b.switch_to(next);
    }

    fn burn_fuel(&self) -> Value {
        let left = self.b.load(Type::I32, self.fuel, 4, 0);
        self.b.store(self.fuel, self.b.isub(left, 1), 4, 0);
        self.b.ilt(0, left)
    }

    /// Statements that no `goto` leaves.
    fn section(&mut self) {
        self.labels = ((0..self.rng.usize(..5).saturating_sub(2)).map(|_| self.b.add_block(&[])).collect(), 0);
        self.statements_left = self.rng.u32(4..12);
        while self.statements_left > 0 {
            self.statement(0);
        }
        self.labels.0[self.labels.1..].iter().for_each(|&label| self.go_on_at(label));
    }

    fn block(&mut self, depth: u32) {
        (0..self.rng.u32(1..4)).for_each(|_| self.statement(depth + 1));
    }

    /// Runs what `build` makes only if the condition holds.
    fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let after = self.b.add_block(&[]);
        self.leave_if(self.b.inot(condition), after);
        build(self);
        self.go_on_at(after);
    }

    fn statement(&mut self, depth: u32) {
        let b = self.b;
        self.statements_left = self.statements_left.saturating_sub(1);
        if let Some(&label) = self.labels.0.get(self.labels.1).filter(|_| self.rng.u32(..4) == 0) {
            self.labels.1 += 1;
            self.go_on_at(label);
        }
        let may_nest = depth < MAX_DEPTH && self.statements_left > 0;
        match (self.rng.u32(..200), self.innermost, self.exit) {
            (0..30, ..) if may_nest => {
                let condition = self.condition();
                let otherwise = b.add_block(&[]);
                let after = b.add_block(&[]);
                self.leave_if(condition, otherwise);
                self.block(depth);
                b.terminate(Terminator::jump(after));
                b.switch_to(otherwise);
                (0..self.rng.u32(..2)).for_each(|_| self.block(depth));
                self.go_on_at(after);
            }
            (30..65, ..) if may_nest => self.repeat(depth),
            (65..72, ..) if may_nest => self.switch(depth),
            (72..92, Some(targets), _) => {
                let condition = self.condition();
                let target = self.pick(&targets);
                self.leave_if(condition, target);
            }
            (92..104, ..) if !self.labels.0.is_empty() => {
                let condition = self.condition();
                let label = self.rng.usize(..self.labels.0.len());
                self.leave_if(b.iand(condition, self.burn_fuel()), self.labels.0[label]);
            }
            (104..110, _, Some(exit)) if depth > 0 => {
                let condition = b.iand(self.condition(), self.condition());
                self.leave_if(condition, exit);
            }
            (110..118, ..) => self.guarded_load(depth),
            (118, ..) if depth == 0 => {
                let levels = self.rng.u32(20..110);
                self.nest(levels);
            }
            (119..135, ..) => {
                let element = self.element();
                let value = self.expression(Type::I32, 1);
                b.store(element, value, 4, 0);
            }
            (135..145, ..) => {
                let ty = self.pick(&INTEGERS);
                let place = b.offset(self.output, 48 + self.rng.u64(..16 / ty.bytes()) * ty.bytes());
                b.store(place, self.expression(ty, 1), ty.bytes() as u32, 0);
            }
            _ => {
                let (variable, ty) = self.variables[self.rng.usize(..VARIABLES)];
                let depth = self.rng.u32(..3);
                b.store(variable, self.expression(ty, depth), 1, 0);
            }
        }
    }

    /// A loop of no passes, in which statements come before the load that must not run.
    fn idle_loop(&mut self, depth: u32) {
        let b = self.b;
        let header = b.add_block(&[Type::I32]);
        let latch = b.add_block(&[]);
        let after = b.add_block(&[]);
        b.terminate(Terminator::jump(Edge::new(header, &[b.iadd(self.zero, 3)])));
        b.switch_to(header);
        let index = b.params(header)[0];
        self.leave_if(b.uge(index, b.iadd(self.zero, 2)), after);
        // No `goto` may enter, since the counter would have no value.
        let outer = self.innermost.replace([latch, after]);
        let labels = std::mem::take(&mut self.labels);
        for _ in 0..self.rng.u32(..4) {
            let shared = b.uge(self.pick(&[index, self.zero]), self.rng.u32(..5));
            match self.rng.u32(..4) {
                0 => self.leave_if(shared, after),
                1 => self.when(shared, |this| this.statement(depth + 1)),
                2 => self.when(shared, |this| this.load_missing(index)),
                _ => self.statement(depth + 1),
            }
        }
        self.load_missing(index);
        self.innermost = outer;
        self.labels = labels;
        self.go_on_at(latch);
        b.terminate(Terminator::jump(Edge::new(header, &[b.iadd(index, 1)])));
        b.switch_to(after);
    }

    fn load_missing(&mut self, index: Value) {
        let b = self.b;
        self.assign(b.load(Type::I32, b.ptr_add(self.missing, b.ishl(b.u2u(64, index), 2)), 4, 0));
    }

    /// Tests at the top, at the bottom, or only by its fuel and its `break`s.
    fn repeat(&mut self, depth: u32) {
        let b = self.b;
        let form = self.rng.u32(..3);
        let header = b.add_block(&[]);
        let latch = b.add_block(&[]);
        let after = b.add_block(&[]);
        b.func_mut()[header].unroll =
            [Unroll::Never, Unroll::Fully, Unroll::By(2)].get(self.variety.usize(..12)).copied();
        self.go_on_at(header);
        if form == 0 {
            let condition = self.condition();
            self.leave_if(condition, after);
        }
        let outer = self.innermost.replace([latch, after]);
        self.block(depth);
        self.innermost = outer;
        self.go_on_at(latch);
        let goes_on = if form == 1 { self.condition() } else { b.constant(Type::BOOL, true) };
        b.terminate(Terminator::branch(b.iand(goes_on, self.burn_fuel()), header, after));
        b.switch_to(after);
    }

    fn switch(&mut self, depth: u32) {
        let b = self.b;
        let ty = self.pick(&INTEGERS);
        let count = self.rng.usize(2..4);
        let selector = b.iand(self.expression(ty, 0), 3);
        let after = b.add_block(&[]);
        let arms: Vec<Block> = (0..count).map(|_| b.add_block(&[])).collect();
        let edges = std::iter::once(after).chain(arms.iter().copied()).map(Edge::from).collect();
        let flow = Flow::Switch((0..count).map(|arm| (arm as u64, arm + 1)).collect());
        b.terminate(Terminator { flow, args: Values::from_slice(&[selector]), edges, merge: None });
        for (index, &arm) in arms.iter().enumerate() {
            b.switch_to(arm);
            self.statement(depth + 1);
            b.terminate(Terminator::jump(arms.get(index + 1).filter(|_| self.rng.bool()).copied().unwrap_or(after)));
        }
        b.switch_to(after);
    }

    /// Conditions inside each other, each of which few work-items fail.
    fn nest(&mut self, levels: u32) {
        let b = self.b;
        let (variable, ty) = self.variables[0];
        if levels > 0 {
            let mixed = b.imul(b.u2u(32, b.load(ty, variable, 1, 0)), self.rng.u32(..) | 1);
            let goes_deeper = b.uge(b.iadd(mixed, self.rng.u32(..)), 1u32 << 26);
            self.when(goes_deeper, |this| {
                this.nest(levels - 1);
                b.store(variable, b.iadd(b.imul(b.load(ty, variable, 1, 0), 3), levels), 1, 0);
            });
        }
    }

    /// A load that must not run, under a condition that all work-items share or that each has for itself.
    fn guarded_load(&mut self, depth: u32) {
        let b = self.b;
        let never = match self.rng.u32(..5) {
            0 => b.ine(b.ptr_to_int(self.missing), 0),
            1 => b.ine(self.zero, 0),
            2 | 3 if depth < MAX_DEPTH => return self.idle_loop(depth),
            _ => b.ult(self.expression(Type::I32, 0), self.zero),
        };
        let index = b.constant(Type::I32, self.rng.u32(..4));
        self.when(never, |this| this.load_missing(index));
    }

    fn assign(&mut self, value: Value) {
        let (variable, ty) = self.variables[self.rng.usize(..VARIABLES)];
        self.b.store(variable, self.b.u2u(ty.bits(), value), 1, 0);
    }

    fn element(&mut self) -> Value {
        let index =
            if self.rng.bool() { self.variable(Type::I32) } else { self.b.constant(Type::I32, self.rng.u32(..)) };
        self.b.ptr_add(self.array.0, self.b.ishl(self.b.u2u(64, self.b.iand(index, self.array.1 - 1)), 2))
    }

    fn variable(&mut self, ty: Type) -> Value {
        let (variable, own) = self.variables[self.rng.usize(..VARIABLES)];
        let value = self.b.load(own, variable, 1, 0);
        self.resized(value, ty)
    }

    fn resized(&mut self, value: Value, ty: Type) -> Value {
        if self.rng.bool() { self.b.u2u(ty.bits(), value) } else { self.b.i2i(ty.bits(), value) }
    }

    fn condition(&mut self) -> Value {
        let b = self.b;
        let ty = self.pick(&INTEGERS);
        let x = self.expression(ty, 0);
        match self.rng.u32(..4) {
            0 => b.alu(self.pick(&[Op::ILt, Op::IGe, Op::ULt, Op::UGe]), &[x, self.expression(ty, 0)]),
            _ => b.ine(b.iand(x, self.pick(&[1, 1, 3]) << self.rng.u32(..6)), 0),
        }
    }

    fn operand(&mut self, ty: Type) -> Value {
        let b = self.b;
        match self.rng.u32(..12) {
            0 => {
                let element = b.load(Type::I32, self.element(), 4, 0);
                self.resized(element, ty)
            }
            kind @ 1..5 => {
                // One kind is the same in all work-items.
                let (base, index) = match kind {
                    1 => (self.input, b.iadd(self.zero, self.rng.u32(..))),
                    _ => (self.own_input, b.iadd(self.variable(Type::I32), b.load(Type::I32, self.fuel, 4, 0))),
                };
                b.load(ty, b.ptr_add(base, b.ishl(b.u2u(64, b.iand(index, WORDS - 1)), 3)), 8, 0)
            }
            5 => b.constant(ty, self.pick(&[1, 3, 255, ty.sign_bit(), u64::MAX])),
            _ => self.variable(ty),
        }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let b = self.b;
        if depth == 0 {
            return self.operand(ty);
        }
        let x = self.expression(ty, depth - 1);
        let y = self.expression(ty, depth - 1);
        match self.rng.u32(..16) {
            0..8 => b.alu(self.pick(BINARY), &[x, y]),
            8..10 => b.alu(self.pick(&[Op::IShl, Op::IShr, Op::UShr, Op::URol]), &[x, b.u2u(32, y)]),
            10 => b.alu(self.pick(&[Op::IDiv, Op::UDiv, Op::IRem, Op::UMod]), &[x, b.iadd(b.iand(y, 63), 1)]),
            11 => b.u2u(ty.bits(), b.alu(self.pick(&[Op::BitCount, Op::UClz, Op::FindLsb]), &[x])),
            12..14 => {
                // Quarters of small integers, whose sums and products are exact.
                let bits = self.pick(self.floats).bits();
                let small_float = |source: Value| b.fmul(b.i2f(bits, b.i2i(32, b.u2u(8, source))), 0.25);
                let x = small_float(x);
                let y = small_float(y);
                let combined = b.alu(self.pick(&[Op::FAdd, Op::FSub, Op::FMul, Op::FMin]), &[x, y]);
                let rounded =
                    b.alu(self.pick(&[Op::FRoundEven, Op::FFloor, Op::FCeil, Op::FTrunc, Op::FRound]), &[combined]);
                b.i2i(ty.bits(), b.f2i(32, rounded))
            }
            _ => b.bcsel(self.condition(), x, y),
        }
    }
}
