//! Finishes the argument block: gives each hidden input a place after the arguments, and reads the block from push
//! constants as far as they go, and from a buffer after that.

use std::collections::BTreeMap;

use vulclan_ir::interface::{Input, KernelInterface, PlacedInput};
use vulclan_ir::{Builder, Function, Op, Type};

use crate::util::bytes::assemble;

pub fn place_inputs(func: &mut Function, interface: &mut KernelInterface, push_constant_bytes: u32) {
    func.rewrite(|b, inst| {
        let input = Input::from_index(inst.index("input")?)?;
        let offset = match interface.inputs.iter().find(|placed| placed.input == input) {
            Some(placed) => placed.offset,
            None => {
                let offset = interface.block_size.next_multiple_of(8);
                interface.inputs.push(PlacedInput { input, offset });
                interface.block_size = offset + 8;
                offset
            }
        };
        Some(assemble(b, &[(0, b.load_argument(offset / 4)), (4, b.load_argument(offset / 4 + 1))], 0, Type::I64))
    });
    interface.block_size = interface.block_size.next_multiple_of(4);
    let room = push_constant_bytes.max(8) / 8 * 8;
    interface.push_constant_size = interface.block_size.min(room);
    interface.spill_offset = (interface.block_size > room).then_some(room - 8);

    // Reading each word once, where every work-item runs, needs none of the cures for loads under a condition.
    let used: Vec<u32> =
        func.instructions().filter(|inst| inst.op == Op::LoadArgument).map(|inst| inst.indices[0]).collect();
    let mut words = BTreeMap::new();
    Builder::at_start(func, Function::ENTRY, |b| {
        for word in used {
            words.entry(word).or_insert_with(|| match interface.spill_offset {
                Some(spill) if word * 4 >= spill => {
                    let halves = [0, 4].map(|half| (half.into(), b.load_push_constant((spill + half) / 4)));
                    b.load_global(Type::I32, b.iadd(assemble(b, &halves, 0, Type::I64), word * 4), 4, 0)
                }
                _ => b.load_push_constant(word),
            });
        }
    });
    func.rewrite(|_, inst| (inst.op == Op::LoadArgument).then(|| words[&inst.indices[0]]));
}
