//! A fault that is planted in a stage is blamed on that stage.

use std::collections::HashSet;

use vulclan_interp::Buffer;
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_ir::{Assumptions, Builder, Instruction, Module, Op, Replacement, Space, Value};
use vulclan_runtime::{BuildOptions, Program, Target};
use vulclan_testkit::replay::{BACK_END, Culprit, Replay, Tamper};

use crate::support::{Folder, cases_folder, quoted};

const LIBRARY: &str = "int mix_up(int x) { return x ^ 0x55; }";
const SOURCE: &str = "int mix_up(int);
    kernel void k(global int *data) {
        int i = get_global_id(0), table[40];
        for (int n = 0; n < 40; n++) table[n] = n * i;
        data[i] = max(data[i], 3) + mix_up(i) + table[data[i] & 31] + max((char)data[i], (char)i);
    }";

/// Replaces instructions in what one pass made.
struct Planted<R = Value>(&'static str, fn(&Builder, &Instruction) -> Option<R>);

impl<R: Into<Replacement>> Tamper for Planted<R> {
    fn after_pass(&mut self, name: &str, module: &mut Module) {
        if name == self.0 {
            let changed = module.functions.values_mut().filter_map(|func| func.rewrite(self.1).then_some(()));
            assert!(changed.count() > 0, "nothing after `{name}` takes the fault");
        }
    }
}

fn replay() -> (Target, Replay) {
    let target = Target::default().without("int8").unwrap();
    let library = Program::from_source(LIBRARY, &BuildOptions::new(), &target).unwrap();
    let data = bytemuck::cast_slice(&[-200i32, 7, 150, -1]).to_vec();
    let replay = Replay {
        program: Program::from_source(SOURCE, &BuildOptions::new().link(&library), &target).unwrap(),
        kernel: "k".into(),
        range: NdRange::linear(4, 4),
        bindings: vec![Binding::Address(4096)],
        buffers: vec![Buffer { address: 4096, bytes: data }],
        options: Default::default(),
        assumptions: Assumptions::USUAL,
    };
    (target, replay)
}

fn culprit(tamper: &mut dyn Tamper) -> Option<Culprit> {
    let (target, replay) = replay();
    replay.find_culprit(&target, tamper).unwrap()
}

#[test]
fn a_fault_in_a_pass_is_blamed_on_that_pass() {
    assert!(culprit(&mut ()).is_none());
    for mut fault in [
        // A signed builtin is taken for its unsigned namesake.
        Planted("builtin-calls", |b, inst| (inst.op == Op::IMax).then(|| b.umax(inst.args[0], inst.args[1]))),
        // The library's function arrives damaged.
        Planted("link", |b, inst| (inst.op == Op::IXor).then(|| b.ior(inst.args[0], inst.args[1]))),
        // An array is read at another offset than it was written at.
        Planted("scratch", |b, inst| {
            let moved = || b.emit_like(inst, &[b.ixor(inst.args[0], 4)])[0];
            (inst.op == Op::LoadScratch).then(moved)
        }),
        // A byte is widened without its sign.
        Planted("bit-size", |b, inst| (inst.op == Op::I2I).then(|| b.u2u(b.ty(inst.result()).bits(), inst.args[0]))),
    ] {
        let found = culprit(&mut fault).unwrap();
        assert!(found.stage == fault.0 && found.evidence.contains("mismatch"), "{}: {found:?}", fault.0);
    }
}

#[test]
fn every_pass_can_be_told_from_its_neighbours() {
    let store_the_complement = |b: &Builder, inst: &Instruction| {
        let is_store = matches!(inst.op, Op::Store | Op::StoreGlobal);
        let is_result = is_store && b.ty(inst.args[0]).space().is_none_or(|space| space == Space::Global);
        is_result.then(|| b.emit_like(inst, &[inst.args[0], b.inot(inst.args[1])]))
    };
    let stages = Program::stage_names();
    assert_eq!(stages.iter().collect::<HashSet<_>>().len(), stages.len());
    let (target, replay) = replay();
    for stage in stages {
        let found = replay.find_culprit(&target, &mut Planted(stage, store_the_complement)).unwrap().unwrap();
        assert_eq!(found.stage, stage);
    }
}

#[test]
fn a_fault_in_the_emitted_module_is_blamed_on_the_back_end() {
    struct WrongOpcode;
    impl Tamper for WrongOpcode {
        fn after_back_end(&mut self, words: &mut [u32]) {
            const XOR: u32 = 5 << 16 | 198;
            words.iter_mut().filter(|word| **word == XOR).for_each(|word| *word -= 1);
        }
    }
    assert_eq!(culprit(&mut WrongOpcode).unwrap().stage, BACK_END);
}

/// So each pass gives IR that the interpreter runs, and all that we emit is read back rightly.
#[test]
fn nothing_is_blamed_for_our_cases() {
    let folder = Folder::new();
    for case in std::fs::read_dir(cases_folder()).unwrap() {
        let said = folder.vulclan(&format!("blame {}", quoted(&case.unwrap().path()))).succeeds();
        assert!(said.contains("the device agrees with the interpreter"), "{said}");
    }
}

#[test]
fn a_faulty_kernel_is_its_own_culprit() {
    let case = "/*!\n[config]\n[test]\nkernel_name: k\narg_out: 0 buffer int[1] 0\n!*/\nkernel void k(global int *p) { p[1] = 0; }";
    let finished = Folder::new().with("k.cl", case).vulclan("blame k.cl");
    assert!(finished.code == Some(1) && finished.stdout.contains("the culprit is the kernel"), "{finished:?}");
}
