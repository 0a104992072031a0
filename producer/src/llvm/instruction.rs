//! Instructions. A constant expression is one of the same operations, on constants.

use std::borrow::Cow;

use super::{Attributes, ConstantId, LocalId, Metadata, NodeId, TypeId, Value};

/// A place among the function's blocks.
pub type BlockId = usize;

pub struct Instruction<'a> {
    /// Absent if the result's type is `void`.
    pub result: Option<LocalId>,
    pub operation: Operation<'a>,
    /// Its `!dbg`.
    pub location: Option<NodeId>,
    /// Its `!llvm.loop`, which a branch back to a header may have.
    pub loop_hints: Option<NodeId>,
    /// Where the assembly has it.
    pub line: u32,
}

pub enum Operation<'a> {
    Binary(Binary, Value, Value),
    Negate(Value),
    Freeze(Value),
    Cast(Cast, Value),
    Compare(Predicate, Value, Value),
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    Shuffle {
        first: Value,
        second: Value,
        mask: ConstantId,
    },
    ExtractValue {
        aggregate: Value,
        path: Vec<u32>,
    },
    InsertValue {
        aggregate: Value,
        part: Value,
        path: Vec<u32>,
    },
    /// `getelementptr`.
    ElementAddress {
        element: TypeId,
        base: Value,
        indices: Vec<Value>,
    },
    Alloca {
        ty: TypeId,
        count: Option<Value>,
        align: Option<u64>,
    },
    Load {
        address: Value,
        access: Access,
    },
    Store {
        address: Value,
        value: Value,
        access: Access,
    },
    CompareExchange {
        address: Value,
        expected: Value,
        desired: Value,
        atomicity: Atomicity,
    },
    /// `atomicrmw`.
    Update {
        update: Update,
        address: Value,
        value: Value,
        atomicity: Atomicity,
    },
    Fence(Atomicity),
    Phi(Vec<(Value, BlockId)>),
    Call(Call<'a>),
    /// A record such as `#dbg_declare(...)`, or a call of `llvm.dbg.declare`: both have the kind `declare`. The
    /// record's last operand is the instruction's location, and is not among these.
    Debug {
        kind: String,
        operands: Vec<Metadata<'a>>,
    },
    Jump(BlockId),
    Branch {
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        selector: Value,
        default: BlockId,
        cases: Vec<(ConstantId, BlockId)>,
    },
    Return(Option<Value>),
    Unreachable,
    /// An instruction that has nothing to do with plain data, such as `invoke`. It replaces its function's whole body.
    Unsupported(&'a str),
}

impl Operation<'_> {
    pub fn is_terminator(&self) -> bool {
        use Operation::*;
        matches!(self, Jump(_) | Branch { .. } | Switch { .. } | Return(_) | Unreachable | Unsupported(_))
    }

    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            &Operation::Jump(target) => vec![target],
            &Operation::Branch { if_true, if_false, .. } => vec![if_true, if_false],
            Operation::Switch { default, cases, .. } => cases.iter().map(|case| case.1).chain([*default]).collect(),
            _ => Vec::new(),
        }
    }
}

pub struct Call<'a> {
    pub callee: Callee<'a>,
    pub arguments: Vec<Argument>,
}

pub enum Callee<'a> {
    Value(Value),
    Assembly { template: Cow<'a, [u8]>, constraints: String },
}

pub struct Argument {
    pub value: Value,
    pub attributes: Attributes,
}

#[derive(Clone, Copy, Default)]
pub struct Access {
    pub align: Option<u64>,
    pub is_volatile: bool,
    pub atomicity: Option<Atomicity>,
}

#[derive(Clone, Copy)]
pub struct Atomicity {
    pub order: Order,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
    System,
}

/// Declares an enum whose variants the assembly writes as keywords.
macro_rules! keywords {
    ($name:ident { $($variant:ident = $($word:literal)|+,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant,)*
        }

        impl $name {
            pub fn named(word: &str) -> Option<$name> {
                match word {
                    $($($word)|+ => Some($name::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

keywords!(Binary {
    Add = "add",
    Sub = "sub",
    Mul = "mul",
    UDiv = "udiv",
    SDiv = "sdiv",
    URem = "urem",
    SRem = "srem",
    Shl = "shl",
    LShr = "lshr",
    AShr = "ashr",
    And = "and",
    Or = "or",
    Xor = "xor",
    FAdd = "fadd",
    FSub = "fsub",
    FMul = "fmul",
    FDiv = "fdiv",
    FRem = "frem",
});

impl Binary {
    pub fn takes_floats(self) -> bool {
        matches!(self, Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv | Binary::FRem)
    }
}

keywords!(Cast {
    Truncate = "trunc",
    ZeroExtend = "zext",
    SignExtend = "sext",
    Float = "fptrunc" | "fpext",
    FloatToUnsigned = "fptoui",
    FloatToSigned = "fptosi",
    UnsignedToFloat = "uitofp",
    SignedToFloat = "sitofp",
    PointerToInt = "ptrtoint" | "ptrtoaddr",
    IntToPointer = "inttoptr",
    Bits = "bitcast",
    AddressSpace = "addrspacecast",
});

#[derive(Clone, Copy)]
pub enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

keywords!(IntPredicate {
    Eq = "eq",
    Ne = "ne",
    Ugt = "ugt",
    Uge = "uge",
    Ult = "ult",
    Ule = "ule",
    Sgt = "sgt",
    Sge = "sge",
    Slt = "slt",
    Sle = "sle",
});

keywords!(FloatPredicate {
    False = "false",
    Oeq = "oeq",
    Ogt = "ogt",
    Oge = "oge",
    Olt = "olt",
    Ole = "ole",
    One = "one",
    Ordered = "ord",
    Ueq = "ueq",
    Ugt = "ugt",
    Uge = "uge",
    Ult = "ult",
    Ule = "ule",
    Une = "une",
    Unordered = "uno",
    True = "true",
});

keywords!(Order {
    Relaxed = "unordered" | "monotonic",
    Acquire = "acquire",
    Release = "release",
    AcquireRelease = "acq_rel",
    Sequential = "seq_cst",
});

impl Order {
    /// The weakest order that promises what both do.
    pub fn joined(self, other: Order) -> Order {
        match (self, other) {
            (Order::Sequential, _) | (_, Order::Sequential) => Order::Sequential,
            (Order::Relaxed, order) | (order, Order::Relaxed) => order,
            _ if self == other => self,
            _ => Order::AcquireRelease,
        }
    }
}

keywords!(Update {
    Exchange = "xchg",
    Add = "add",
    Sub = "sub",
    And = "and",
    Nand = "nand",
    Or = "or",
    Xor = "xor",
    SMax = "max",
    SMin = "min",
    UMax = "umax",
    UMin = "umin",
    IncrementWrapping = "uinc_wrap",
    DecrementWrapping = "udec_wrap",
    SubIfNoLess = "usub_cond",
    SubSaturating = "usub_sat",
    FAdd = "fadd",
    FSub = "fsub",
    FMax = "fmax" | "fmaximumnum",
    FMin = "fmin" | "fminimumnum",
    FMaximum = "fmaximum",
    FMinimum = "fminimum",
});

impl Update {
    pub fn takes_floats(self) -> bool {
        use Update::*;
        matches!(self, FAdd | FSub | FMax | FMin | FMaximum | FMinimum)
    }
}
