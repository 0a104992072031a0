//! Turns the ops that Vulkan computes too roughly, or not at all, into calls to libclc's scalar functions.

use vulclan_ir::{Builder, Instruction, MemType, Module, Op, Signature, Space, Type, Value, Values};

use super::vectors::lower_vectors;

/// Halves must have been widened.
pub fn lower_maths_to_calls(module: &mut Module) -> bool {
    let mut changed = false;
    for id in module.functions.keys().collect::<Vec<_>>() {
        let needs_call = |inst: &Instruction| library_op(inst.op, module.functions[id].ty(*inst.args.first()?));
        if module.functions[id].instructions().find_map(needs_call).is_none() {
            continue;
        }
        let mut func = std::mem::take(&mut module.functions[id]);
        lower_vectors(&mut func);
        changed |= func.rewrite(|b, inst| Some(call(b, module, library_op(inst.op, b.ty(*inst.args.first()?))?, inst)));
        module.functions[id] = func;
    }
    changed
}

fn library_op(op: Op, source: Type) -> Option<Op> {
    match op {
        _ if op.info().is_library => Some(op),
        // Vulkan has these approximations for singles only.
        _ if source.bits() != 64 => None,
        Op::FSin => Some(Op::Sin),
        Op::FCos => Some(Op::Cos),
        Op::FExp2 => Some(Op::Exp2),
        Op::FLog2 => Some(Op::Log2),
        _ => None,
    }
}

fn call(b: &Builder, module: &mut Module, op: Op, inst: &Instruction) -> Value {
    // These functions give an integer through a pointer as well. The op is one of their two results.
    let with_out_parameter = match op {
        Op::FrexpSig | Op::FrexpExp => Some("frexp"),
        // libclc's `lgamma` cannot be called, since it is itself written with this op.
        Op::Lgamma => Some("lgamma_r"),
        _ => None,
    };
    let integer = with_out_parameter.map(|_| b.func_mut().add_variable("integer", MemType::Value(Type::I32), 4));
    let args: Values = inst.args.iter().copied().chain(integer).collect();
    let wanted = b.ty(inst.result());
    let signature = Signature {
        params: b.func().types(&args).to_vec(),
        results: vec![if integer.is_some() { b.ty(args[0]) } else { wanted }],
    };
    let symbol = mangle(with_out_parameter.unwrap_or(op.name()), &signature.params);
    let results = signature.results.clone();
    let result = b.call(module.declare(&symbol, signature), &args, &results)[0];
    integer.filter(|_| wanted.is_int()).map_or(result, |integer| b.load(wanted, integer, 4, 0))
}

/// Every integer that these functions take is signed. Scalars need no substitutions.
fn mangle(name: &str, params: &[Type]) -> String {
    let code = |ty: &Type| match *ty {
        Type::F16 => "Dh",
        Type::F32 => "f",
        Type::F64 => "d",
        ty if ty == Type::pointer(Space::Private) => "Pi",
        _ => "i",
    };
    format!("_Z{}{name}{}", name.len(), params.iter().map(code).collect::<String>())
}
