//! Evaluates the code that constants are translated to, for what must be known before a kernel runs.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use vulclan_ir::{Def, Function, Global, Instruction, Op, Value};

/// Bits, which are counted from the address of a variable if there is one.
pub type Folded = (u64, Option<Global>);
type Lanes = SmallVec<[Folded; 4]>;

/// Follows the first block of one function as it grows.
#[derive(Default)]
pub struct Folder {
    known: FxHashMap<Value, Lanes>,
    done: usize,
}

impl Folder {
    pub fn lanes(&mut self, func: &Function, value: Value) -> Option<Lanes> {
        for &inst in &func[Function::ENTRY].insts[self.done..] {
            if let Some(lanes) = self.evaluate(func, &func[inst]) {
                self.known.insert(func[inst].result(), lanes);
            }
            self.done += 1;
        }
        self.get(func, value)
    }

    fn get(&self, func: &Function, value: Value) -> Option<Lanes> {
        match func.def(value) {
            Def::Constant(bits) => Some(smallvec![(bits, None)]),
            Def::Global(global) => Some(smallvec![(0, Some(global))]),
            _ => self.known.get(&value).cloned(),
        }
    }

    fn evaluate(&self, func: &Function, inst: &Instruction) -> Option<Lanes> {
        let &[result] = &inst.results[..] else { return None };
        let sources = inst.args.iter().map(|&arg| self.get(func, arg)).collect::<Option<Vec<_>>>()?;
        let ty = func.ty(result);
        let plain = |lanes: &Lanes, lane: usize| lanes.get(lane).filter(|lane| lane.1.is_none()).map(|lane| lane.0);
        let lane = |lane: usize| match (inst.op, &sources[..]) {
            (Op::Vec, _) => sources.get(lane)?.first().copied(),
            (Op::Extract, [vector]) => vector.get(inst.lane()? as usize).copied(),
            (Op::Bitcast, [source]) if source.len() != ty.lanes() => {
                let from = func.ty(inst.args[0]).lane_bytes() as usize;
                let to = ty.lane_bytes() as usize;
                let byte = |place: usize| Some(plain(source, place / from)? >> (place % from * 8) & 0xff);
                Some((
                    (lane * to..(lane + 1) * to).rev().try_fold(0, |bits, place| Some(bits << 8 | byte(place)?))?,
                    None,
                ))
            }
            (Op::Bitcast | Op::PtrCast | Op::PtrToInt | Op::IntToPtr, [source]) => source.get(lane).copied(),
            (Op::PtrAdd | Op::IAdd, [base, step]) if inst.op == Op::PtrAdd || base[0].1.is_some() => {
                base.get(lane).zip(plain(step, lane)).map(|(&(bits, base), step)| (bits.wrapping_add(step), base))
            }
            (op, _) if op.info().is_alu => {
                let bits = sources.iter().map(|source| plain(source, lane)).collect::<Option<Vec<_>>>()?;
                Some((op.evaluate_one(op.widths(&func.types(&inst.args), ty), &bits), None))
            }
            _ => None,
        };
        (0..ty.lanes()).map(lane).collect()
    }
}
