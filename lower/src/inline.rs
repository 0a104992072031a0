//! Inlines every call, and leaves the kernel as the module's only function.

use vulclan_ir::limits::{check_calls, check_loops};
use vulclan_ir::link::LinkError;
use vulclan_ir::{
    Block, Builder, Def, Edge, Flow, FuncId, Function, InlinedLocations, Instruction, Module, Op, SecondaryMap,
    Terminator, Value, Values, VariableData,
};

use crate::Result;

/// The position in a call's `indices` where this pass notes the caller's frame, until that call is inlined too.
const CALLER_FRAME: usize = 1;

/// Every function that `kernel` reaches has a body. Returns the kernel's new ID.
pub fn inline_calls(module: &mut Module, kernel: FuncId) -> Result<FuncId> {
    let order = module.call_order(kernel).map_err(|id| LinkError::Recursion(module.functions[id].name.clone()))?;
    check_calls(module, &order, |func| func.instructions().count() + func.reachable_blocks().len())?;

    // We inline from the kernel down, one level at a time. Going bottom-up would copy a deep chain once per level.
    let mut func = std::mem::take(&mut module.functions[kernel]);
    // Frames let calls share scratch. If an earlier inlining made some, any of them may be live at these calls, so the
    // new variables go in frame 0, which shares nothing.
    let gets_frames = func.frames.is_empty();
    let new_frame = |b: &Builder, call: &Instruction| {
        let frames = &mut b.func_mut().frames;
        frames.push(call.indices[CALLER_FRAME]);
        frames.len() as u32
    };
    while func.rewrite(|b, call| {
        let callee = &module.functions[call.callee()?];
        Some(copy_body(b, callee, call, if gets_frames { new_frame(b, call) } else { 0 }))
    }) {}
    check_loops(&func)?;
    module.functions.clear();
    Ok(module.functions.push(func))
}

fn copy_body(b: &Builder, callee: &Function, call: &Instruction, frame: u32) -> Values {
    let order = callee.reachable_blocks();
    let mut values = SecondaryMap::<Value, Option<Value>>::new();
    let mut blocks = SecondaryMap::<Block, Option<Block>>::new();
    let bind = |values: &mut SecondaryMap<_, _>, old: &[Value], new: &[Value]| {
        old.iter().zip(new).for_each(|(&old, &new)| values[old] = Some(new));
    };
    bind(&mut values, callee.params(), &call.args);
    blocks[Function::ENTRY] = Some(b.block());
    for &block in &order[1..] {
        let copy = b.add_block(&callee.types(&callee[block].params));
        bind(&mut values, &callee[block].params, &b.params(copy));
        b.func_mut()[copy].unroll = callee[block].unroll;
        blocks[block] = Some(copy);
    }
    let copy_of = |block: Block| blocks[block].expect("an edge leads to a reachable block");
    let operand = |values: &mut SecondaryMap<_, Option<Value>>, value: Value| {
        *values[value].get_or_insert_with(|| match callee.def(value) {
            Def::Variable(variable) => {
                let data = &callee.variables[variable];
                let copy = b.func_mut().variables.push(VariableData { frame, ..data.clone() });
                b.func_mut().address_of(copy)
            }
            def => b.func_mut().intern(callee.ty(value), def),
        })
    };

    let mut locations = InlinedLocations::new(&callee.locations, call.location);
    let after_call = b.add_block(&callee.signature.results);
    for &block in &order {
        b.switch_to(copy_of(block));
        for inst in callee.body(block) {
            let args: Values = inst.args.iter().map(|&arg| operand(&mut values, arg)).collect();
            let location = locations.copy(inst.location, &mut b.func_mut().locations);
            b.set_location(location);
            let mut indices = inst.indices;
            if inst.op == Op::Call {
                indices[CALLER_FRAME] = frame;
            }
            bind(&mut values, &inst.results, &b.emit(inst.op, &args, indices, &callee.types(&inst.results)));
        }
        let mut terminator = callee[block].terminator.clone();
        terminator.uses_mut().for_each(|value| *value = operand(&mut values, *value));
        terminator.map_blocks(copy_of);
        b.terminate(if terminator.flow == Flow::Return {
            Terminator::jump(Edge::new(after_call, &terminator.args))
        } else {
            terminator
        });
    }
    b.switch_to(after_call);
    b.params(after_call)
}
