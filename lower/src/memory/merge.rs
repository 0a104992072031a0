//! Tells each access to a buffer what is known of its alignment, and joins neighbours into accesses of up to 16 bytes.
//!
//! Loads join where the first was and stores where the last was, within one block. No byte is touched that was not before.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vulclan_ir::analysis::split_pointer;
use vulclan_ir::ops::{Effect, Index};
use vulclan_ir::{Block, Builder, Function, Inst, Op, SecondaryMap, Space, Type, Value};

use super::alignment::Alignment;
use crate::util::aliasing::{Aliasing, Range, range_of};
use crate::util::bytes::{assemble, pieces_of};
use crate::util::only;
use crate::util::variables::moved_by;

const MAX_BYTES: u64 = 16;
/// How many accesses apart two may be and still join.
const REACH: usize = 64;

/// An address without its constant part: a base, and values with how they are extended and their factors.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Origin(Value, SmallVec<[(Value, Option<Op>, u64); 2]>);

/// An instruction that touches memory or orders it.
struct Touch {
    inst: Inst,
    is_load: bool,
    /// Absent if nothing may move past it.
    range: Option<Range>,
    /// Present if it may join others.
    place: Option<(Origin, i64, Type)>,
}

/// The accesses that become one. Each has its offset in it, and they are in the order of the code.
struct Group {
    members: Vec<(Inst, u64)>,
    ty: Type,
    align: u32,
}

pub fn merge_accesses(func: &mut Function, aliasing: &Aliasing, alignment: &Alignment) -> bool {
    let mut groups = Vec::new();
    for block in func.reachable_blocks() {
        let touches = touches_of(func, block, alignment);
        for touch in touches.iter().filter(|touch| touch.place.is_some()) {
            let inst = &mut func[touch.inst];
            let known = alignment.of(inst.args[0]).min(MAX_BYTES as u32);
            inst.set(Index::align, inst.align().map_or(known, |declared| declared.max(known)));
        }
        groups.extend(groups_of(func, &touches, aliasing));
    }
    let mut replaced = SecondaryMap::new();
    let mut group_of = FxHashMap::default();
    groups.iter().for_each(|group| group_of.extend(group.members.iter().map(|member| (member.0, group))));
    for block in func.reachable_blocks().into_iter().filter(|_| !groups.is_empty()) {
        let insts = std::mem::take(&mut func[block].insts);
        let b = Builder::at_end(func, block);
        for id in insts {
            match group_of.get(&id) {
                Some(group) => join(&b, group, id, &mut replaced),
                None => b.func_mut()[block].insts.push(id),
            }
        }
    }
    func.replace_values(&replaced);
    !groups.is_empty()
}

/// Builds the group's access, if `id` is the member whose place it takes.
fn join(b: &Builder, group: &Group, id: Inst, replaced: &mut SecondaryMap<Value, Option<Value>>) {
    let inst = b.func()[id].clone();
    let (anchor, offset) = if inst.op == Op::Load { group.members[0] } else { group.members[group.members.len() - 1] };
    if id != anchor {
        return;
    }
    b.set_location(inst.location);
    let start = b.offset(inst.args[0], offset.wrapping_neg());
    let members = group.members.iter().map(|&(member, offset)| (b.func()[member].clone(), offset));
    if inst.op == Op::Load {
        let pieces = pieces_of(b, b.load(group.ty, start, group.align, 0), 0);
        for (load, offset) in members {
            replaced[load.result()] = Some(assemble(b, &pieces, offset, b.ty(load.result())));
        }
    } else {
        let pieces: Vec<_> = members.flat_map(|(store, offset)| pieces_of(b, store.args[1], offset)).collect();
        b.store(start, assemble(b, &pieces, 0, group.ty), group.align, 0);
    }
}

fn touches_of(func: &Function, block: Block, alignment: &Alignment) -> Vec<Touch> {
    let touch = |&id: &Inst| {
        let inst = &func[id];
        let range = range_of(func, inst);
        let place = range.zip(moved_by(func, inst)).and_then(|((pointer, _), (ty, _))| {
            let is_buffer = matches!(func.ty(pointer).space(), Some(Space::Global | Space::Constant));
            let (origin, offset) = (is_buffer && ty.is_number()).then(|| locate(func, pointer, alignment))?;
            Some((origin, offset as i64, ty))
        });
        (inst.op.info().effect != Effect::None).then_some(Touch {
            inst: id,
            is_load: inst.op == Op::Load,
            range,
            place,
        })
    };
    func[block].insts.iter().filter_map(touch).collect()
}

fn locate(func: &Function, pointer: Value, alignment: &Alignment) -> (Origin, u64) {
    const MAX_STEPS: usize = 32;
    let parts = split_pointer(func, pointer);
    let mut terms = SmallVec::new();
    let mut constant = parts.constant;
    let mut pending: SmallVec<[(Value, u64); 4]> = parts.dynamic.iter().map(|&part| (part, 1)).collect();
    for step in 0.. {
        let Some((value, factor)) = pending.pop() else { break };
        // Adding a constant that fits in a value's low zero bits cannot carry, so it can be moved out of an extension.
        let low_constant = |value: Value| {
            let inst = func.producer(value).filter(|inst| matches!(inst.op, Op::IAdd | Op::IOr))?;
            let room = u64::from(alignment.of(inst.args[0])).min(func.ty(value).sign_bit());
            Some((inst.args[0], func.as_constant(inst.args[1]).filter(|&bits| bits < room)?))
        };
        let inst = func.producer(value).filter(|_| step < MAX_STEPS);
        match inst.map(|inst| (inst.op, &inst.args[..], inst.args.get(1).and_then(|&arg| func.as_constant(arg)))) {
            Some((Op::IAdd, &[x, y], _)) => pending.extend([(x, factor), (y, factor)]),
            Some((Op::IMul, &[x, _], Some(by))) => pending.push((x, factor.wrapping_mul(by))),
            Some((Op::IShl, &[x, _], Some(count))) => pending.push((x, factor << (count % 64))),
            Some((op @ (Op::I2I | Op::U2U), &[narrow], _)) => {
                let (rest, low) = low_constant(narrow).unwrap_or((narrow, 0));
                constant = constant.wrapping_add(low.wrapping_mul(factor));
                terms.push((rest, Some(op), factor));
            }
            _ => match func.as_constant(value) {
                Some(bits) => constant = constant.wrapping_add(bits.wrapping_mul(factor)),
                None => terms.push((value, None, factor)),
            },
        }
    }
    terms.sort_by_key(|term: &(Value, _, _)| term.0);
    (Origin(parts.base, terms), constant)
}

fn groups_of(func: &Function, touches: &[Touch], aliasing: &Aliasing) -> Vec<Group> {
    let mut by_place = FxHashMap::<_, SmallVec<[usize; 2]>>::default();
    for (index, touch) in touches.iter().enumerate() {
        if let Some((origin, offset, _)) = &touch.place {
            by_place.entry((touch.is_load, origin, *offset)).or_default().push(index);
        }
    }
    // The position of each access once it has moved to join its group. An access moves at most once.
    let mut positions: Vec<usize> = (0..touches.len()).collect();
    let mut is_taken = vec![false; touches.len()];
    let mut groups = Vec::new();
    for size in [16, 8, 4, 2] {
        for (first, touch) in touches.iter().enumerate() {
            let Some((origin, start, _)) = touch.place.as_ref().filter(|_| !is_taken[first]) else { continue };
            let mut members = Vec::new();
            let mut covered = 0;
            let align = func[touch.inst].align().unwrap_or(1);
            while covered < size && u64::from(align) >= size {
                let there = by_place.get(&(touch.is_load, origin, start.wrapping_add(covered as i64)));
                let near = there.into_iter().flat_map(|all| &all[all.partition_point(|index| index + REACH < first)..]);
                let free = near.take_while(|&&index| index <= first + REACH).filter(|&&index| !is_taken[index]);
                let Some(&index) = free.min_by_key(|index| index.abs_diff(first)) else { break };
                members.push((index, covered));
                covered += touches[index].range.map_or(0, |range| range.1);
            }
            members.sort();
            let anchor = if touch.is_load { members.first() } else { members.last() };
            let Some(&(anchor, _)) = anchor else { continue };
            let may_move = |&(index, _): &(usize, u64)| {
                // An access that has moved may be up to `2 * REACH` from its first position.
                let low = index.min(anchor);
                let high = index.max(anchor);
                let mut near = low.saturating_sub(2 * REACH)..touches.len().min(high + 2 * REACH + 1);
                near.all(|other| {
                    !(low..=high).contains(&positions[other])
                        || members.iter().any(|member| member.0 == other)
                        || commute(func, &touches[index], &touches[other], aliasing)
                })
            };
            if covered == size && members.len() > 1 && members.iter().all(may_move) {
                for &(index, _) in &members {
                    positions[index] = anchor;
                    is_taken[index] = true;
                }
                let lanes = members.iter().filter_map(|&(index, _)| Some(touches[index].place.as_ref()?.2.lane()));
                let lane = only(lanes).filter(|lane| size <= 4 * lane.bytes()).unwrap_or(Type::I32);
                let members = members.into_iter().map(|(index, offset)| (touches[index].inst, offset)).collect();
                groups.push(Group { members, ty: lane.with_lanes((size / lane.bytes()) as usize), align });
            }
        }
    }
    groups
}

fn commute(func: &Function, a: &Touch, b: &Touch, aliasing: &Aliasing) -> bool {
    let (Some(a_range), Some(b_range)) = (a.range, b.range) else { return false };
    match (&a.place, &b.place) {
        _ if a.is_load && b.is_load => true,
        (Some((a_origin, a_start, _)), Some((b_origin, b_start, _))) if a_origin == b_origin => {
            let distance = b_start.wrapping_sub(*a_start) as u64;
            distance >= a_range.1 && distance.wrapping_neg() >= b_range.1
        }
        _ => !aliasing.may_overlap(func, a_range, b_range),
    }
}
