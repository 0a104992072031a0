//! The one table of OpenCL C's built-in functions: what each name becomes.

use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::{BuiltIn, FPRoundingMode, GroupOperation, Op, OpenclStd100Op as Cl};
use vulclan_ir::ElementType;

use crate::llvm::{Scope, Update};

#[derive(Clone, Copy)]
pub enum Builtin {
    /// An instruction of OpenCL.std, by the kind of the first argument, with its number of operands.
    Numeric {
        signed: Option<Cl>,
        unsigned: Option<Cl>,
        float: Option<Cl>,
        operands: usize,
    },
    /// A test of floats, with its number of operands.
    Relation(Op, usize),
    /// `any` or `all`.
    Signs(Op),
    Dot,
    Convert {
        to: ElementType,
        saturates: bool,
        rounding: Option<FPRoundingMode>,
    },
    VectorLoad(Cl),
    VectorStore(Cl, Option<FPRoundingMode>),
    /// A built-in variable of three dimensions, and what is given for any other.
    InDimension(BuiltIn, u64),
    Variable(BuiltIn),
    Barrier(Scope),
    /// With the order, unless an argument gives that.
    Fence(Option<crate::llvm::Order>),
    FenceOf,
    ToSpace,
    GroupCopy {
        is_strided: bool,
    },
    WaitForCopies,
    Prefetch,
    Atomic {
        operation: Atomic,
        is_c11: bool,
    },
    Collective(Scope, Collective),
    /// An instruction among the active work-items of a sub-group, whose operands are the arguments.
    NonUniform(Op, Option<GroupOperation>),
    /// A reduction or a scan among those, by whether the value is signed, unsigned or a float.
    NonUniformCombine([Op; 3], GroupOperation),
    /// An instruction on the bits of an integer, with its number of operands.
    Bits(Op, usize),
    /// A dot product of integers, which is added to a third argument if `accumulates`. One of packed bytes has the
    /// signs of its operands in its name.
    IntegerDot {
        accumulates: bool,
        packed: Option<[bool; 2]>,
    },
    Image(ImageFunction),
    Sampler,
    Printf,
}

#[derive(Clone, Copy)]
pub enum Atomic {
    /// By whether the object is signed, unsigned or a float.
    Update([Update; 3]),
    Step(Update),
    /// OpenCL 1.x's, which takes the expected value and gives the old one.
    CompareExchange,
    /// C11's, which has the expected value in memory and says whether it was found.
    CompareExchangeThrough,
    Load,
    Store,
    Init,
    SetFlag,
    ClearFlag,
}

#[derive(Clone, Copy)]
pub enum Collective {
    Vote(Op),
    Broadcast,
    /// By whether the value is signed, unsigned or a float.
    Combine([Op; 3], GroupOperation),
}

#[derive(Clone, Copy)]
pub enum ImageFunction {
    Read,
    Write,
    Size {
        axis: u32,
    },
    Sizes,
    Layers,
    /// The query, and OpenCL's constant for its first answer.
    Property(Op, u32),
}

/// The instructions of OpenCL.std up to this one work on floats, and have the names of their functions.
const LAST_FLOAT_INSTRUCTION: u32 = Cl::fast_normalize as u32;
const CLK_R: u32 = 0x10b0;
const CLK_SNORM_INT8: u32 = 0x10d0;

/// With its number of operands.
pub fn float_instruction(name: &str) -> Option<(Cl, usize)> {
    let grammar = OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|grammar| grammar.opname == name)?;
    let number = Some(u32::from(grammar.opcode)).filter(|&number| number <= LAST_FLOAT_INSTRUCTION)?;
    Some((Cl::from_u32(number)?, grammar.operands.len()))
}

/// The functions whose names are not mangled.
pub fn find_plain(name: &str) -> Option<Builtin> {
    match name {
        "printf" => Some(Builtin::Printf),
        "__to_global" | "__to_local" | "__to_private" => Some(Builtin::ToSpace),
        crate::signature::SAMPLER_INITIALIZER => Some(Builtin::Sampler),
        _ => None,
    }
}

pub fn find(name: &str) -> Option<Builtin> {
    use crate::llvm::Order;
    use Builtin::*;
    let numeric =
        |signed, unsigned, float, operands| Numeric { signed: Some(signed), unsigned: Some(unsigned), float, operands };
    let integer = |signed, unsigned, operands| numeric(signed, unsigned, None, operands);
    let any_kind = |instruction, operands| numeric(instruction, instruction, Some(instruction), operands);
    Some(match name {
        "abs" => integer(Cl::s_abs, Cl::u_abs, 1),
        "abs_diff" => integer(Cl::s_abs_diff, Cl::u_abs_diff, 2),
        "add_sat" => integer(Cl::s_add_sat, Cl::u_add_sat, 2),
        "sub_sat" => integer(Cl::s_sub_sat, Cl::u_sub_sat, 2),
        "hadd" => integer(Cl::s_hadd, Cl::u_hadd, 2),
        "rhadd" => integer(Cl::s_rhadd, Cl::u_rhadd, 2),
        "mul_hi" => integer(Cl::s_mul_hi, Cl::u_mul_hi, 2),
        "mad_hi" => integer(Cl::s_mad_hi, Cl::u_mad_hi, 3),
        "mad_sat" => integer(Cl::s_mad_sat, Cl::u_mad_sat, 3),
        "mul24" => integer(Cl::s_mul24, Cl::u_mul24, 2),
        "mad24" => integer(Cl::s_mad24, Cl::u_mad24, 3),
        "upsample" => integer(Cl::s_upsample, Cl::u_upsample, 2),
        "rotate" => integer(Cl::rotate, Cl::rotate, 2),
        "clz" => integer(Cl::clz, Cl::clz, 1),
        "ctz" => integer(Cl::ctz, Cl::ctz, 1),
        "popcount" => integer(Cl::popcount, Cl::popcount, 1),
        "nan" => integer(Cl::nan, Cl::nan, 1),
        "max" => numeric(Cl::s_max, Cl::u_max, Some(Cl::fmax_common), 2),
        "min" => numeric(Cl::s_min, Cl::u_min, Some(Cl::fmin_common), 2),
        "clamp" => numeric(Cl::s_clamp, Cl::u_clamp, Some(Cl::fclamp), 3),
        "select" => any_kind(Cl::select, 3),
        "bitselect" => any_kind(Cl::bitselect, 3),
        "shuffle" => any_kind(Cl::shuffle, 2),
        "shuffle2" => any_kind(Cl::shuffle2, 3),
        "dot" => Dot,
        "dot_acc_sat" => IntegerDot { accumulates: true, packed: None },
        "bitfield_insert" => Bits(Op::BitFieldInsert, 4),
        "bitfield_extract_signed" => Bits(Op::BitFieldSExtract, 3),
        "bitfield_extract_unsigned" => Bits(Op::BitFieldUExtract, 3),
        "bit_reverse" => Bits(Op::BitReverse, 1),

        "isequal" => Relation(Op::FOrdEqual, 2),
        "isnotequal" => Relation(Op::FUnordNotEqual, 2),
        "isgreater" => Relation(Op::FOrdGreaterThan, 2),
        "isgreaterequal" => Relation(Op::FOrdGreaterThanEqual, 2),
        "isless" => Relation(Op::FOrdLessThan, 2),
        "islessequal" => Relation(Op::FOrdLessThanEqual, 2),
        "islessgreater" => Relation(Op::FOrdNotEqual, 2),
        "isordered" => Relation(Op::Ordered, 2),
        "isunordered" => Relation(Op::Unordered, 2),
        "isfinite" => Relation(Op::IsFinite, 1),
        "isinf" => Relation(Op::IsInf, 1),
        "isnan" => Relation(Op::IsNan, 1),
        "isnormal" => Relation(Op::IsNormal, 1),
        "signbit" => Relation(Op::SignBitSet, 1),
        "any" => Signs(Op::Any),
        "all" => Signs(Op::All),

        "get_global_id" => InDimension(BuiltIn::GlobalInvocationId, 0),
        "get_local_id" => InDimension(BuiltIn::LocalInvocationId, 0),
        "get_group_id" => InDimension(BuiltIn::WorkgroupId, 0),
        "get_global_offset" => InDimension(BuiltIn::GlobalOffset, 0),
        "get_global_size" => InDimension(BuiltIn::GlobalSize, 1),
        "get_local_size" => InDimension(BuiltIn::WorkgroupSize, 1),
        "get_enqueued_local_size" => InDimension(BuiltIn::EnqueuedWorkgroupSize, 1),
        "get_num_groups" => InDimension(BuiltIn::NumWorkgroups, 1),
        "get_work_dim" => Variable(BuiltIn::WorkDim),
        "get_global_linear_id" => Variable(BuiltIn::GlobalLinearId),
        "get_local_linear_id" => Variable(BuiltIn::LocalInvocationIndex),
        "get_sub_group_size" => Variable(BuiltIn::SubgroupSize),
        "get_max_sub_group_size" => Variable(BuiltIn::SubgroupMaxSize),
        "get_num_sub_groups" => Variable(BuiltIn::NumSubgroups),
        "get_enqueued_num_sub_groups" => Variable(BuiltIn::NumEnqueuedSubgroups),
        "get_sub_group_id" => Variable(BuiltIn::SubgroupId),
        "get_sub_group_local_id" => Variable(BuiltIn::SubgroupLocalInvocationId),
        "get_sub_group_eq_mask" => Variable(BuiltIn::SubgroupEqMask),
        "get_sub_group_ge_mask" => Variable(BuiltIn::SubgroupGeMask),
        "get_sub_group_gt_mask" => Variable(BuiltIn::SubgroupGtMask),
        "get_sub_group_le_mask" => Variable(BuiltIn::SubgroupLeMask),
        "get_sub_group_lt_mask" => Variable(BuiltIn::SubgroupLtMask),

        "barrier" | "work_group_barrier" => Barrier(Scope::WorkGroup),
        "sub_group_barrier" => Barrier(Scope::SubGroup),
        "mem_fence" => Fence(Some(Order::AcquireRelease)),
        "read_mem_fence" => Fence(Some(Order::Acquire)),
        "write_mem_fence" => Fence(Some(Order::Release)),
        "atomic_work_item_fence" => Fence(None),
        "get_fence" => FenceOf,
        "async_work_group_copy" => GroupCopy { is_strided: false },
        "async_work_group_strided_copy" => GroupCopy { is_strided: true },
        "wait_group_events" => WaitForCopies,
        "prefetch" => Prefetch,
        "printf" => Printf,

        "read_imagef" | "read_imagei" | "read_imageui" | "read_imageh" => Image(ImageFunction::Read),
        "write_imagef" | "write_imagei" | "write_imageui" | "write_imageh" => Image(ImageFunction::Write),
        "get_image_width" => Image(ImageFunction::Size { axis: 0 }),
        "get_image_height" => Image(ImageFunction::Size { axis: 1 }),
        "get_image_depth" => Image(ImageFunction::Size { axis: 2 }),
        "get_image_dim" => Image(ImageFunction::Sizes),
        "get_image_array_size" => Image(ImageFunction::Layers),
        "get_image_channel_order" => Image(ImageFunction::Property(Op::ImageQueryOrder, CLK_R)),
        "get_image_channel_data_type" => Image(ImageFunction::Property(Op::ImageQueryFormat, CLK_SNORM_INT8)),

        // Only OpenCL.std has these names, so a function that has one is the program's.
        "fclamp" | "fmax_common" | "fmin_common" => return None,
        _ if let Some((start @ ("dot" | "dot_acc_sat"), signs)) = name.split_once("_4x8packed_") => {
            IntegerDot { accumulates: start != "dot", packed: Some([signs.starts_with('s'), signs.get(1..2)? == "s"]) }
        }
        _ if let Some(rest) = name.strip_prefix("convert_") => conversion(rest)?,
        _ if let Some(rest) = name.strip_prefix("vload") => vector_access(rest, true)?,
        _ if let Some(rest) = name.strip_prefix("vstore") => vector_access(rest, false)?,
        _ if let Some(rest) = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) => atomic(rest)?,
        _ if let Some(rest) = name.strip_prefix("work_group_") => Collective(Scope::WorkGroup, collective(rest)?),
        _ if let Some(rest) = name.strip_prefix("sub_group_") => {
            collective(rest).map(|collective| Collective(Scope::SubGroup, collective)).or_else(|| non_uniform(rest))?
        }
        _ => {
            let (instruction, operands) = float_instruction(name)?;
            Numeric { signed: None, unsigned: None, float: Some(instruction), operands }
        }
    })
}

/// Takes an ending such as `_rte` off a name.
fn without_rounding(name: &str) -> (&str, Option<FPRoundingMode>) {
    match name.rsplit_once('_') {
        Some((rest, "rte")) => (rest, Some(FPRoundingMode::RTE)),
        Some((rest, "rtz")) => (rest, Some(FPRoundingMode::RTZ)),
        Some((rest, "rtp")) => (rest, Some(FPRoundingMode::RTP)),
        Some((rest, "rtn")) => (rest, Some(FPRoundingMode::RTN)),
        _ => (name, None),
    }
}

/// Reads a name such as `uchar4_sat_rte`.
fn conversion(name: &str) -> Option<Builtin> {
    let (name, rounding) = without_rounding(name);
    let plain = name.strip_suffix("_sat");
    Some(Builtin::Convert { to: ElementType::named(plain.unwrap_or(name))?, saturates: plain.is_some(), rounding })
}

/// Reads what follows `vload` or `vstore`, such as `a_half4_rtz`.
fn vector_access(name: &str, is_load: bool) -> Option<Builtin> {
    let (name, rounding) = without_rounding(name);
    let form = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let [load, store, rounded] = match (form, &name[form.len()..]) {
        ("_half" | "a_half", "") => [Cl::vload_half, Cl::vstore_half, Cl::vstore_half_r],
        (_, lanes) if !matches!(lanes, "2" | "3" | "4" | "8" | "16") => return None,
        ("", _) if rounding.is_none() => [Cl::vloadn, Cl::vstoren, Cl::vstoren],
        ("_half", _) => [Cl::vload_halfn, Cl::vstore_halfn, Cl::vstore_halfn_r],
        ("a_half", _) => [Cl::vloada_halfn, Cl::vstorea_halfn, Cl::vstorea_halfn_r],
        _ => return None,
    };
    match rounding {
        None if is_load => Some(Builtin::VectorLoad(load)),
        None => Some(Builtin::VectorStore(store, None)),
        Some(_) => (!is_load).then_some(Builtin::VectorStore(rounded, rounding)),
    }
}

/// Reads what follows `atomic_` or `atom_`.
fn atomic(name: &str) -> Option<Builtin> {
    let name = name.strip_suffix("_explicit").unwrap_or(name);
    let fetched = name.strip_prefix("fetch_");
    let (operation, is_c11) = match fetched.unwrap_or(name) {
        "add" => (Atomic::Update([Update::Add, Update::Add, Update::FAdd]), false),
        "sub" => (Atomic::Update([Update::Sub, Update::Sub, Update::FSub]), false),
        "min" => (Atomic::Update([Update::SMin, Update::UMin, Update::FMin]), false),
        "max" => (Atomic::Update([Update::SMax, Update::UMax, Update::FMax]), false),
        "and" => (Atomic::Update([Update::And; 3]), false),
        "or" => (Atomic::Update([Update::Or; 3]), false),
        "xor" => (Atomic::Update([Update::Xor; 3]), false),
        "xchg" => (Atomic::Update([Update::Exchange; 3]), false),
        "inc" => (Atomic::Step(Update::Add), false),
        "dec" => (Atomic::Step(Update::Sub), false),
        "cmpxchg" => (Atomic::CompareExchange, false),
        "exchange" => (Atomic::Update([Update::Exchange; 3]), true),
        "compare_exchange_strong" | "compare_exchange_weak" => (Atomic::CompareExchangeThrough, true),
        "load" => (Atomic::Load, true),
        "store" => (Atomic::Store, true),
        "init" => (Atomic::Init, false),
        "flag_test_and_set" => (Atomic::SetFlag, true),
        "flag_clear" => (Atomic::ClearFlag, true),
        _ => return None,
    };
    Some(Builtin::Atomic { operation, is_c11: is_c11 || fetched.is_some() })
}

/// Splits a name such as `scan_inclusive_add`.
fn group_operation(name: &str) -> Option<(GroupOperation, &str)> {
    let starts = [
        ("reduce_", GroupOperation::Reduce),
        ("scan_inclusive_", GroupOperation::InclusiveScan),
        ("scan_exclusive_", GroupOperation::ExclusiveScan),
    ];
    starts.into_iter().find_map(|(start, operation)| Some((operation, name.strip_prefix(start)?)))
}

/// Reads what follows `work_group_` or `sub_group_`.
fn collective(name: &str) -> Option<Collective> {
    Some(match (name, group_operation(name)) {
        ("all", _) => Collective::Vote(Op::GroupAll),
        ("any", _) => Collective::Vote(Op::GroupAny),
        ("broadcast", _) => Collective::Broadcast,
        (_, Some((kind, "add"))) => Collective::Combine([Op::GroupIAdd, Op::GroupIAdd, Op::GroupFAdd], kind),
        (_, Some((kind, "min"))) => Collective::Combine([Op::GroupSMin, Op::GroupUMin, Op::GroupFMin], kind),
        (_, Some((kind, "max"))) => Collective::Combine([Op::GroupSMax, Op::GroupUMax, Op::GroupFMax], kind),
        _ => return None,
    })
}

/// Reads what follows `sub_group_` in the extensions for votes, ballots, shuffles and arithmetic.
fn non_uniform(name: &str) -> Option<Builtin> {
    let counting = |operation| Some(Builtin::NonUniform(Op::GroupNonUniformBallotBitCount, Some(operation)));
    let op = match name {
        "elect" => Op::GroupNonUniformElect,
        "non_uniform_all" => Op::GroupNonUniformAll,
        "non_uniform_any" => Op::GroupNonUniformAny,
        "non_uniform_all_equal" => Op::GroupNonUniformAllEqual,
        "broadcast_first" => Op::GroupNonUniformBroadcastFirst,
        "ballot" => Op::GroupNonUniformBallot,
        "inverse_ballot" => Op::GroupNonUniformInverseBallot,
        "ballot_bit_extract" => Op::GroupNonUniformBallotBitExtract,
        "ballot_bit_count" => return counting(GroupOperation::Reduce),
        "ballot_inclusive_scan" => return counting(GroupOperation::InclusiveScan),
        "ballot_exclusive_scan" => return counting(GroupOperation::ExclusiveScan),
        "ballot_find_lsb" => Op::GroupNonUniformBallotFindLSB,
        "ballot_find_msb" => Op::GroupNonUniformBallotFindMSB,
        // SPIR-V's own broadcast takes only a constant before version 1.5.
        "shuffle" | "non_uniform_broadcast" => Op::GroupNonUniformShuffle,
        "shuffle_xor" => Op::GroupNonUniformShuffleXor,
        "shuffle_up" => Op::GroupNonUniformShuffleUp,
        "shuffle_down" => Op::GroupNonUniformShuffleDown,
        "rotate" | "clustered_rotate" => Op::GroupNonUniformRotateKHR,
        _ => return non_uniform_combination(name),
    };
    Some(Builtin::NonUniform(op, None))
}

fn non_uniform_combination(name: &str) -> Option<Builtin> {
    let (operation, name) = match name.strip_prefix("clustered_reduce_") {
        Some(rest) => (GroupOperation::ClusteredReduce, rest),
        None => group_operation(name.strip_prefix("non_uniform_")?)?,
    };
    let ops = match name {
        "add" => [Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformFAdd],
        "mul" => [Op::GroupNonUniformIMul, Op::GroupNonUniformIMul, Op::GroupNonUniformFMul],
        "min" => [Op::GroupNonUniformSMin, Op::GroupNonUniformUMin, Op::GroupNonUniformFMin],
        "max" => [Op::GroupNonUniformSMax, Op::GroupNonUniformUMax, Op::GroupNonUniformFMax],
        "and" => [Op::GroupNonUniformBitwiseAnd; 3],
        "or" => [Op::GroupNonUniformBitwiseOr; 3],
        "xor" => [Op::GroupNonUniformBitwiseXor; 3],
        "logical_and" => [Op::GroupNonUniformLogicalAnd; 3],
        "logical_or" => [Op::GroupNonUniformLogicalOr; 3],
        "logical_xor" => [Op::GroupNonUniformLogicalXor; 3],
        _ => return None,
    };
    Some(Builtin::NonUniformCombine(ops, operation))
}
