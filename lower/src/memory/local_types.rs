//! Chooses the type of the elements through which each access reaches local memory.
//!
//! OpenCL's local memory is bytes, and Vulkan's is typed arrays. Variables that one pointer may lead to form a class, and
//! a class whose accesses all have one shape becomes an array of that. One that is reinterpreted needs overlapping views,
//! if the target has them. Otherwise it gets the elements that serve its stores, and other accesses are cut to fit.

use rustc_hash::FxHashMap;
use vulclan_ir::analysis::{known_trailing_zeros, offset_align, split_pointer};
use vulclan_ir::{Def, Function, Global, Globals, Instruction, Op, Space, Target, Type, Value};

use crate::util::aliasing::may_cross_objects;
use crate::util::only;

#[derive(Default)]
pub struct Plan {
    /// For each access to local memory, in the order of the code: its elements, and the alignment that is known.
    pub accesses: Vec<(Type, u32)>,
    /// The elements of each variable that is accessed.
    pub variables: FxHashMap<Global, Type>,
    /// The elements of the memory that the arguments point to.
    pub arguments: Option<Type>,
    /// Every array covers the whole of local memory.
    pub has_views: bool,
}

struct Access {
    class: Value,
    /// A store that is narrower than any element counts as an atomic, since it becomes two.
    op: Op,
    align: u32,
    /// The type of element with which it would take the fewest accesses.
    shape: Type,
}

pub fn is_local_access(func: &Function, inst: &Instruction) -> bool {
    matches!(inst.op, Op::Load | Op::Store | Op::Atomic) && func.ty(inst.args[0]).space() == Some(Space::Local)
}

/// Arguments must have been lowered, so that a constant address always points into a local argument's memory.
pub fn plan_local_types(func: &Function, globals: &Globals, target: &Target) -> Plan {
    let instructions: Vec<&Instruction> = func.instructions().filter(|inst| is_local_access(func, inst)).collect();
    if instructions.is_empty() {
        return Plan::default();
    }
    let mut classes = Classes::new(func, &instructions);
    let describe = |inst: &&Instruction| {
        let ty = func.ty(inst.results.first().copied().unwrap_or_else(|| inst.args[1]));
        let align = inst.align().unwrap_or(ty.bytes() as u32).max(known_align(func, globals, inst.args[0]));
        let shape = shape_of(ty, align, target);
        let is_partial = inst.op == Op::Store && ty.lane_bytes().min(align.into()) < shape.lane_bytes();
        Access { class: classes.find(inst.args[0]), op: if is_partial { Op::Atomic } else { inst.op }, align, shape }
    };
    let accesses: Vec<Access> = instructions.iter().map(describe).collect();
    let mut members = FxHashMap::<Value, Vec<&Access>>::default();
    accesses.iter().for_each(|access| members.entry(access.class).or_default().push(access));

    let is_reinterpreted = |members: &Vec<&Access>| {
        // An atomic works only on elements of its own type, where a load or a store needs only the width.
        let has_unlike_atomics = atomic_types(members).next().is_some() && only(atomic_types(members)).is_none();
        has_unlike_atomics || only(members.iter().map(|access| access.shape.as_int())).is_none()
    };
    let has_views =
        members.values().any(is_reinterpreted) && accesses.iter().all(|access| has_view_of(access.shape, target));
    let elements: FxHashMap<Value, Type> =
        members.iter().map(|(&class, members)| (class, common_element(members))).collect();
    let mut plan = Plan { has_views, ..Plan::default() };
    plan.accesses = accesses
        .iter()
        .map(|access| (if has_views { access.shape } else { elements[&access.class] }, access.align))
        .collect();
    for origin in classes.origins.clone() {
        let class = classes.find(origin);
        let widest = || members.get(&class)?.iter().map(|access| access.shape).max_by_key(|shape| shape.bytes());
        let element = if has_views { widest() } else { elements.get(&class).copied() };
        match func.def(origin) {
            Def::Global(global) => plan.variables.extend(element.map(|element| (global, element))),
            _ => plan.arguments = element,
        }
    }
    plan
}

fn known_align(func: &Function, globals: &Globals, pointer: Value) -> u32 {
    let parts = split_pointer(func, pointer);
    let base_align = match func.def(parts.base) {
        // Each variable starts at a whole word.
        Def::Global(global) => globals[global].align.clamp(4, 16) as u32,
        Def::Constant(bits) => offset_align(16, bits),
        _ => 1,
    };
    let of_terms = parts.dynamic.iter().map(|&term| 1 << known_trailing_zeros(func, term).min(4));
    of_terms.fold(offset_align(base_align, parts.constant), u32::min)
}

fn shape_of(ty: Type, align: u32, target: &Target) -> Type {
    if target.is_portable() {
        return Type::I32;
    }
    let lane_bytes = ty.lane_bytes().min(align.into());
    let lane = match ty.is_number() && lane_bytes == ty.lane_bytes() {
        true => ty.lane(),
        false => Type::int(lane_bytes as u32 * 8),
    };
    let is_whole = lane == ty.lane() && ty.lanes.is_power_of_two() && u64::from(align) >= ty.bytes();
    match lane {
        _ if !target.capabilities.has_int(lane.bits()) => Type::I32,
        _ if is_whole && !target.tuning.accesses_by_lane => ty,
        _ => lane,
    }
}

fn has_view_of(shape: Type, target: &Target) -> bool {
    let has = &target.capabilities;
    has.explicit_local_layout
        && match shape.bits() {
            8 => has.explicit_local_8_bit,
            16 => has.explicit_local_16_bit,
            _ => true,
        }
}

fn atomic_types(accesses: &[&Access]) -> impl Iterator<Item = Type> {
    accesses.iter().filter(|access| access.op == Op::Atomic).map(|access| access.shape)
}

/// An atomic needs an element that holds all of it, and a store is cheapest if no element is wider than it is.
fn common_element(accesses: &[&Access]) -> Type {
    let shapes = || accesses.iter().map(|access| access.shape);
    let widths = |op: Op| accesses.iter().filter(move |access| access.op == op).map(|access| access.shape.bits());
    let mixed = || Type::int(widths(Op::Atomic).max().or(widths(Op::Store).min()).unwrap_or(32));
    only(shapes())
        .or_else(|| only(atomic_types(accesses)).filter(|ty| shapes().all(|shape| shape.as_int() == ty.as_int())))
        .or_else(|| only(shapes().map(Type::as_int)))
        .or_else(|| only(shapes().map(Type::lane)))
        .unwrap_or_else(mixed)
}

/// Sets of the pointers that may lead to the same variables.
struct Classes {
    parents: FxHashMap<Value, Value>,
    /// The addresses of variables, and the constant ones.
    origins: Vec<Value>,
}

impl Classes {
    fn new(func: &Function, accesses: &[&Instruction]) -> Classes {
        let is_local = |value: &Value| func.ty(*value).space() == Some(Space::Local);
        let origins = func
            .values()
            .filter(|value| is_local(value) && matches!(func.def(*value), Def::Global(_) | Def::Constant(_)));
        let mut classes = Classes { parents: FxHashMap::default(), origins: origins.collect() };
        let constants: Vec<Value> =
            classes.origins.iter().copied().filter(|&origin| func.as_constant(origin).is_some()).collect();
        constants.iter().for_each(|&constant| classes.unite(constant, constants[0]));

        let mut of_unknown_origin = Vec::new();
        for block in func.reachable_blocks() {
            for inst in func.body(block) {
                let Some(result) = inst.results.first().copied().filter(is_local) else { continue };
                match inst.op {
                    Op::PtrAdd | Op::BCSel => {
                        inst.args.iter().copied().filter(is_local).for_each(|source| classes.unite(result, source))
                    }
                    _ => of_unknown_origin.push(result),
                }
            }
            for edge in &func[block].terminator.edges {
                let passed = func[edge.target].params.iter().zip(&edge.args);
                passed.filter(|pair| is_local(pair.0)).for_each(|(&param, &arg)| classes.unite(param, arg));
            }
        }
        if !of_unknown_origin.is_empty() || may_cross_objects(func) {
            let everything = [classes.origins.clone(), of_unknown_origin].concat();
            everything.into_iter().for_each(|pointer| classes.unite(pointer, accesses[0].args[0]));
        }
        classes
    }

    fn find(&mut self, pointer: Value) -> Value {
        let path: Vec<Value> =
            std::iter::successors(Some(pointer), |member| self.parents.get(member).copied()).collect();
        let (&root, others) = path.split_last().expect("a path has its start");
        self.parents.extend(others.iter().map(|&member| (member, root)));
        root
    }

    fn unite(&mut self, one: Value, other: Value) {
        let one = self.find(one);
        let other = self.find(other);
        if one != other {
            self.parents.insert(one, other);
        }
    }
}
