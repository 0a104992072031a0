//! Functions: SSA values, instructions and blocks with parameters.
//!
//! Constants and the addresses of variables are values that belong to no block. A block that the entry cannot reach
//! is not part of the function: every walk starts from [`Function::reachable_blocks`].

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Location, Locations, MemType, Op, Space, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A variable in private memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "$");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "func");

/// A variable in local, constant or global memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Global(u32);
entity_impl!(Global, "global");

pub type Values = SmallVec<[Value; 4]>;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    Result(Inst),
    Param(Block),
    /// A scalar's bits, zero-extended.
    Constant(u64),
    /// The address of a private variable.
    Variable(Variable),
    /// The address of a module's variable.
    Global(Global),
}

#[derive(Debug)]
pub struct Instruction {
    pub op: Op,
    pub args: Values,
    /// The constants that the op's row names, then zeros.
    pub indices: [u32; 3],
    pub results: Values,
    pub location: Location,
}

impl Clone for Instruction {
    /// Every pass does this for every instruction, and `SmallVec` would clone value by value.
    #[inline]
    fn clone(&self) -> Instruction {
        let copy = |values: &Values| match values[..] {
            [] => Values::new(),
            [only] => Values::from_buf_and_len([only; 4], 1),
            [first, second] => Values::from_buf_and_len([first, second, first, first], 2),
            _ => Values::from_slice(values),
        };
        Instruction { args: copy(&self.args), results: copy(&self.results), ..*self }
    }
}

impl Instruction {
    /// The result of an op that has exactly one.
    #[inline]
    pub fn result(&self) -> Value {
        self.results[0]
    }

    #[inline]
    pub fn callee(&self) -> Option<FuncId> {
        (self.op == Op::Call).then(|| FuncId::from_u32(self.indices[0]))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(target: Block, args: &[Value]) -> Edge {
        Edge { target, args: args.into() }
    }
}

impl From<Block> for Edge {
    fn from(target: Block) -> Edge {
        Edge::new(target, &[])
    }
}

/// How a terminator chooses among its edges.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// Takes the only edge.
    Jump,
    /// Takes edge 0 if the argument is true, and edge 1 otherwise.
    Branch,
    /// Takes the edge paired with the argument's value, and edge 0 otherwise.
    Switch(Vec<(u64, usize)>),
    Return,
    #[default]
    Unreachable,
}

/// What the structurizer knows of a construct's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    Selection(Block),
    Loop { merge: Block, latch: Block },
}

#[derive(Clone, Debug, Default)]
pub struct Terminator {
    pub flow: Flow,
    pub args: Values,
    pub edges: SmallVec<[Edge; 2]>,
    pub merge: Option<Merge>,
}

impl Terminator {
    pub fn jump(edge: impl Into<Edge>) -> Terminator {
        Terminator { flow: Flow::Jump, edges: smallvec![edge.into()], ..Terminator::default() }
    }

    pub fn branch(condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) -> Terminator {
        let edges = smallvec![if_true.into(), if_false.into()];
        Terminator { flow: Flow::Branch, args: smallvec![condition], edges, merge: None }
    }

    pub fn ret(results: &[Value]) -> Terminator {
        Terminator { flow: Flow::Return, args: results.into(), ..Terminator::default() }
    }

    /// The index of the edge taken when the argument has these bits.
    pub fn edge_for(&self, selector: u64) -> usize {
        match &self.flow {
            Flow::Branch => usize::from(selector == 0),
            Flow::Switch(cases) => cases.iter().find(|case| case.0 == selector).map_or(0, |case| case.1),
            _ => 0,
        }
    }

    pub fn successors(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.edges.iter().map(|edge| edge.target)
    }

    /// Every value used, edge arguments included.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.args.iter().chain(self.edges.iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.args.iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    /// Renames every block that the terminator mentions.
    pub fn map_blocks(&mut self, mut rename: impl FnMut(Block) -> Block) {
        for edge in &mut self.edges {
            edge.target = rename(edge.target);
        }
        self.merge = self.merge.map(|merge| match merge {
            Merge::Selection(merge) => Merge::Selection(rename(merge)),
            Merge::Loop { merge, latch } => Merge::Loop { merge: rename(merge), latch: rename(latch) },
        });
    }
}

/// What is asked of a loop, as by `#pragma unroll`. It never changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Never,
    Fully,
    /// Into this many copies of the body.
    By(u32),
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// For the loop that the block is the header of.
    pub unroll: Option<Unroll>,
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
}

#[derive(Clone, Debug)]
pub struct VariableData {
    pub name: String,
    pub ty: MemType,
    pub align: u64,
    /// The inlined call that it lives in, as an index of [`Function::frames`] plus one, or 0 for the whole function.
    pub frame: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub signature: Signature,
    pub variables: PrimaryMap<Variable, VariableData>,
    /// For each inlined call, the frame that made it, which is an earlier one.
    pub frames: Vec<u32>,
    pub locations: Locations,
    /// Empty for a declaration.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The weight of what [`Function::compact`] has dropped, which still counts toward the limit on work.
    pub(crate) discarded: usize,
    insts: PrimaryMap<Inst, Instruction>,
    values: PrimaryMap<Value, (Type, Def)>,
    interned: FxHashMap<(Type, Def), Value>,
}

impl Function {
    /// The block that takes the function's parameters. No edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn declaration(name: impl Into<String>, signature: Signature) -> Function {
        Function { name: name.into(), signature, ..Function::default() }
    }

    /// The number of instructions ever added, including those that have been replaced or removed.
    pub fn instructions_built(&self) -> usize {
        self.insts.len()
    }

    /// A function with an empty entry block.
    pub fn new(name: impl Into<String>, signature: Signature) -> Function {
        let mut func = Function::declaration(name, signature.clone());
        func.add_block(&signature.params);
        func
    }

    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn params(&self) -> &[Value] {
        &self[Self::ENTRY].params
    }

    pub fn add_block(&mut self, params: &[Type]) -> Block {
        let block = self.blocks.push(BlockData::default());
        for &ty in params {
            self.add_param(block, ty);
        }
        block
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.values.push((ty, Def::Param(block)));
        self[block].params.push(param);
        param
    }

    /// Adds an instruction to the end of `block`.
    pub fn append(&mut self, block: Block, op: Op, args: &[Value], indices: [u32; 3], results: &[Type]) -> Inst {
        let def = Def::Result(self.insts.next_key());
        let results = results.iter().map(|&ty| self.values.push((ty, def))).collect();
        let inst =
            self.insts.push(Instruction { op, args: args.into(), indices, results, location: Location::UNKNOWN });
        self[block].insts.push(inst);
        inst
    }

    /// The one value for a constant or an address.
    pub fn intern(&mut self, ty: Type, def: Def) -> Value {
        *self.interned.entry((ty, def)).or_insert_with(|| self.values.push((ty, def)))
    }

    /// A scalar constant from the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(ty, Def::Constant(bits & ty.mask()))
    }

    pub fn address_of(&mut self, variable: Variable) -> Value {
        self.intern(Type::pointer(Space::Private), Def::Variable(variable))
    }

    /// Declares a private variable and returns its address.
    pub fn add_variable(&mut self, name: impl Into<String>, ty: MemType, align: u64) -> Value {
        let variable =
            self.variables.push(VariableData { name: name.into(), align: align.max(ty.align()), ty, frame: 0 });
        self.address_of(variable)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    pub fn types(&self, values: &[Value]) -> SmallVec<[Type; 4]> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    #[inline]
    pub fn def(&self, value: Value) -> Def {
        self.values[value].1
    }

    /// Changes the type of every value, keeping the bits of constants. The caller mends what is then ill typed.
    pub fn map_types(&mut self, map: impl Fn(Type) -> Type) {
        self.values.values_mut().for_each(|(ty, _)| *ty = map(*ty));
        self.interned = self.interned.values().map(|&value| (self.values[value], value)).collect();
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self.def(value) {
            Def::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The instruction that computes `value`.
    #[inline]
    pub fn producer(&self, value: Value) -> Option<&Instruction> {
        match self.def(value) {
            Def::Result(inst) => Some(&self[inst]),
            _ => None,
        }
    }

    /// Every value ever made, used or not.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (0..self.values.len()).map(Value::new)
    }

    /// Points the addresses of module variables at other ones.
    pub fn map_globals(&mut self, mut rename: impl FnMut(Global) -> Global) {
        self.interned.retain(|(_, def), _| !matches!(def, Def::Global(_)));
        for (value, (ty, def)) in &mut self.values {
            if let Def::Global(global) = def {
                *global = rename(*global);
                self.interned.insert((*ty, *def), value);
            }
        }
    }

    /// The blocks in reverse post-order, where each comes after its dominators.
    pub fn reachable_blocks(&self) -> Vec<Block> {
        if self.is_declaration() {
            return Vec::new();
        }
        let mut seen = SecondaryMap::<Block, bool>::with_capacity(self.blocks.len());
        let mut order = Vec::new();
        let mut stack = vec![(Self::ENTRY, self[Self::ENTRY].terminator.successors())];
        seen[Self::ENTRY] = true;
        while let Some((block, successors)) = stack.last_mut() {
            // Last edge first, so that the reversed order lists the first edge first.
            match successors.next_back() {
                Some(next) if std::mem::replace(&mut seen[next], true) => {}
                Some(next) => stack.push((next, self[next].terminator.successors())),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// The instructions of one block.
    pub fn body(&self, block: Block) -> impl DoubleEndedIterator<Item = &Instruction> {
        self[block].insts.iter().map(|&inst| &self[inst])
    }

    /// Every instruction, with definitions before uses.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.reachable_blocks().into_iter().flat_map(|block| self.body(block))
    }

    /// The operands of a block's instructions and terminator, repeats included.
    pub fn uses_in(&self, block: Block) -> impl Iterator<Item = Value> {
        self.body(block).flat_map(|inst| inst.args.iter().copied()).chain(self[block].terminator.uses())
    }

    /// Every operand in the function, repeats included.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.reachable_blocks().into_iter().flat_map(|block| self.uses_in(block))
    }
}

macro_rules! index_by {
    ($key:ty => $field:ident: $data:ty) => {
        impl Index<$key> for Function {
            type Output = $data;
            #[inline]
            fn index(&self, key: $key) -> &$data {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$field[key]
            }
        }
    };
}

index_by!(Block => blocks: BlockData);
index_by!(Inst => insts: Instruction);
