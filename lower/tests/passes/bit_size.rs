use vulclan_ir::float::Format;
use vulclan_ir::ops::{Class, Index};
use vulclan_ir::{Instruction, Module, Op, Type};
use vulclan_lower::numeric::bit_size::{Site, lower_bit_size};

use crate::support::{function, kernel, preserves};

/// Each work-item has three sources and a result, in a word each.
fn applying(op: Op, ty: Type) -> Module {
    let info = op.info();
    let result = match info.result {
        Class::ToInt => Type::I16,
        Class::ToFloat => Type::F32,
        class => class.fixed().unwrap_or(ty),
    };
    let load = |(index, class): (usize, &Class)| {
        format!(
            "%p{index}: ptr.global = ptr_add %own, {}:i64\n%s{index}: {} = load %p{index} align=4\n",
            index * 4,
            class.fixed().unwrap_or(ty)
        )
    };
    let loads: String = info.sources.iter().enumerate().map(load).collect();
    let sources = ["%s0", "%s1", "%s2"][..info.sources.len()].join(", ");
    kernel(
        "",
        "",
        16,
        &format!(
            "{loads}%r: {result} = {} {sources}\n%p: ptr.global = ptr_add %own, 12:i64\nstore %p, %r align=4\nreturn",
            op.name()
        ),
    )
}

fn ops_on(ty: Type) -> impl Iterator<Item = Op> {
    let is_unsized = |op: &Op| op.info().sources[op.unsized_source()].is_unsized();
    let is_resize = |op: &Op| matches!(op, Op::I2I | Op::U2U | Op::F2F);
    Op::ALL.iter().copied().filter(move |op| {
        op.info().is_alu && is_unsized(op) && op.info().sources[op.unsized_source()].accepts(ty) && !is_resize(op)
    })
}

#[track_caller]
fn widens(op: Op, ty: Type, width: u32, words: &[u32]) {
    let mut module = applying(op, ty);
    preserves(&mut module, words.len() / 4, words, |module| {
        lower_bit_size(function(module), |site| (site.ty() == ty).then_some(width))
    });
    let func = &*function(&mut module);
    // Counts are 32 bits wide at every width, and may need arithmetic of their own.
    let computes = |inst: &&Instruction| inst.op == op || (ty != Type::I32 && ops_on(ty).any(|op| op == inst.op));
    assert!(
        func.instructions().filter(computes).all(|inst| func.ty(inst.args[inst.op.unsized_source()]) != ty),
        "{op:?}"
    );
}

/// Ternary ops get every pair too, with a third source that varies.
#[test]
fn every_op_on_every_pair_of_bytes() {
    let words: Vec<u32> =
        (0..1 << 16).flat_map(|pair: u32| [pair & 255, pair >> 8, pair.wrapping_mul(0x9e37_79b9) >> 24, 0]).collect();
    assert!(ops_on(Type::I8).count() > 50);
    for op in ops_on(Type::I8) {
        [16, 32].into_iter().for_each(|width| widens(op, Type::I8, width, &words));
    }
}

#[test]
fn wider_integers_on_edge_and_random_values() {
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [0, 1, 15, 16, 17, 0x7fff, 0x8000, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let words: Vec<u32> =
        (0..4096 * 4).map(|_| if rng.bool() { edges[rng.usize(..edges.len())] } else { rng.u32(..) }).collect();
    for (ty, width) in [(Type::I16, 32), (Type::I16, 64), (Type::I32, 64)] {
        ops_on(ty).for_each(|op| widens(op, ty, width, &words));
    }
}

/// Only exact ops must give the same bits, and a NaN's are not defined.
#[test]
fn exact_ops_on_halves() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut finite = || {
        std::iter::repeat_with(|| rng.u32(..1 << 16)).find(|&bits| Format(16).decode(bits.into()).is_normal()).unwrap()
    };
    let words: Vec<u32> = (0..8192 * 4).map(|_| finite()).collect();
    ops_on(Type::F16).filter(|op| op.info().is_exact()).for_each(|op| widens(op, Type::F16, 32, &words));
}

#[test]
fn a_fused_multiply_add_of_halves_still_rounds_once() {
    // The product is 2049, exactly between two halves, and the addend is too small for a single to hold the sum.
    let [three, factor, tiny] = [3.0, 683.0, 2f64.powi(-24)].map(|x| Format(16).encode(x) as u32);
    let mut module = applying(Op::FFma, Type::F16);
    let words =
        preserves(&mut module, 1, &[three, factor, tiny, 0], |module| lower_bit_size(function(module), |_| Some(32)));
    assert_eq!(Format(16).decode(words[3].into()), 2050.0);
}

#[test]
fn scans_keep_their_identities() {
    let words: Vec<u32> = (0..64u32).map(|index| index.wrapping_mul(0x9e37_79b9) >> 24).collect();
    for scan in ["reduce", "inclusive_scan", "exclusive_scan"] {
        for reduction in Index::reduction_op.value_names().iter().filter(|name| !name.starts_with('f')) {
            let body = format!(
                "%x: i8 = load %own align=4\n%r: i8 = {scan} %x reduction_op={reduction}\nstore %own, %r align=4\nreturn"
            );
            let results = preserves(&mut kernel("", "", 4, &body), 64, &words, |module| {
                assert!(lower_bit_size(function(module), |_| Some(32)));
            });
            match (scan, *reduction) {
                ("exclusive_scan", "imin") => assert_eq!(results[0], 0x7f),
                ("exclusive_scan", "imax") => assert_eq!(results[0], 0x80),
                _ => {}
            }
        }
    }
}

const LOOP: &str = "
    %x: i8x2 = load %own align=4
    jump loop(%x, 0:i8)
    loop(%v: i8x2, %n: i8):
    %doubled: i8x2 = iadd %v, %v
    %next: i8 = iadd %n, 100:i8
    %again: bool = ige %next, 0:i8
    branch %again, loop(%doubled, %next), done
    done:
    store %own, %doubled align=4
    return";

#[test]
fn block_parameters_and_vectors_are_widened() {
    let mut module = kernel("", "", 4, LOOP);
    let results = preserves(&mut module, 1, &[0x4103], |module| lower_bit_size(function(module), |_| Some(32)));
    assert_eq!(results, [0x040c]);
    let func = function(&mut module);
    let params: Vec<Type> =
        func.reachable_blocks()[1..].iter().flat_map(|&block| func.types(&func[block].params)).collect();
    assert_eq!(params, [Type::I32.with_lanes(2), Type::I32]);
}

#[test]
fn the_callback_chooses_for_each_instruction() {
    let mut module = kernel("", "", 4, LOOP);
    let only_comparisons = |site| matches!(site, Site::Op(Op::IGe, _)).then_some(16);
    preserves(&mut module, 1, &[0x4103], |module| lower_bit_size(function(module), only_comparisons));
    insta::assert_snapshot!(vulclan_ir::text::print(&module));
}

#[test]
fn a_width_that_is_no_greater_changes_nothing() {
    let mut module = kernel("", "", 4, LOOP);
    let before = vulclan_ir::text::print(&module);
    assert!(!lower_bit_size(function(&mut module), |site| Some(site.ty().bits())));
    assert_eq!(vulclan_ir::text::print(&module), before);
}
