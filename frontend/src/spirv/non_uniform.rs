//! The `OpGroupNonUniform` instructions, which act among the active work-items of a sub-group.
//!
//! All are made of reductions and scans, the one kind of sub-group op that the IR has. So a shuffle takes a reduction
//! for each work-item of the sub-group, and a clustered operation one for each cluster.

use rspirv::spirv::{self, BuiltIn, GroupOperation, Op as Spv};
use vulclan_ir::ops::{Group, Reduction};
use vulclan_ir::{Builder, Edge, Op, Terminator, Type, Value, Values};

use super::binary::Inst;
use super::body::{Body, one};
use super::collectives::{combine, scan_op};
use super::composites::pick;
use super::unsupported;
use crate::Result;

/// One bit for each work-item.
const BALLOT: Type = Type { lanes: 4, ..Type::I32 };

fn reduction(op: Spv) -> Option<Reduction> {
    Some(match op {
        Spv::GroupNonUniformIAdd => Reduction::IAdd,
        Spv::GroupNonUniformFAdd => Reduction::FAdd,
        Spv::GroupNonUniformIMul => Reduction::IMul,
        Spv::GroupNonUniformFMul => Reduction::FMul,
        Spv::GroupNonUniformSMin => Reduction::IMin,
        Spv::GroupNonUniformUMin => Reduction::UMin,
        Spv::GroupNonUniformFMin => Reduction::FMin,
        Spv::GroupNonUniformSMax => Reduction::IMax,
        Spv::GroupNonUniformUMax => Reduction::UMax,
        Spv::GroupNonUniformFMax => Reduction::FMax,
        Spv::GroupNonUniformBitwiseAnd | Spv::GroupNonUniformLogicalAnd => Reduction::IAnd,
        Spv::GroupNonUniformBitwiseOr | Spv::GroupNonUniformLogicalOr => Reduction::IOr,
        Spv::GroupNonUniformBitwiseXor | Spv::GroupNonUniformLogicalXor => Reduction::IXor,
        _ => return None,
    })
}

fn reduce(b: &Builder, reduction: Reduction, value: Value) -> Value {
    combine(b, Op::Reduce, reduction, Group::Subgroup, value)
}

fn choose(b: &Builder, condition: Value, value: Value, otherwise: Value) -> Value {
    b.bcsel(b.splat(condition, b.ty(value).lanes()), value, otherwise)
}

fn first_active(b: &Builder) -> Value {
    reduce(b, Reduction::UMin, b.load_subgroup_invocation())
}

/// The value of the work-item `source`, which is the same for all.
fn broadcast(b: &Builder, value: Value, source: Value) -> Value {
    let ty = b.ty(value);
    let bits = if ty.is_float() { b.to_bits(value) } else { value };
    let own = choose(b, b.ieq(b.load_subgroup_invocation(), source), bits, b.constant(b.ty(bits), 0));
    b.bitcast(ty, reduce(b, Reduction::IOr, own))
}

/// Computes `result` for the first work-item of each cluster of `size`. Each keeps that of the cluster at `wanted`.
fn by_turns(b: &Builder, ty: Type, size: Value, wanted: Value, result: impl FnOnce(Value) -> Value) -> Value {
    let (turn, exit) = (b.add_block(&[Type::I32, ty]), b.add_block(&[]));
    b.terminate(Terminator::jump(Edge::new(turn, &[b.constant(Type::I32, 0), b.constant(ty, 0)])));
    b.switch_to(turn);
    let state = b.params(turn);
    let (kept, next) = (choose(b, b.ieq(state[0], wanted), result(state[0]), state[1]), b.iadd(state[0], size));
    b.terminate(Terminator::branch(b.ult(next, b.load_max_subgroup_size()), Edge::new(turn, &[next, kept]), exit));
    b.switch_to(exit);
    kept
}

/// The ballot of the work-items before `end`.
fn below(b: &Builder, end: Value) -> Value {
    let word = |first: u32| {
        let count = b.usub_sat(end, first);
        b.bcsel(b.ult(count, 32), b.inot(b.ishl(b.constant(Type::I32, -1), count)), -1)
    };
    b.vec(&[0, 32, 64, 96].map(word))
}

/// The value of a built-in variable that compares the IDs in a sub-group with this work-item's.
pub fn subgroup_mask(b: &Builder, builtin: BuiltIn) -> Option<Value> {
    let own = b.load_subgroup_invocation();
    let (before, through, all) =
        (|| below(b, own), || below(b, b.iadd(own, 1)), || below(b, b.load_max_subgroup_size()));
    Some(match builtin {
        BuiltIn::SubgroupEqMask => b.ixor(through(), before()),
        BuiltIn::SubgroupLtMask => before(),
        BuiltIn::SubgroupLeMask => through(),
        BuiltIn::SubgroupGeMask => b.ixor(all(), before()),
        BuiltIn::SubgroupGtMask => b.ixor(all(), through()),
        _ => return None,
    })
}

impl Body<'_, '_, '_> {
    pub fn non_uniform(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let core = Spv::GroupNonUniformElect as u32..=Spv::GroupNonUniformQuadSwap as u32;
        if !core.contains(&(inst.op as u32)) && inst.op != Spv::GroupNonUniformRotateKHR {
            return Ok(None);
        }
        if self.known(inst, 0)? != Some(spirv::Scope::Subgroup as u32) {
            return unsupported(format!("Op{:?} for other than a sub-group", inst.op));
        }
        let (b, inst) = (self.b, &inst.skip(1));
        one(match inst.op {
            Spv::GroupNonUniformElect => b.ieq(b.load_subgroup_invocation(), first_active(b)),
            Spv::GroupNonUniformAll => reduce(b, Reduction::IAnd, self.typed(inst, 0, Type::BOOL)?),
            Spv::GroupNonUniformAny => reduce(b, Reduction::IOr, self.typed(inst, 0, Type::BOOL)?),
            Spv::GroupNonUniformAllEqual => {
                let value = self.shared_value(inst, 0)?;
                let equal = if b.ty(value).is_float() { Op::FEq } else { Op::IEq };
                let lanes = b.lanes(b.alu(equal, &[value, broadcast(b, value, first_active(b))]));
                reduce(b, Reduction::IAnd, lanes[1..].iter().fold(lanes[0], |all, &lane| b.iand(all, lane)))
            }
            Spv::GroupNonUniformBroadcast => broadcast(b, self.shared_value(inst, 0)?, self.word_operand(inst, 1)?),
            Spv::GroupNonUniformBroadcastFirst => broadcast(b, self.shared_value(inst, 0)?, first_active(b)),
            Spv::GroupNonUniformShuffle
            | Spv::GroupNonUniformShuffleXor
            | Spv::GroupNonUniformShuffleUp
            | Spv::GroupNonUniformShuffleDown
            | Spv::GroupNonUniformQuadBroadcast
            | Spv::GroupNonUniformQuadSwap
            | Spv::GroupNonUniformRotateKHR => self.shuffle(inst)?,
            op => match reduction(op) {
                Some(reduction) => self.arithmetic_in_subgroup(inst, reduction)?,
                None => self.ballot(inst)?,
            },
        })
    }

    fn shared_value(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        self.value_where(inst, index, |ty| ty.is_number() || ty.is_bool())
    }

    fn word_operand(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        Ok(self.b.u2u(32, self.scalar_int(inst, index)?))
    }

    fn cluster_size(&mut self, inst: &Inst, index: usize) -> Result<Value> {
        match self.known(inst, index)? {
            Some(size) if size.is_power_of_two() => Ok(self.b.constant(Type::I32, size)),
            _ => inst.malformed("has a cluster size that is not a constant power of two"),
        }
    }

    fn shuffle(&mut self, inst: &Inst) -> Result<Value> {
        let (b, value, operand) = (self.b, self.shared_value(inst, 0)?, self.word_operand(inst, 1)?);
        self.t.uses_quads |= matches!(inst.op, Spv::GroupNonUniformQuadBroadcast | Spv::GroupNonUniformQuadSwap);
        let own = b.load_subgroup_invocation();
        let source = match inst.op {
            Spv::GroupNonUniformShuffle => operand,
            Spv::GroupNonUniformShuffleXor => b.ixor(own, operand),
            Spv::GroupNonUniformQuadBroadcast => b.bitfield_select(3, operand, own),
            // The directions are across, down and both.
            Spv::GroupNonUniformQuadSwap => b.ixor(own, b.iadd(operand, 1)),
            Spv::GroupNonUniformShuffleUp => b.isub(own, operand),
            Spv::GroupNonUniformShuffleDown => b.iadd(own, operand),
            _ => {
                let size =
                    if inst.operands.len() > 2 { self.cluster_size(inst, 2)? } else { b.load_max_subgroup_size() };
                b.bitfield_select(b.isub(size, 1), b.iadd(own, operand), own)
            }
        };
        Ok(by_turns(b, b.ty(value), b.constant(Type::I32, 1), source, |turn| broadcast(b, value, turn)))
    }

    fn arithmetic_in_subgroup(&mut self, inst: &Inst, reduction: Reduction) -> Result<Value> {
        let takes = |ty: Type| reduction.op().info().sources[0].accepts(ty);
        let (b, value) = (self.b, self.value_where(inst, 1, takes)?);
        if inst.word(0)? != GroupOperation::ClusteredReduce as u32 {
            return Ok(combine(b, scan_op(inst.word(0)?)?, reduction, Group::Subgroup, value));
        }
        let (ty, size) = (b.ty(value), self.cluster_size(inst, 2)?);
        let own = b.iand(b.load_subgroup_invocation(), b.ineg(size));
        let identity = b.constant(ty, reduction.identity(ty));
        Ok(by_turns(b, ty, size, own, |turn| reduce(b, reduction, choose(b, b.ieq(turn, own), value, identity))))
    }

    fn ballot(&mut self, inst: &Inst) -> Result<Value> {
        let b = self.b;
        let (own, size) = (b.load_subgroup_invocation(), b.load_max_subgroup_size());
        let has = |ballot, id| b.ine(b.iand(b.ushr(pick(b, &b.lanes(ballot), b.ushr(id, 5)), id), 1), 0);
        let number = match inst.op {
            Spv::GroupNonUniformBallot => {
                let own_bit = b.ixor(below(b, b.iadd(own, 1)), below(b, own));
                let vote = choose(b, self.typed(inst, 0, Type::BOOL)?, own_bit, b.constant(BALLOT, 0));
                return Ok(reduce(b, Reduction::IOr, vote));
            }
            Spv::GroupNonUniformInverseBallot => return Ok(has(self.typed(inst, 0, BALLOT)?, own)),
            Spv::GroupNonUniformBallotBitExtract => {
                return Ok(has(self.typed(inst, 0, BALLOT)?, self.word_operand(inst, 1)?));
            }
            Spv::GroupNonUniformBallotBitCount => {
                let end = match scan_op(inst.word(0)?)? {
                    Op::Reduce => size,
                    Op::InclusiveScan => b.iadd(own, 1),
                    _ => own,
                };
                let counts = b.lanes(b.bit_count(b.iand(self.typed(inst, 1, BALLOT)?, below(b, end))));
                counts[1..].iter().fold(counts[0], |sum, &count| b.iadd(sum, count))
            }
            op => {
                let words = b.lanes(b.iand(self.typed(inst, 0, BALLOT)?, below(b, size)));
                let (find, best) = match op {
                    Spv::GroupNonUniformBallotFindLSB => (Op::FindLsb, Op::UMin),
                    _ => (Op::UFindMsb, Op::IMax),
                };
                // An empty word gives -1, which loses either way.
                words.into_iter().zip([0u32, 32, 64, 96]).fold(b.constant(Type::I32, -1), |found, (word, first)| {
                    b.alu(best, &[found, b.ior(b.alu(find, &[word]), first)])
                })
            }
        };
        Ok(b.u2u(self.result_where(inst, Type::is_int)?.bits(), number))
    }
}
