//! Keeps work-items that finish early at barriers until the rest have finished too.
//!
//! OpenCL forbids returning while others wait at a barrier, but programs do it and GPUs allow it. lavapipe drops a
//! whole work-group soon after its first subgroup ends. It lets any barrier match any other, which this relies on.

use vulclan_ir::analysis::{Cfg, Uniformity};
use vulclan_ir::ops::{AtomicOp, Order, Scope, modes};
use vulclan_ir::{Builder, Def, FuncId, Function, GlobalData, MemType, Module, Op, Space, Type};

use crate::util::edit::append_epilogue;

pub fn drain_barriers(module: &mut Module, kernel: FuncId) -> bool {
    let func = &mut module.functions[kernel];
    let cfg = Cfg::new(func);
    let waiting: Vec<_> =
        cfg.order.iter().filter(|&&block| func.body(block).any(|inst| inst.op == Op::ControlBarrier)).collect();
    if waiting.is_empty() {
        return false;
    }
    let uniformity = Uniformity::new(func, &cfg);
    if !waiting.into_iter().any(|&block| uniformity.is_divergent(block)) {
        return false;
    }

    let name = "finished".to_owned();
    let ty = MemType::Value(Type::I32);
    let counter = module.globals.push(GlobalData { name, space: Space::Local, ty, align: 4, initializer: None });
    let counter = func.intern(Type::pointer(Space::Local), Def::Global(counter));
    let atomic = |b: &Builder, op: AtomicOp, value: u32| {
        b.atomic(counter, b.constant(Type::I32, value), 0, op, Scope::Workgroup, Order::Relaxed)
    };
    let barrier = |b: &Builder| b.control_barrier(modes::LOCAL, Scope::Workgroup);
    Builder::at_start(func, Function::ENTRY, |b| {
        atomic(b, AtomicOp::Exchange, 0);
        barrier(b);
    });
    append_epilogue(func, |b| {
        atomic(b, AtomicOp::IAdd, 1);
        let [x, y, z] = [0, 1, 2].map(|dim| b.u2u(32, b.load_workgroup_size(dim)));
        let wait = |_| {
            barrier(b);
            atomic(b, AtomicOp::IAdd, 0)
        };
        b.while_loop(b.constant(Type::I32, 0), |finished| b.ult(finished, b.imul(b.imul(x, y), z)), wait);
    });
    true
}
