//! The op table. Names follow Mesa's NIR wherever it has the op, and OpenCL C for the maths library.
//!
//! An ALU row's meaning sees `w`, the width of its unsized sources, and `to`, that of its result. Integers are
//! computed at 64 bits and wrapped. Floats are computed as doubles and rounded, which for singles and halves gives the
//! correctly rounded sum, product, quotient and root. Accuracy is from the OpenCL C specification, "Relative Error as
//! ULPs".

use super::classes::{self, Class, Lane};
use super::define::{define_ops, result_of};
use super::indices::{Index, IndexValue, type_of};
use super::meaning as m;
use super::{OpInfo, Widths};
use crate::float::{Format, Rounding};
use crate::{Builder, Instruction, Operand, Type, Value};

define_ops! {
    alu |w, to| {
        IAdd iadd(a: Uint, b: Uint) -> Uint [commutative] = a.wrapping_add(b);
        ISub isub(a: Uint, b: Uint) -> Uint = a.wrapping_sub(b);
        IMul imul(a: Uint, b: Uint) -> Uint [commutative] = a.wrapping_mul(b);
        INeg ineg(a: Int) -> Int = a.wrapping_neg();
        IAbs iabs(a: Int) -> Int = a.wrapping_abs();
        /// OpenCL leaves division by zero and overflow unspecified, so a device need not give the values here.
        IDiv idiv(a: Int, b: Int) -> Int = if b == 0 { 0 } else { a.wrapping_div(b) };
        UDiv udiv(a: Uint, b: Uint) -> Uint = a.checked_div(b).unwrap_or(u64::MAX);
        /// The remainder with the sign of `a`.
        IRem irem(a: Int, b: Int) -> Int = m::remainder(a, b);
        /// The remainder with the sign of `b`.
        IMod imod(a: Int, b: Int) -> Int = m::modulus(a, b);
        UMod umod(a: Uint, b: Uint) -> Uint = a.checked_rem(b).unwrap_or(u64::MAX);
        IMin imin(a: Int, b: Int) -> Int [commutative] = a.min(b);
        IMax imax(a: Int, b: Int) -> Int [commutative] = a.max(b);
        UMin umin(a: Uint, b: Uint) -> Uint [commutative] = a.min(b);
        UMax umax(a: Uint, b: Uint) -> Uint [commutative] = a.max(b);
        IMulHigh imul_high(a: Int, b: Int) -> Int [commutative] = ((i128::from(a) * i128::from(b)) >> w) as i64;
        UMulHigh umul_high(a: Uint, b: Uint) -> Uint [commutative] = ((u128::from(a) * u128::from(b)) >> w) as u64;
        IAddSat iadd_sat(a: Int, b: Int) -> Int [commutative] = m::clamp_signed(i128::from(a) + i128::from(b), w);
        UAddSat uadd_sat(a: Uint, b: Uint) -> Uint [commutative] = m::clamp_unsigned(u128::from(a) + u128::from(b), w);
        ISubSat isub_sat(a: Int, b: Int) -> Int = m::clamp_signed(i128::from(a) - i128::from(b), w);
        USubSat usub_sat(a: Uint, b: Uint) -> Uint = a.saturating_sub(b);
        IMadSat imad_sat(a: Int, b: Int, c: Int) -> Int [commutative] =
            m::clamp_signed(i128::from(a) * i128::from(b) + i128::from(c), w);
        UMadSat umad_sat(a: Uint, b: Uint, c: Uint) -> Uint [commutative] =
            m::clamp_unsigned(u128::from(a) * u128::from(b) + u128::from(c), w);
        /// Half the sum, rounded down, with no overflow.
        IHAdd ihadd(a: Int, b: Int) -> Int [commutative] = ((i128::from(a) + i128::from(b)) >> 1) as i64;
        UHAdd uhadd(a: Uint, b: Uint) -> Uint [commutative] = ((u128::from(a) + u128::from(b)) >> 1) as u64;
        /// Half the sum, rounded up, with no overflow.
        IRHAdd irhadd(a: Int, b: Int) -> Int [commutative] = ((i128::from(a) + i128::from(b) + 1) >> 1) as i64;
        URHAdd urhadd(a: Uint, b: Uint) -> Uint [commutative] = ((u128::from(a) + u128::from(b) + 1) >> 1) as u64;
        UAbsISub uabs_isub(a: Int, b: Int) -> Uint [commutative] = a.abs_diff(b);
        UAbsUSub uabs_usub(a: Uint, b: Uint) -> Uint [commutative] = a.abs_diff(b);
        UAddCarry uadd_carry(a: Uint, b: Uint) -> Uint [commutative] = ((u128::from(a) + u128::from(b)) >> w) as u64;
        USubBorrow usub_borrow(a: Uint, b: Uint) -> Uint = u64::from(a < b);

        /// The dot product of the four bytes of `a` and of `b`, plus `c`.
        SDot4x8 sdot_4x8_iadd(a: Uint32, b: Uint32, c: Int32) -> Int32 [commutative] =
            m::dot(a, b, [true, true]).wrapping_add(c);
        UDot4x8 udot_4x8_uadd(a: Uint32, b: Uint32, c: Int32) -> Int32 [commutative] =
            m::dot(a, b, [false, false]).wrapping_add(c);
        /// The bytes of `a` are signed, and those of `b` are not.
        SUDot4x8 sudot_4x8_iadd(a: Uint32, b: Uint32, c: Int32) -> Int32 = m::dot(a, b, [true, false]).wrapping_add(c);
        SDot4x8Sat sdot_4x8_iadd_sat(a: Uint32, b: Uint32, c: Int32) -> Int32 [commutative] =
            m::dot(a, b, [true, true]).saturating_add(c);
        UDot4x8Sat udot_4x8_uadd_sat(a: Uint32, b: Uint32, c: Uint32) -> Uint32 [commutative] =
            (c as u32).saturating_add(m::dot(a, b, [false, false]) as u32).into();
        SUDot4x8Sat sudot_4x8_iadd_sat(a: Uint32, b: Uint32, c: Int32) -> Int32 =
            m::dot(a, b, [true, false]).saturating_add(c);

        IAnd iand(a: Bits, b: Bits) -> Bits [commutative] = a & b;
        IOr ior(a: Bits, b: Bits) -> Bits [commutative] = a | b;
        IXor ixor(a: Bits, b: Bits) -> Bits [commutative] = a ^ b;
        INot inot(a: Bits) -> Bits = !a;
        /// Shifts and rotations take their count modulo the width.
        IShl ishl(a: Uint, count: Uint32) -> Uint = a << m::count(count, w);
        IShr ishr(a: Int, count: Uint32) -> Int = a >> m::count(count, w);
        UShr ushr(a: Uint, count: Uint32) -> Uint = a >> m::count(count, w);
        URol urol(a: Uint, count: Uint32) -> Uint = a << m::count(count, w) | a >> m::count(count.wrapping_neg(), w);
        URor uror(a: Uint, count: Uint32) -> Uint = a >> m::count(count, w) | a << m::count(count.wrapping_neg(), w);
        BitCount bit_count(a: Uint) -> Uint32 = a.count_ones().into();
        UClz uclz(a: Uint) -> Uint32 = (a.leading_zeros() - (64 - w)).into();
        /// The position of the highest set bit, or -1.
        UFindMsb ufind_msb(a: Uint) -> Int32 = 63 - a.leading_zeros() as i32;
        /// The position of the lowest set bit, or -1.
        FindLsb find_lsb(a: Uint) -> Int32 = if a == 0 { -1 } else { a.trailing_zeros() as i32 };
        BitfieldReverse bitfield_reverse(a: Uint) -> Uint = a.reverse_bits() >> (64 - w);
        BitfieldSelect bitfield_select(mask: Uint, set: Uint, clear: Uint) -> Uint = (mask & set) | (!mask & clear);

        IEq ieq(a: Bits, b: Bits) -> Bool [commutative] = a == b;
        INe ine(a: Bits, b: Bits) -> Bool [commutative] = a != b;
        ILt ilt(a: Int, b: Int) -> Bool = a < b;
        IGe ige(a: Int, b: Int) -> Bool = a >= b;
        ULt ult(a: Uint, b: Uint) -> Bool = a < b;
        UGe uge(a: Uint, b: Uint) -> Bool = a >= b;
        FEq feq(a: Float, b: Float) -> Bool [commutative] = a == b;
        /// Unequal or unordered.
        FNeu fneu(a: Float, b: Float) -> Bool [commutative] = a != b;
        FLt flt(a: Float, b: Float) -> Bool = a < b;
        FGe fge(a: Float, b: Float) -> Bool = a >= b;
        BCSel bcsel(condition: Bool, a: Any, b: Any) -> Any = if condition { a } else { b };

        FAdd fadd(a: Float, b: Float) -> Float [commutative] = a + b;
        FSub fsub(a: Float, b: Float) -> Float = a - b;
        FMul fmul(a: Float, b: Float) -> Float [commutative] = a * b;
        FDiv fdiv(a: Float, b: Float) -> Float [ulp(2.5, 0.0)] = a / b;
        FSqrt fsqrt(a: Float) -> Float [ulp(3.0, 0.0)] = a.sqrt();
        FRsq frsq(a: Float) -> Float [ulp(2.0, 2.0)] = pxfm::f_rsqrt(a);
        /// `a * b + c` with one rounding.
        FFma ffma(a: Float, b: Float, c: Float) -> Float [commutative] = m::fma(a, b, c, w);
        /// `a * b + c`, which a device may fuse or not.
        FMad fmad(a: Float, b: Float, c: Float) -> Float [commutative] = m::rounded(a * b, w) + c;
        FNeg fneg(a: FloatBits) -> FloatBits = a ^ Format(w).sign_bit();
        FAbs fabs(a: FloatBits) -> FloatBits = a & !Format(w).sign_bit();
        FCopySign fcopysign(a: FloatBits, sign: FloatBits) -> FloatBits = a ^ ((a ^ sign) & Format(w).sign_bit());
        /// The lesser source, or the one that is not a NaN.
        FMin fmin(a: Float, b: Float) -> Float = if a < b || b.is_nan() { a } else { b };
        FMax fmax(a: Float, b: Float) -> Float = if a > b || b.is_nan() { a } else { b };
        /// Clamps to [0, 1]. A NaN gives 0.
        FSat fsat(a: Float) -> Float = if a > 0.0 { a.min(1.0) } else { 0.0 };
        /// ±1, or the zero that it is given. A NaN gives 0.
        FSign fsign(a: Float) -> Float = if a.is_nan() { 0.0 } else if a == 0.0 { a } else { a.signum() };
        FFloor ffloor(a: Float) -> Float = a.floor();
        FCeil fceil(a: Float) -> Float = a.ceil();
        FTrunc ftrunc(a: Float) -> Float = a.trunc();
        FRoundEven fround_even(a: Float) -> Float = a.round_ties_even();
        /// Rounds with ties away from zero.
        FRound fround(a: Float) -> Float = a.round();
        NextAfter nextafter(a: FloatBits, toward: FloatBits) -> FloatBits = m::next_after(a, toward, Format(w));

        /// The device's own approximations.
        FRcp frcp(a: Float) -> Float [ulp(8192.0, 8192.0)] = 1.0 / a;
        FExp2 fexp2(a: Float) -> Float [ulp(8192.0, 8192.0)] = pxfm::f_exp2(a);
        FLog2 flog2(a: Float) -> Float [native] = pxfm::f_log2(a);
        FSin fsin(a: Float) -> Float [native] = pxfm::f_sin(a);
        FCos fcos(a: Float) -> Float [native] = pxfm::f_cos(a);

        I2I i2i<width>(a: Int) -> ToInt = a as u64;
        U2U u2u<width>(a: Uint) -> ToInt = a;
        /// Truncates. OpenCL leaves the result unspecified when it does not fit.
        F2I f2i<width>(a: Float) -> ToInt = m::clamp_signed(a as i128, to) as u64;
        F2U f2u<width>(a: Float) -> ToInt = m::clamp_unsigned(a as u128, to);
        /// Truncates and clamps. A NaN gives 0.
        F2ISat f2i_sat<width>(a: Float) -> ToInt = m::clamp_signed(a as i128, to) as u64;
        F2USat f2u_sat<width>(a: Float) -> ToInt = m::clamp_unsigned(a as u128, to);
        I2F i2f<width>(a: Int) -> ToFloat = Format(to).round(a < 0, a.unsigned_abs(), 0, Rounding::NearestEven);
        I2FRtz i2f_rtz<width>(a: Int) -> ToFloat = Format(to).round(a < 0, a.unsigned_abs(), 0, Rounding::Zero);
        I2FRu i2f_ru<width>(a: Int) -> ToFloat = Format(to).round(a < 0, a.unsigned_abs(), 0, Rounding::Up);
        I2FRd i2f_rd<width>(a: Int) -> ToFloat = Format(to).round(a < 0, a.unsigned_abs(), 0, Rounding::Down);
        U2F u2f<width>(a: Uint) -> ToFloat = Format(to).round(false, a, 0, Rounding::NearestEven);
        U2FRtz u2f_rtz<width>(a: Uint) -> ToFloat = Format(to).round(false, a, 0, Rounding::Zero);
        U2FRu u2f_ru<width>(a: Uint) -> ToFloat = Format(to).round(false, a, 0, Rounding::Up);
        F2F f2f<width>(a: Float) -> ToFloat = Format(to).encode(a);
        F2FRtz f2f_rtz<width>(a: Float) -> ToFloat = Format(to).encode_rounded(a, Rounding::Zero);
        F2FRu f2f_ru<width>(a: Float) -> ToFloat = Format(to).encode_rounded(a, Rounding::Up);
        F2FRd f2f_rd<width>(a: Float) -> ToFloat = Format(to).encode_rounded(a, Rounding::Down);

        Acos acos(a: Float) -> Float [library(4.0)] = pxfm::f_acos(a);
        Acosh acosh(a: Float) -> Float [library(4.0)] = pxfm::f_acosh(a);
        Acospi acospi(a: Float) -> Float [library(5.0)] = pxfm::f_acospi(a);
        Asin asin(a: Float) -> Float [library(4.0)] = pxfm::f_asin(a);
        Asinh asinh(a: Float) -> Float [library(4.0)] = pxfm::f_asinh(a);
        Asinpi asinpi(a: Float) -> Float [library(5.0)] = pxfm::f_asinpi(a);
        Atan atan(a: Float) -> Float [library(5.0)] = pxfm::f_atan(a);
        Atan2 atan2(y: Float, x: Float) -> Float [library(6.0)] = pxfm::f_atan2(y, x);
        Atanh atanh(a: Float) -> Float [library(5.0)] = pxfm::f_atanh(a);
        Atanpi atanpi(a: Float) -> Float [library(5.0)] = pxfm::f_atanpi(a);
        Atan2pi atan2pi(y: Float, x: Float) -> Float [library(6.0)] = pxfm::f_atan2pi(y, x);
        Cbrt cbrt(a: Float) -> Float [library(2.0)] = pxfm::f_cbrt(a);
        Cos cos(a: Float) -> Float [library(4.0)] = pxfm::f_cos(a);
        Cosh cosh(a: Float) -> Float [library(4.0)] = pxfm::f_cosh(a);
        Cospi cospi(a: Float) -> Float [library(4.0)] = pxfm::f_cospi(a);
        Erf erf(a: Float) -> Float [library(16.0)] = pxfm::f_erf(a);
        Erfc erfc(a: Float) -> Float [library(16.0)] = pxfm::f_erfc(a);
        Exp exp(a: Float) -> Float [library(3.0)] = pxfm::f_exp(a);
        Exp2 exp2(a: Float) -> Float [library(3.0)] = pxfm::f_exp2(a);
        Exp10 exp10(a: Float) -> Float [library(3.0)] = pxfm::f_exp10(a);
        Expm1 expm1(a: Float) -> Float [library(3.0)] = pxfm::f_expm1(a);
        Fmod fmod(a: Float, b: Float) -> Float [library(0.0)] = libm::fmod(a, b);
        FrexpSig frexp_sig(a: Float) -> Float [library(0.0)] = libm::frexp(a).0;
        FrexpExp frexp_exp(a: Float) -> Int32 [library(0.0)] = libm::frexp(a).1;
        Hypot hypot(a: Float, b: Float) -> Float [library(4.0)] = libm::hypot(a, b);
        Ilogb ilogb(a: Float) -> Int32 [library(0.0)] = if a.is_nan() { i32::MAX } else { libm::ilogb(a) };
        Ldexp ldexp(a: Float, exponent: Int32) -> Float [library(0.0)] = libm::scalbn(a, exponent);
        /// OpenCL sets no bound here, since the function has roots that no cheap method resolves.
        Lgamma lgamma(a: Float) -> Float [library(64.0), absolute(1e-5)] = libm::lgamma(a);
        LgammaSign lgamma_sign(a: Float) -> Int32 [library(0.0)] = m::gamma_sign(a);
        Log log(a: Float) -> Float [library(3.0)] = pxfm::f_log(a);
        Log2 log2(a: Float) -> Float [library(3.0)] = pxfm::f_log2(a);
        Log10 log10(a: Float) -> Float [library(3.0)] = pxfm::f_log10(a);
        Log1p log1p(a: Float) -> Float [library(2.0)] = pxfm::f_log1p(a);
        Logb logb(a: Float) -> Float [library(0.0)] = m::logb(a);
        Pow pow(a: Float, b: Float) -> Float [library(16.0)] = pxfm::f_pow(a, b);
        Pown pown(a: Float, n: Int32) -> Float [library(16.0)] = pxfm::f_pow(a, n.into());
        Powr powr(a: Float, b: Float) -> Float [library(16.0)] = m::powr(a, b);
        Remainder remainder(a: Float, b: Float) -> Float [library(0.0)] = libm::remainder(a, b);
        /// The sign and the low seven bits of the quotient that `remainder` takes off.
        RemquoQuotient remquo_quotient(a: Float, b: Float) -> Int32 [library(0.0)] = libm::remquo(a, b).1 % 128;
        Rootn rootn(a: Float, n: Int32) -> Float [library(16.0)] = m::rootn(a, n);
        Sin sin(a: Float) -> Float [library(4.0)] = pxfm::f_sin(a);
        Sinh sinh(a: Float) -> Float [library(4.0)] = pxfm::f_sinh(a);
        Sinpi sinpi(a: Float) -> Float [library(4.0)] = pxfm::f_sinpi(a);
        Tan tan(a: Float) -> Float [library(5.0)] = pxfm::f_tan(a);
        Tanh tanh(a: Float) -> Float [library(5.0)] = pxfm::f_tanh(a);
        Tanpi tanpi(a: Float) -> Float [library(6.0)] = pxfm::f_tanpi(a);
        Tgamma tgamma(a: Float) -> Float [library(16.0)] = pxfm::f_tgamma(a);
    }

    intrinsics {
        Extract extract(vector: Any; lane) -> Given;
        /// Reinterprets numbers as others of the same total width. Lane 0 holds the lowest bits.
        Bitcast bitcast<ty>(a: Any) -> Given;
        PtrAdd ptr_add(pointer: Pointer, bytes: Uint64) -> Pointer;
        PtrToInt ptr_to_int(pointer: Pointer) -> Uint64;
        IntToPtr int_to_ptr<ty>(address: Uint64) -> Given;
        /// The same address in another space.
        PtrCast ptr_cast<ty>(pointer: Pointer) -> Given;

        Load load<ty>(pointer: Address; align, access) -> Given [reads];
        Store store(pointer: Address, value: Any; align, access) -> Void [writes];
        /// Copies between ranges that are the same or do not overlap.
        Copy copy(to: Address, from: Address, bytes: Uint64; align, source_align, access) -> Void [writes];
        /// Gives the old value. Only `cmpxchg` looks at `expected`. Only `fadd`, `fmin` and `fmax` take floats.
        Atomic atomic(pointer: Address, value: Any, expected: Any; atomic_op, scope, order) -> Any [synchronizes];
        /// Waits for the work-group, and orders the memory that `modes` names.
        ControlBarrier control_barrier(; modes, scope) -> Void [synchronizes];
        SubgroupBarrier subgroup_barrier(; modes, scope) -> Void [synchronizes];
        MemoryBarrier memory_barrier(; modes, scope) -> Void [synchronizes];
        /// Combine the values of a group's active work-items: all of them, those up to this one, or those before.
        Reduce reduce(value: Any; reduction_op, group) -> Any [synchronizes];
        InclusiveScan inclusive_scan(value: Any; reduction_op, group) -> Any [synchronizes];
        ExclusiveScan exclusive_scan(value: Any; reduction_op, group) -> Any [synchronizes];
        /// Reduces each run of `cluster_size` work-items of a sub-group, or all of it if that is smaller.
        ClusteredReduce clustered_reduce(value: Any; reduction_op, cluster_size) -> Any [synchronizes];
        /// The value of the work-item with this local index, which is the same for the whole work-group.
        WorkgroupBroadcast workgroup_broadcast(value: Any, item: Uint32) -> Any [synchronizes];
        /// Whether this is the first active work-item of its sub-group.
        Elect elect() -> Bool [synchronizes];
        VoteAll vote_all(condition: Bool) -> Bool [synchronizes];
        VoteAny vote_any(condition: Bool) -> Bool [synchronizes];
        /// Whether the active work-items of the sub-group all have equal values.
        VoteIEq vote_ieq(value: Uint) -> Bool [synchronizes];
        VoteFEq vote_feq(value: Float) -> Bool [synchronizes];
        /// Four words, with a bit set for each active work-item of the sub-group whose condition holds.
        Ballot ballot<ty>(condition: Bool) -> Given [synchronizes];
        /// The value of another work-item of the sub-group. It is undefined if that one is not there or not active.
        Shuffle shuffle(value: Any, item: Uint32) -> Any [synchronizes];
        ShuffleXor shuffle_xor(value: Any, mask: Uint32) -> Any [synchronizes];
        ShuffleUp shuffle_up(value: Any, distance: Uint32) -> Any [synchronizes];
        ShuffleDown shuffle_down(value: Any, distance: Uint32) -> Any [synchronizes];
        /// A shuffle down by one distance for all, which wraps round in a cluster. A size of 0 means the sub-group.
        Rotate rotate(value: Any, distance: Uint32; cluster_size) -> Any [synchronizes];
        /// A shuffle in which all name the same work-item.
        ReadInvocation read_invocation(value: Any, item: Uint32) -> Any [synchronizes];
        ReadFirstInvocation read_first_invocation(value: Any) -> Any [synchronizes];
        /// The same within each four work-items.
        QuadBroadcast quad_broadcast(value: Any, item: Uint32) -> Any [synchronizes];
        QuadSwapHorizontal quad_swap_horizontal(value: Any) -> Any [synchronizes];
        QuadSwapVertical quad_swap_vertical(value: Any) -> Any [synchronizes];
        QuadSwapDiagonal quad_swap_diagonal(value: Any) -> Any [synchronizes];
        /// These see only the bits that a sub-group can have. Asking for another, or finding none, is undefined.
        BallotBit ballot_bitfield_extract(ballot: Words, item: Uint32) -> Bool;
        BallotCount ballot_bit_count_reduce(ballot: Words) -> Uint32;
        BallotCountInclusive ballot_bit_count_inclusive(ballot: Words) -> Uint32;
        BallotCountExclusive ballot_bit_count_exclusive(ballot: Words) -> Uint32;
        BallotFindLsb ballot_find_lsb(ballot: Words) -> Uint32;
        BallotFindMsb ballot_find_msb(ballot: Words) -> Uint32;

        /// There is a lane of `place` for each of the kind's coordinates. A colour has four.
        ImageRead image_read<ty>(image: Image, sampler: Sampler, place: Words; image_kind) -> Given [reads];
        ImageWrite image_write(image: Image, place: Words, color: Words; image_kind) -> Void [writes];
        ImageQuery image_query(image: Image; image_property) -> Uint32;

        GlobalId load_global_invocation_id(; dim) -> Uint64;
        LocalId load_local_invocation_id(; dim) -> Uint64;
        GroupId load_workgroup_id(; dim) -> Uint64;
        GroupSize load_workgroup_size(; dim) -> Uint64;
        /// The size that the launch asked for, which a group at the edge may not have.
        EnqueuedGroupSize load_enqueued_workgroup_size(; dim) -> Uint64;
        GroupCount load_num_workgroups(; dim) -> Uint64;
        GlobalSize load_global_size(; dim) -> Uint64;
        GlobalOffset load_base_global_invocation_id(; dim) -> Uint64;
        WorkDim load_work_dim() -> Uint32;
        LocalIndex load_local_invocation_index() -> Uint32;
        SubgroupInvocation load_subgroup_invocation() -> Uint32;
        SubgroupId load_subgroup_id() -> Uint32;
        SubgroupCount load_num_subgroups() -> Uint32;
        /// The work-items in this sub-group, which may be fewer than the most.
        SubgroupSize load_subgroup_size() -> Uint32;
        SubgroupMaxSize load_max_subgroup_size() -> Uint32;

        /// Offsets are in bytes from the start of the work-item's scratch area.
        LoadScratch load_scratch<ty>(offset: Uint64; align) -> Given [reads];
        StoreScratch store_scratch(offset: Uint64, value: Any; align, write_mask) -> Void [writes];
        LoadScratchWord load_scratch_word(index: Uint32) -> Uint32 [reads];
        StoreScratchWord store_scratch_word(index: Uint32, value: Uint32) -> Void [writes];
        /// Local memory as an array of the type that is moved.
        LoadShared load_shared<ty>(index: Uint32; access) -> Given [reads];
        StoreShared store_shared(index: Uint32, value: Any; access) -> Void [writes];
        SharedAtomic shared_atomic(index: Uint32, value: Any, expected: Any; atomic_op, scope, order)
            -> Any [synchronizes];
        /// Global memory through device addresses.
        LoadGlobal load_global<ty>(address: Uint64; align, access) -> Given [reads];
        StoreGlobal store_global(address: Uint64, value: Any; align, access) -> Void [writes];
        GlobalAtomic global_atomic(address: Uint64, value: Any, expected: Any; atomic_op, scope, order)
            -> Any [synchronizes];
        /// Global memory as arrays of words.
        LoadBuffer load_buffer(index: Uint32; buffer, access) -> Uint32 [reads];
        StoreBuffer store_buffer(index: Uint32, value: Uint32; buffer, access) -> Void [writes];
        BufferAtomic buffer_atomic(index: Uint32, value: Uint32, expected: Uint32; atomic_op, buffer, order)
            -> Uint32 [synchronizes];

        /// Images through descriptors, in the format that the device sees. `place` is inside the image.
        TexelFetch texel_fetch<ty>(place: Words; binding) -> Given [reads];
        TexelStore texel_store(place: Words, texel: Words; binding) -> Void [writes];

        /// Annotations for the sanitizer, which compiling drops. Between these two, a work-item does its part of an
        /// asynchronous copy. The first gives `event`, or for 0 a new one.
        AsyncCopyStart async_copy_start(event: Uint64) -> Uint64 [writes];
        AsyncCopyEnd async_copy_end() -> Void [writes];
        /// The copies of an event, or for 0 all, are complete.
        AsyncWait async_wait(event: Uint64) -> Void [writes];
        /// All work-items of the group must give the same value.
        RequireUniform require_uniform(value: Uint64) -> Void [writes];
        /// All work-items of the group must give the next barrier the same memory semantics.
        RequireSameFences require_same_fences(value: Uint64) -> Void [writes];
        RequireIndex require_index(index: Uint64, length: Uint64) -> Void [writes];

        /// The number itself, of which neither our optimiser nor the driver may know anything.
        Opaque opaque(value: Any) -> Any;

        /// Eight bytes of the argument block. Each load costs lavapipe more than taking one apart does.
        LoadArgument load_argument(; slot) -> Uint64;
        /// A hidden input that has no place in the block yet.
        LoadInput load_input(; input) -> Uint64;
        LoadPushConstant load_push_constant(; slot) -> Uint64;
        LoadPushWord load_push_word(; word) -> Uint32;
        LoadSpecConstant load_spec_constant(; spec_id) -> Uint32;
        /// The work-group's place in one Vulkan dispatch, which may be part of a launch.
        DispatchGroupId load_dispatch_group_id(; dim) -> Uint32;
        DispatchGroupCount load_dispatch_group_count(; dim) -> Uint32;
    }

    variadic {
        /// A vector of its sources.
        Vec vec;
        /// Index 0 is the callee.
        Call call [synchronizes];
    }
}
