//! Appends instructions to a function. The op table adds one method for each op.
//!
//! Methods take `&self`, so that calls nest as the expression does: `b.iadd(b.imul(x, 4), y)`.

use std::cell::{Cell, Ref, RefCell, RefMut};

use smallvec::SmallVec;

use crate::float::Format;
use crate::ops::{Class, Group, IndexValue, Reduction};
use crate::{Block, Edge, FuncId, Function, Instruction, Location, Op, Space, Terminator, Type, Value, Values};

/// A value, or a literal that takes the type which the op needs in its place.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Value(Value),
    Bits(u64),
    Float(f64),
}

macro_rules! operand_from {
    ($($ty:ty: |$x:ident| $operand:expr;)*) => {$(
        impl From<$ty> for Operand {
            fn from($x: $ty) -> Operand {
                $operand
            }
        }
    )*};
}

operand_from! {
    Value: |value| Operand::Value(value);
    u64: |bits| Operand::Bits(bits);
    u32: |bits| Operand::Bits(bits.into());
    i32: |number| Operand::Bits(number as u64);
    bool: |truth| Operand::Bits(truth.into());
    f64: |number| Operand::Float(number);
}

/// What a builder method returns for its instruction's results.
pub(crate) trait FromResults {
    fn from_results(results: &[Value]) -> Self;
}

impl FromResults for () {
    fn from_results(_: &[Value]) {}
}

impl FromResults for Value {
    fn from_results(results: &[Value]) -> Value {
        results[0]
    }
}

pub struct Builder<'f> {
    func: RefCell<&'f mut Function>,
    block: Cell<Block>,
    location: Cell<Location>,
}

impl<'f> Builder<'f> {
    pub fn at_end(func: &'f mut Function, block: Block) -> Builder<'f> {
        Builder { func: RefCell::new(func), block: Cell::new(block), location: Cell::new(Location::UNKNOWN) }
    }

    /// Puts what `build` makes ahead of the instructions of `block`. It must make no control flow.
    pub fn at_start<T>(func: &mut Function, block: Block, build: impl FnOnce(&Builder) -> T) -> T {
        let rest = std::mem::take(&mut func[block].insts);
        let built = build(&Builder::at_end(func, block));
        func[block].insts.extend(rest);
        built
    }

    /// The function so far. Drop the borrow before building more.
    #[inline]
    pub fn func(&self) -> Ref<'_, Function> {
        Ref::map(self.func.borrow(), |func| &**func)
    }

    #[inline]
    pub fn func_mut(&self) -> RefMut<'_, Function> {
        RefMut::map(self.func.borrow_mut(), |func| &mut **func)
    }

    #[inline]
    pub fn block(&self) -> Block {
        self.block.get()
    }

    pub fn switch_to(&self, block: Block) {
        self.block.set(block);
    }

    #[inline]
    pub fn set_location(&self, location: Location) {
        self.location.set(location);
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.func().ty(value)
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.func().as_constant(value)
    }

    #[inline]
    pub fn producer(&self, value: Value) -> Option<Instruction> {
        self.func().producer(value).cloned()
    }

    /// The sources of `value`, if `op` computes it.
    pub fn sources<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.func().producer(value).filter(|inst| inst.op == op)?.args[..].try_into().ok()
    }

    /// A constant with `literal` in every lane.
    pub fn constant(&self, ty: Type, literal: impl Into<Operand>) -> Value {
        let bits = match literal.into() {
            Operand::Value(value) => return value,
            Operand::Bits(bits) => bits,
            Operand::Float(number) => Format(ty.bits()).encode(number),
        };
        let lane = self.func_mut().constant(ty.lane(), bits);
        self.splat(lane, ty.lanes())
    }

    pub fn emit(&self, op: Op, args: &[Value], indices: [u32; 3], results: &[Type]) -> Values {
        let mut func = self.func_mut();
        let inst = func.append(self.block(), op, args, indices, results);
        func[inst].location = self.location.get();
        func[inst].results.clone()
    }

    /// An instruction with the op, the indices and the result types of `model`.
    pub fn emit_like(&self, model: &Instruction, args: &[Value]) -> Values {
        let results = self.func().types(&model.results);
        self.emit(model.op, args, model.indices, &results)
    }

    /// `op` is a reduction or one of the scans.
    pub fn scan(&self, op: Op, value: Value, reduction: Reduction, group: Group) -> Value {
        self.intrinsic(op, &[], &[value.into()], &[reduction.encode(), group.encode()])
    }

    /// An ALU op other than a conversion.
    pub fn alu(&self, op: Op, args: &[Value]) -> Value {
        self.alu_to(op, None, &args.iter().map(|&arg| arg.into()).collect::<SmallVec<[_; 3]>>())
    }

    /// An ALU op, with the width of its result if it is a conversion.
    pub fn alu_to(&self, op: Op, width: Option<u32>, operands: &[Operand]) -> Value {
        let (args, unsized_type) = self.operands(op, operands);
        let unsized_type = unsized_type.unwrap_or_else(|| self.ty(args[0]));
        let lane = match (op.info().result, width) {
            (Class::ToInt, Some(width)) => Type::int(width),
            (Class::ToFloat, Some(width)) => Type::float(width),
            (class, _) => class.fixed().unwrap_or(unsized_type),
        };
        let result = unsized_type.with_lane(lane);
        if width.is_some() && result == unsized_type {
            return args[0];
        }
        self.emit(op, &args, [0; 3], &[result])[0]
    }

    pub(crate) fn intrinsic<R: FromResults>(&self, op: Op, given: &[Type], operands: &[Operand], indices: &[u32]) -> R {
        let (args, unsized_type) = self.operands(op, operands);
        if op == Op::Bitcast && unsized_type.as_slice() == given {
            return R::from_results(&args);
        }
        let result = match op.info().result {
            Class::Void => None,
            Class::Given if op == Op::Extract => unsized_type.map(Type::lane),
            Class::Given => given.first().copied(),
            class => class.fixed().or(unsized_type),
        };
        let indices = std::array::from_fn(|position| indices.get(position).copied().unwrap_or(0));
        R::from_results(&self.emit(op, &args, indices, result.as_slice()))
    }

    /// Gives the literals among `operands` their types. Also returns the type of the unsized ones.
    fn operands(&self, op: Op, operands: &[Operand]) -> (Values, Option<Type>) {
        let classes = || op.info().sources.iter().zip(operands);
        let unsized_type = classes().find_map(|(class, operand)| match operand {
            Operand::Value(value) if class.is_unsized() => Some(self.ty(*value)),
            _ => None,
        });
        let shape = unsized_type.filter(|_| op.info().is_alu).unwrap_or(Type::BOOL);
        let typed = |(class, &operand): (&Class, &Operand)| match operand {
            Operand::Value(value) => value,
            literal => {
                let ty = class.fixed().map(|lane| shape.with_lane(lane)).or(unsized_type);
                self.constant(ty.expect("a literal has a sized class or an unsized value beside it"), literal)
            }
        };
        (classes().map(typed).collect(), unsized_type)
    }

    pub fn call(&self, callee: FuncId, args: &[Value], results: &[Type]) -> Values {
        self.emit(Op::Call, args, [callee.as_u32(), 0, 0], results)
    }

    /// A vector of `lanes`, or the only lane itself.
    pub fn vec(&self, lanes: &[Value]) -> Value {
        match lanes {
            [only] => *only,
            _ => self.emit(Op::Vec, lanes, [0; 3], &[self.ty(lanes[0]).with_lanes(lanes.len())])[0],
        }
    }

    pub fn splat(&self, lane: Value, lanes: usize) -> Value {
        self.vec(&[lane; Type::MAX_LANES][..lanes])
    }

    /// One lane of a vector, or a scalar itself.
    pub fn lane(&self, value: Value, lane: usize) -> Value {
        if !self.ty(value).is_vector() {
            return value;
        }
        let known = self.func().producer(value).filter(|inst| inst.op == Op::Vec).map(|inst| inst.args[lane]);
        known.unwrap_or_else(|| self.extract(value, lane as u32))
    }

    pub fn lanes(&self, value: Value) -> Values {
        (0..self.ty(value).lanes()).map(|lane| self.lane(value, lane)).collect()
    }

    /// The bits of a number, as integers of its width.
    pub fn to_bits(&self, value: Value) -> Value {
        self.bitcast(self.ty(value).as_int(), value)
    }

    /// 1 where `condition` holds, and 0 elsewhere.
    pub fn b2i(&self, width: u32, condition: Value) -> Value {
        self.bcsel(condition, self.constant(self.ty(condition).with_lane(Type::int(width)), 1), 0)
    }

    pub fn is_nan(&self, value: Value) -> Value {
        self.fneu(value, value)
    }

    pub fn is_infinite(&self, value: Value) -> Value {
        self.feq(self.fabs(value), f64::INFINITY)
    }

    /// The one of `values` that `index` names at run time. An index out of range gives one of them.
    pub fn pick(&self, values: &[Value], index: Value) -> Value {
        let others = values.iter().zip(0u32..).skip(1);
        others.fold(values[0], |picked, (&value, position)| self.bcsel(self.ieq(index, position), value, picked))
    }

    /// The word of a ballot that starts at the work-item `first`, with the bits of those before `end` set.
    pub fn ballot_word_below(&self, end: Value, first: u32) -> Value {
        let count = self.usub_sat(end, first);
        self.bcsel(self.ult(count, 32), self.inot(self.ishl(self.constant(Type::I32, -1), count)), -1)
    }

    /// Whether an integer address has the tag of private or of local memory.
    pub fn is_in_space(&self, address: Value, space: Space) -> Value {
        let base = if space == Space::Local { Space::LOCAL_BASE } else { Space::PRIVATE_BASE };
        self.ieq(self.ushr(address, Space::TAG_SHIFT), base >> Space::TAG_SHIFT)
    }

    /// A pointer or an integer address, moved by a constant.
    pub fn offset(&self, address: Value, bytes: u64) -> Value {
        match self.ty(address).space() {
            _ if bytes == 0 => address,
            Some(_) => self.ptr_add(address, bytes),
            None => self.iadd(address, bytes),
        }
    }

    pub fn add_block(&self, params: &[Type]) -> Block {
        self.func_mut().add_block(params)
    }

    pub fn params(&self, block: Block) -> Values {
        self.func()[block].params[..].into()
    }

    pub fn terminate(&self, terminator: Terminator) {
        self.func_mut()[self.block()].terminator = terminator;
    }

    /// Builds both arms of a branch and goes on after them, with the values of the arm that ran.
    pub fn if_else(
        &self,
        condition: Value,
        then: impl FnOnce() -> Values,
        otherwise: impl FnOnce() -> Values,
    ) -> Values {
        let then_block = self.add_block(&[]);
        let else_block = self.add_block(&[]);
        let join = self.add_block(&[]);
        self.terminate(Terminator::branch(condition, then_block, else_block));
        self.switch_to(then_block);
        self.terminate(Terminator::jump(Edge::new(join, &then())));
        self.switch_to(else_block);
        let values = otherwise();
        self.terminate(Terminator::jump(Edge::new(join, &values)));
        self.switch_to(join);
        let mut func = self.func_mut();
        func.types(&values).into_iter().map(|ty| func.add_param(join, ty)).collect()
    }

    /// Runs `body` on a state that starts as `initial`, while `test` holds of it. Goes on with the last state.
    pub fn while_loop(
        &self,
        initial: Value,
        test: impl FnOnce(Value) -> Value,
        body: impl FnOnce(Value) -> Value,
    ) -> Value {
        let header = self.add_block(&[self.ty(initial)]);
        let first = self.add_block(&[]);
        let exit = self.add_block(&[]);
        let state = self.params(header)[0];
        self.terminate(Terminator::jump(Edge::new(header, &[initial])));
        self.switch_to(header);
        self.terminate(Terminator::branch(test(state), first, exit));
        self.switch_to(first);
        self.terminate(Terminator::jump(Edge::new(header, &[body(state)])));
        self.switch_to(exit);
        state
    }
}
