//! The reference interpreter. It runs a kernel's IR from any stage, and checks every memory access.
//!
//! A kernel is decoded once into steps on rows of registers, with one column for each work-item of a group. The
//! work-items that stand at the same place run each step together.
//!
//! This crate is internal to vulclan and has no stable API.

mod code;
mod decode;
mod fault;
mod machine;
mod meant_lanes;
mod memory;
mod notes;
mod setup;
mod sites;
mod uncertainty;
mod variables;

use std::ops::Range;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;
use vulclan_ir::Module;
use vulclan_ir::Space;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch, NdRange};
use vulclan_ir::link::{Library, LinkError, Linker};

use machine::Machine;

pub use fault::{Fault, FaultKind, SourceLine, Trace, WorkItem};
pub use machine::{BANK_BYTES, BANKS, Counts, LineCounts, SECTOR_BYTES, Traffic};
pub use notes::{Note, Notes, Stored};

/// A check takes at most this many times the bytes of its buffers.
pub const CHECK_MEMORY_FACTOR: u64 = 8;
/// It is for one work-group, so that an endless kernel ends as soon in a large launch as in a small one.
pub const DEFAULT_MAX_STEPS: u64 = 10_000_000_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error("{0}")]
    Invalid(String),
    #[error("the kernel needs more than the interpreter's {} GiB for one work-group", setup::MAX_BYTES >> 30)]
    TooLarge,
    #[error("the system has no memory left for the interpreter's {0} bytes")]
    OutOfMemory(u64),
    #[error("{0}")]
    Fault(Box<Fault>),
    #[error("the kernel was still running after {0:?}")]
    Timeout(Duration),
    #[error("a work-group was still running at the interpreter's limit of {0} steps")]
    TooManySteps(u64),
}

/// Global memory that a binding may point to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub address: u64,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Also work out how far a correct device may stray from each stored value.
    pub take_notes: bool,
    /// Also look for the faults that leave an access in bounds, such as data races.
    pub sanitize: bool,
    pub timeout: Option<Duration>,
    /// A limit on [`Outcome::steps`], which unlike the time is the same on every run.
    pub max_steps: u64,
    pub subgroup_size: u32,
    /// A value that a denormal double went into is then not known.
    pub may_flush_doubles: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            take_notes: false,
            sanitize: false,
            timeout: None,
            max_steps: DEFAULT_MAX_STEPS,
            subgroup_size: 8,
            may_flush_doubles: false,
        }
    }
}

/// What a launch must not do to some addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    ReadOnly,
    WriteOnly,
    MappedForReading,
    MappedForWriting,
    /// The part of a buffer that lies around the sub-buffers that the kernel was given.
    Outside,
}

impl Restriction {
    pub const ALL: [Restriction; 5] = [
        Restriction::ReadOnly,
        Restriction::WriteOnly,
        Restriction::MappedForReading,
        Restriction::MappedForWriting,
        Restriction::Outside,
    ];

    /// As case files have it.
    pub fn name(self) -> &'static str {
        ["read_only", "write_only", "mapped_for_reading", "mapped_for_writing", "outside"][self as usize]
    }
}

/// What [`Interpreter::examine`] knows and does beyond a plain run.
#[derive(Default)]
pub struct Examination<'a> {
    pub restrictions: &'a [(Range<u64>, Restriction)],
    /// For each buffer, the bytes that nothing has written. A buffer that is left out has none.
    pub unwritten: Vec<Option<FixedBitSet>>,
    pub counts_lines: bool,
    /// It is told now and then which part of the work-groups is done.
    pub on_progress: Option<&'a dyn Fn(f64)>,
}

/// What the sanitizer knows of a buffer's bytes after a launch. A set that is absent is empty.
#[derive(Debug, Default)]
pub struct BufferUse {
    /// Atomics and images count for neither of these two.
    pub read: Option<FixedBitSet>,
    pub written: Option<FixedBitSet>,
    pub unwritten: Option<FixedBitSet>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// In the order in which they were first met.
    pub faults: Vec<Fault>,
    /// A fault or a limit ended the launch early.
    pub is_cut_short: bool,
    /// One for each buffer, if the sanitizer was on.
    pub uses: Vec<BufferUse>,
    pub lines: LineCounts,
    /// One for each buffer. They are blank unless notes were asked for.
    pub notes: Vec<Notes>,
    /// The first work-item that a correct device might send down another path.
    pub diverged: Option<WorkItem>,
    /// Atomics left values open, and nothing else did.
    pub only_order_is_open: bool,
    /// The most that one work-group took. A step is an op for one work-item.
    pub steps: u64,
}

pub struct Interpreter {
    module: Module,
    interface: KernelInterface,
    code: code::Code,
}

impl Interpreter {
    /// Prepares the kernel of a verified module.
    pub fn new(mut module: Module, libraries: Vec<&dyn Library>) -> Result<Interpreter, Error> {
        let kernel = module.kernel.take().ok_or_else(|| Error::Invalid("the module has no kernel".into()))?;
        let functions = Linker::new(libraries).link(&mut module, kernel.function)?;
        let code = decode::decode(&module, &functions)?;
        let mut interface = kernel.interface;
        interface.required_subgroup_size.take_if(|_| !module.uses_subgroups());
        Ok(Interpreter { module, interface, code })
    }

    pub fn interface(&self) -> &KernelInterface {
        &self.interface
    }

    /// The bytes of the local variables that the kernel declares.
    pub fn local_variable_bytes(&self) -> u64 {
        let used: FxHashSet<_> = self.code.globals.iter().map(|&(_, global)| global).collect();
        let variables = used.into_iter().map(|global| &self.module.globals[global]);
        variables.filter(|data| data.space == Space::Local).map(|data| data.ty.size()).sum()
    }

    pub fn prints(&self) -> bool {
        self.module.uses_input(Input::Printf)
    }

    /// Runs the work-groups one after another, up to the first fault. The bindings must fit the kernel's interface.
    pub fn run(
        &self,
        range: NdRange,
        bindings: &[Binding],
        buffers: &mut [Buffer],
        options: Options,
    ) -> Result<Outcome, Error> {
        let launch = Launch { interface: &self.interface, range, bindings };
        let mut outcome = self.run_launch(launch, buffers, options, None)?;
        match outcome.faults.is_empty() {
            true => Ok(outcome),
            false => Err(Error::Fault(Box::new(outcome.faults.swap_remove(0)))),
        }
    }

    /// Like [`Interpreter::run`], but goes on after a fault. An access that fails does nothing, or gives 0.
    pub fn examine(
        &self,
        range: NdRange,
        bindings: &[Binding],
        buffers: &mut [Buffer],
        options: Options,
        examination: Examination,
    ) -> Result<Outcome, Error> {
        self.run_launch(Launch { interface: &self.interface, range, bindings }, buffers, options, Some(examination))
    }

    fn run_launch(
        &self,
        launch: Launch,
        buffers: &mut [Buffer],
        options: Options,
        examination: Option<Examination>,
    ) -> Result<Outcome, Error> {
        let range = launch.range;
        let mut machine = setup::machine(&self.module, &self.code, launch, buffers, options, examination)?;
        let run_all = |machine: &mut Machine| {
            for (first, counts) in range.regions() {
                machine.start_region(first);
                let along = |dim: usize| first[dim]..first[dim] + counts[dim];
                let rows = along(2).flat_map(|z| along(1).map(move |y| (y, z)));
                for group in rows.flat_map(|(y, z)| along(0).map(move |x| [x, y, z])) {
                    if machine.run_group(group)?.is_break() {
                        return Ok(false);
                    }
                }
            }
            Ok(true)
        };
        let is_whole: Result<bool, Error> = run_all(&mut machine);
        let outcome = machine.finish(buffers);
        match is_whole {
            // A fault may well be why the launch did not end.
            Err(error) if outcome.faults.is_empty() => Err(error),
            _ => Ok(Outcome { is_cut_short: !matches!(is_whole, Ok(true)), ..outcome }),
        }
    }
}
