//! A decoded kernel.
//!
//! Each scalar has a slot: a row of registers. A pointer has two, for its address and for the object that it was
//! derived from. OpenCL has no recursion, so every function's slots and variables are allocated once.

use smallvec::SmallVec;
use vulclan_ir::ops::{AtomicOp, Group, ImageProperty, Order, Reduction, Widths};
use vulclan_ir::{Global, Op, Terminator, Type, VariableData};

use crate::SourceLine;
use crate::meant_lanes::Lanes;

pub type Slot = usize;
pub type Slots = SmallVec<[Slot; 4]>;
pub type SegmentId = usize;

#[derive(Default)]
pub struct Code {
    /// Callees come before callers, and a loop before what follows it. Running the lowest segment that any work-item
    /// stands at therefore brings the work-items back together.
    pub segments: Vec<Segment>,
    pub entry: SegmentId,
    pub slot_count: usize,
    pub params: Vec<Slots>,
    pub constants: Vec<(Slot, u64)>,
    /// The slots of a pointer to each variable.
    pub variables: Vec<(Slots, VariableData)>,
    pub globals: Vec<(Slots, Global)>,
    /// The slots of variables that need no memory, because they are only loaded and stored whole.
    pub register_variables: Vec<(Slots, String)>,
    /// Each with the call that it was inlined at.
    lines: Vec<(SourceLine, LineId)>,
}

/// A source line of any of the functions. The default is one that is not known.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct LineId(u32);

impl Code {
    pub fn add_line(&mut self, line: SourceLine, inlined_at: LineId) -> LineId {
        self.lines.push((line, inlined_at));
        LineId(self.lines.len() as u32)
    }

    /// A line, and then each call that it was inlined at.
    pub fn inlined_chain(&self, id: LineId) -> impl Iterator<Item = SourceLine> {
        let entry = |id: LineId| self.lines.get(id.0.checked_sub(1)? as usize);
        std::iter::successors(entry(id), move |(_, call)| entry(*call)).map(|(line, _)| line.clone())
    }
}

/// Steps that run without a break.
pub struct Segment {
    /// Each with its source line.
    pub steps: Vec<(Step, LineId)>,
    pub exit: Exit,
    pub exit_line: LineId,
}

pub enum Step {
    Alu {
        op: Op,
        widths: Widths,
        sources: [Slot; 3],
        /// It comes after the sources.
        result: Slot,
        /// The op is cheap, and no work-item that stands elsewhere needs its old result.
        fills_row: bool,
    },
    Move {
        from: Slot,
        to: Slot,
    },
    /// A bitcast that changes the number of lanes.
    Reshape {
        from: Slots,
        from_bits: u32,
        to: Slots,
        to_bits: u32,
    },
    /// Finds the object that an address is in.
    Locate {
        address: Slot,
        object: Slot,
    },
    Load {
        place: Place,
        ty: Type,
        to: Slots,
        meant: Lanes,
    },
    Store {
        place: Place,
        ty: Type,
        from: Slots,
        write_mask: u32,
        meant: Lanes,
    },
    Copy {
        to: Place,
        from: Place,
        bytes: Slot,
    },
    Atomic {
        place: Place,
        op: AtomicOp,
        order: Order,
        ty: Type,
        value: Slot,
        expected: Slot,
        old: Slot,
    },
    /// It only matters to the sanitizer, since every access takes effect at once and a sub-group runs in lockstep.
    Fence {
        modes: u32,
        waits_for: Option<Group>,
    },
    Annotation(Annotation),
    Collective(Box<Collective>),
    ImageRead {
        access: Box<ImageAccess>,
        sampler: Option<Slot>,
    },
    ImageWrite(Box<ImageAccess>),
    ImageQuery {
        image: Slot,
        property: ImageProperty,
        to: Slot,
    },
    /// Reads something about the launch or the work-item.
    Query {
        op: Op,
        index: u32,
        to: Slot,
    },
}

impl Step {
    /// The slots that an access fills.
    pub fn loaded(&self) -> &[Slot] {
        match self {
            Step::Load { to, .. } => to,
            Step::Atomic { old: to, .. } | Step::ImageQuery { to, .. } => std::slice::from_ref(to),
            Step::ImageRead { access, .. } => &access.color,
            _ => &[],
        }
    }
}

/// What only the sanitizer acts on. Each stands for the op of the same name.
#[derive(Clone, Copy)]
pub enum Annotation {
    AsyncCopyStart { given: Slot, event: Slot },
    AsyncCopyEnd,
    AsyncWait(Slot),
    RequireUniform(Slot),
    RequireSameFences(Slot),
    RequireIndex { index: Slot, length: Slot },
}

/// An op of a sub-group or a work-group.
pub struct Collective {
    pub op: Op,
    pub group: Group,
    pub reduction: Option<Reduction>,
    pub cluster_size: u32,
    /// That of the first source, if there is one.
    pub ty: Type,
    pub from: Slots,
    /// The second source, which picks a work-item.
    pub selector: Option<Slot>,
    pub to: Slots,
}

#[derive(Clone, Copy)]
pub enum ImageSource {
    Handle(Slot),
    /// By its binding, once images are lowered.
    Descriptor(usize),
}

pub struct ImageAccess {
    pub source: ImageSource,
    pub coordinates: Slots,
    pub float_coordinates: bool,
    pub color: Slots,
    pub float_color: bool,
}

/// An address, as `base + scale * slot`.
#[derive(Clone, Copy)]
pub struct Place {
    pub slot: Slot,
    pub scale: u64,
    pub base: u64,
    /// Absent once pointers are lowered.
    pub object: Option<Slot>,
    pub align: u32,
    pub is_volatile: bool,
}

/// A transfer of control, with the copies that it makes all at once.
pub struct Jump {
    pub target: SegmentId,
    pub from: Vec<Slot>,
    pub to: Vec<Slot>,
}

pub enum Exit {
    Jump(Jump),
    Choose {
        selector: Slot,
        terminator: Terminator,
        jumps: Vec<Jump>,
    },
    /// The callee returns to the next segment, whose number goes in `link`, below the caller's own calls.
    Call {
        jump: Jump,
        link: Slot,
    },
    Return {
        from: Vec<Slot>,
        to: Vec<Slot>,
        link: Slot,
    },
    /// Waits for the group, then goes on to the next segment.
    Barrier,
    Finish,
    Unreachable,
}
