//! Finishes the argument block: gives each hidden input a place after the arguments, and reads the block from push
//! constants as far as they go, and from a buffer after that.

use std::collections::BTreeMap;

use vulclan_ir::interface::{Input, KernelInterface, PlacedInput};
use vulclan_ir::{Builder, Function, Instruction, Op, Target, Type};

use crate::memory::place::Place;

pub fn place_inputs(func: &mut Function, interface: &mut KernelInterface, target: &Target) {
    func.rewrite(|b, inst| {
        let input = inst.input()?;
        let offset = match interface.inputs.iter().find(|placed| placed.input == input) {
            Some(placed) => placed.offset,
            None => {
                let offset = interface.block_size.next_multiple_of(8);
                interface.inputs.push(PlacedInput { input, offset });
                interface.block_size = offset + 8;
                offset
            }
        };
        Some(b.load_argument(offset / 8))
    });
    interface.block_size = interface.block_size.next_multiple_of(8);
    let room = target.capabilities.push_constant_bytes.max(8) / 8 * 8;
    interface.push_constant_size = interface.block_size.min(room);
    interface.spill_offset = (interface.block_size > room).then_some(room - 8);

    // Each slot is read once at the entry, so these loads need none of the workarounds for conditional loads.
    let used: Vec<u32> = func.instructions().filter_map(argument_slot).collect();
    let mut slots = BTreeMap::new();
    Builder::at_start(func, Function::ENTRY, |b| {
        for slot in used {
            slots.entry(slot).or_insert_with(|| match interface.spill_offset {
                Some(spill) if slot * 8 >= spill => {
                    let address = b.iadd(b.load_push_constant(spill / 8), slot * 8);
                    Place::in_input(b, target, Input::Block, address, 8).load(Type::I64)
                }
                _ => b.load_push_constant(slot),
            });
        }
    });
    func.rewrite(|_, inst| argument_slot(inst).map(|slot| slots[&slot]));
}

fn argument_slot(inst: &Instruction) -> Option<u32> {
    inst.slot().filter(|_| inst.op == Op::LoadArgument)
}
