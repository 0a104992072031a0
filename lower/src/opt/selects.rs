//! Removes branches around a few cheap instructions, by running those regardless.
//!
//! The first two shapes become selects, and the third one branch on both conditions:
//!
//! ```text
//!  A        A        A
//!  |\      / \       |\
//!  | B    B   C      | B
//!  |/      \ /       |/ \
//!  J        J        J   K
//! ```

use vulclan_ir::analysis::Cfg;
use vulclan_ir::{Block, Builder, Edge, Flow, Function, Instruction, Op, Terminator, Value};

const MAX_HOISTED: usize = 6;

pub fn flatten_branches(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let mut changed = false;
    // Inner branches first, so that one walk flattens a nest.
    for &block in cfg.order.iter().rev() {
        if func[block].terminator.flow == Flow::Branch {
            changed |= flatten(func, &cfg, block).is_some();
        }
    }
    changed
}

fn is_cheap(inst: &Instruction) -> bool {
    let info = inst.op.info();
    match inst.op {
        // Dividing by zero is undefined in Vulkan, and a fused multiply-add may be emulated.
        Op::IDiv | Op::UDiv | Op::IRem | Op::IMod | Op::UMod | Op::FFma => false,
        Op::Vec | Op::Extract | Op::Bitcast | Op::PtrAdd => true,
        _ => info.is_alu && info.is_exact() && !info.is_library,
    }
}

fn flatten(func: &mut Function, cfg: &Cfg, block: Block) -> Option<()> {
    let Terminator { args, edges, .. } = func[block].terminator.clone();
    let condition = args[0];
    let hoistable = |side: usize| {
        let arm = edges[side].target;
        let is_small = func[arm].params.is_empty() && func[arm].insts.len() <= MAX_HOISTED;
        (cfg.incoming[arm].len() == 1 && is_small && func.body(arm).all(is_cheap))
            .then(|| (arm, func[arm].terminator.clone()))
    };
    let arms = [hoistable(0), hoistable(1)];
    let onward = |side: usize| match &arms[side] {
        Some((arm, terminator)) if terminator.flow == Flow::Jump => (Some(*arm), terminator.edges[0].clone()),
        _ => (None, edges[side].clone()),
    };
    let (then_arm, if_true) = onward(0);
    let (else_arm, if_false) = onward(1);
    if if_true.target == if_false.target {
        let b = hoist(func, block, [then_arm, else_arm]);
        b.terminate(Terminator::jump(choose(&b, condition, &if_true, &if_false)));
        return Some(());
    }

    let (side, (arm, inner), shared) = (0..2).find_map(|side| {
        let (arm, inner) = arms[side].clone().filter(|(_, inner)| inner.flow == Flow::Branch)?;
        let shared = inner.successors().position(|target| target == edges[1 - side].target)?;
        Some((side, (arm, inner), shared))
    })?;
    let b = hoist(func, block, [Some(arm), None]);
    let takes = |condition: Value, edge: usize| if edge == 0 { condition } else { b.inot(condition) };
    let enters = takes(condition, side);
    let shared_edge = choose(&b, enters, &inner.edges[shared], &edges[1 - side]);
    b.terminate(Terminator::branch(
        b.iand(enters, takes(inner.args[0], 1 - shared)),
        inner.edges[1 - shared].clone(),
        shared_edge,
    ));
    Some(())
}

fn hoist(func: &mut Function, block: Block, arms: [Option<Block>; 2]) -> Builder<'_> {
    for arm in arms.into_iter().flatten() {
        let insts = std::mem::take(&mut func[arm].insts);
        func[block].insts.extend(insts);
    }
    Builder::at_end(func, block)
}

/// One edge for two to the same block.
fn choose(b: &Builder, condition: Value, if_true: &Edge, if_false: &Edge) -> Edge {
    let select =
        |(&x, &y): (&Value, &Value)| if x == y { x } else { b.bcsel(b.splat(condition, b.ty(x).lanes()), x, y) };
    Edge { target: if_true.target, args: if_true.args.iter().zip(&if_false.args).map(select).collect() }
}
