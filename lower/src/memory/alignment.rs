//! How many low bits of each integer and each pointer are certainly zero, through loops too.

use vulclan_ir::analysis::{Cfg, trailing_zeros_of};
use vulclan_ir::{Def, Function, Globals, SecondaryMap, Space, Value};

/// No access needs an alignment of more than this many zero bits.
const MAX_ZEROS: u32 = 8;

pub struct Alignment(SecondaryMap<Value, u32>);

impl Alignment {
    /// Each buffer that a parameter points to is aligned to `buffer_align` bytes.
    pub fn new(func: &Function, globals: &Globals, buffers: &[Value], buffer_align: u32) -> Alignment {
        let cfg = Cfg::new(func);
        let mut zeros = SecondaryMap::with_default(MAX_ZEROS);
        for value in func.values() {
            zeros[value] = MAX_ZEROS.min(match func.def(value) {
                Def::Constant(bits) => bits.trailing_zeros(),
                Def::Global(global) if func.ty(value).space() == Some(Space::Constant) => {
                    globals.get(global).map_or(0, |data| data.align.trailing_zeros())
                }
                Def::Param(Function::ENTRY) if buffers.contains(&value) => buffer_align.trailing_zeros(),
                Def::Param(Function::ENTRY) | Def::Global(_) | Def::Variable(_) => 0,
                // These start with the most optimistic value, which the loop below can only lower.
                Def::Param(_) | Def::Result(_) => MAX_ZEROS,
            });
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for inst in func.body(block).filter(|inst| inst.results.len() == 1) {
                    zeros[inst.result()] = trailing_zeros_of(func, inst, |source| zeros[source]).min(MAX_ZEROS);
                }
                for edge in &func[block].terminator.edges {
                    for (&param, &arg) in func[edge.target].params.iter().zip(&edge.args) {
                        changed |= zeros[arg] < zeros[param] && cfg.position[edge.target] <= cfg.position[block];
                        zeros[param] = zeros[param].min(zeros[arg]);
                    }
                }
            }
        }
        Alignment(zeros)
    }

    /// A power of two that divides the value.
    pub fn of(&self, value: Value) -> u32 {
        1 << self.0[value]
    }
}
