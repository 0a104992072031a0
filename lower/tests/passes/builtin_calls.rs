use vulclan_ir::link::Linker;
use vulclan_ir::ops::{Class, check_types};
use vulclan_ir::target::Capabilities;
use vulclan_ir::{Builder, Function, Module, Op, Signature, Space, Terminator, Type, Value, text, verify};
use vulclan_lower::builtin_calls::lower_builtin_calls;
use vulclan_lower::link::link_libraries;

use crate::support::{count, kernel, parse, preserves, run};

/// Calls `name` with `x`, the work-item's word, and stores what it gives.
fn calling(name: &str, parameters: &str, result: &str, arguments: &str) -> Module {
    let source = parameters.split(',').next().unwrap();
    let body = format!(
        "%x: {source} = load %own align=4\n%r: {result} = call @{name}({arguments})\nstore %own, %r align=4\nreturn"
    );
    kernel(&format!("declare @{name}({parameters}) -> ({result})"), "", 4, &body)
}

#[track_caller]
fn becomes(op: Op, mut module: Module, input: u32, expected: u32) {
    assert_eq!(preserves(&mut module, 1, &[input], |module| assert!(lower_builtin_calls(module).unwrap())), [expected]);
    assert!(!lower_builtin_calls(&mut module).unwrap(), "nothing is left to change");
    assert_eq!((count(&module, Op::Call), count(&module, op)), (0, 1));
}

#[track_caller]
fn is_refused(mut module: Module, message: &str) {
    let error = lower_builtin_calls(&mut module).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn plain_suffixed_and_mangled_names() {
    for name in ["nir_fsat", "nir_fsat__single", "_Z8nir_fsatf", "_Z11nir_fsat__2f"] {
        becomes(Op::FSat, calling(name, "f32", "f32", "%x"), 2.5f32.to_bits(), 1f32.to_bits());
    }
}

#[test]
fn width_and_lanes_come_from_the_types() {
    becomes(Op::UMulHigh, calling("nir_umul_high", "i32, i32", "i32", "%x, %x"), 0xff10_8002, 0xfe21_e014);
    becomes(Op::UMulHigh, calling("nir_umul_high", "i8x4, i8x4", "i8x4", "%x, %x"), 0xff10_8002, 0xfe01_4000);
    becomes(Op::BitCount, calling("nir_bit_count", "i16", "i32", "%x"), 0xffff_0107, 4);
    becomes(Op::FFma, calling("nir_ffma", "f32, f32, f32", "f32", "%x, %x, %x"), 3f32.to_bits(), 12f32.to_bits());
}

#[test]
fn a_conversion_may_name_its_width_as_nir_does() {
    becomes(Op::F2FRtz, calling("nir_f2f16_rtz", "f32", "f16", "%x"), 0x3f80_1fff, 0x3f80_3c00);
    is_refused(calling("nir_f2f64", "f32", "f16", "%x"), "no such op");
}

#[test]
fn indices_follow_the_sources() {
    becomes(Op::Extract, calling("nir_extract", "i8x4, i32", "i8", "%x, 2:i32"), 0x4433_2211, 0x4433_2233);
    let mut module = kernel(
        "declare @nir_store(ptr.global, i32, i32, i32)",
        "",
        4,
        "call @nir_store(%own, 7:i32, 4:i32, 1:i32)\nreturn",
    );
    assert_eq!(preserves(&mut module, 1, &[0], |module| lower_builtin_calls(module).unwrap()), [7]);
    assert!(text::print(&module).contains("store %3, 7:i32 align=4 access=1"));
}

#[test]
fn mistakes_are_errors() {
    is_refused(calling("nir_frobnicate", "i32", "i32", "%x"), "nir_frobnicate: there is no such op");
    is_refused(calling("nir_iadd", "i32", "i32", "%x"), "takes 2 arguments, not 1");
    is_refused(calling("nir_fsat", "i32", "i32", "%x"), "fsat cannot take (i32)");
    is_refused(calling("nir_iadd", "i32, i16", "i32", "%x, 1:i16"), "iadd cannot take (i32, i16)");
    is_refused(calling("nir_ieq", "i32, i32", "i32", "%x, %x"), "and give (i32)");
    is_refused(calling("nir_load_workgroup_id", "i32", "i64", "%x"), "`dim` must be a constant");
    is_refused(calling("nir_load_workgroup_id", "i32", "i64", "3:i32"), "cannot have dim=3");
}

#[test]
fn the_prefix_is_never_linked() {
    let library = parse("func @nir_ineg -> (i32) {\nb0(%x: i32):\nreturn 99:i32\n}");
    let mut module = calling("nir_ineg", "i32", "i32", "%x");
    let id = module.kernel.as_ref().unwrap().function;
    link_libraries(&mut module, id, &mut Linker::new(vec![&library]), &Capabilities::default()).unwrap();
    assert_eq!(run(&module, 1, &[5]), [5u32.wrapping_neg()]);
}

/// Some sources, indices and results that fit the op.
fn signature_for(op: Op) -> (Vec<Type>, [u32; 3], Vec<Type>) {
    let info = op.info();
    let candidates =
        [Type::I32, Type::F32, Type::pointer(Space::Global), Type::I32.with_lanes(2), Type::I32.with_lanes(4)];
    let of = |class: Class, preferred: Type| {
        class.fixed().or([preferred].into_iter().chain(candidates).find(|&ty| class.accepts(ty)))
    };
    let indices = std::array::from_fn(|index| u32::from(index < info.indices.len()));
    let attempts =
        candidates.into_iter().flat_map(|source| candidates.map(|result| (source, result))).map(|(source, result)| {
            let sources = if op == Op::Vec {
                vec![source; 2]
            } else if op == Op::ImageWrite {
                vec![Type::IMAGE, source, result]
            } else if op == Op::TexelStore {
                vec![source, result]
            } else {
                info.sources.iter().filter_map(|&class| of(class, source)).collect()
            };
            (sources, indices, of(info.result, result).into_iter().collect::<Vec<_>>())
        });
    attempts
        .into_iter()
        .find(|(sources, indices, results)| check_types(op, sources, *indices, results).is_ok())
        .expect(info.name)
}

#[test]
fn every_op_of_the_table_is_reachable() {
    for &op in Op::ALL.iter().filter(|&&op| op != Op::Call) {
        let (sources, indices, results) = signature_for(op);
        let mut module = Module::default();
        let params = sources.iter().copied().chain(op.info().indices.iter().map(|_| Type::I32)).collect();
        let callee = module.declare(&format!("nir_{}", op.name()), Signature { params, results: results.clone() });
        let mut func = Function::new("caller", Signature { params: sources, results: Vec::new() });
        let b = Builder::at_end(&mut func, Function::ENTRY);
        let constants = indices[..op.info().indices.len()].iter().map(|&index| b.constant(Type::I32, index));
        b.call(callee, &b.params(Function::ENTRY).into_iter().chain(constants).collect::<Vec<Value>>(), &results);
        b.terminate(Terminator::ret(&[]));
        module.functions.push(func);

        lower_builtin_calls(&mut module).unwrap();
        verify(&module).unwrap();
        assert_eq!((count(&module, Op::Call), count(&module, op)), (0, 1), "{}", op.name());
        assert_eq!(text::print(&parse(&text::print(&module))), text::print(&module));
    }
}
