//! The reference interpreter. It runs a kernel's IR from any stage, and checks every memory access.
//!
//! A kernel is decoded once into steps on rows of registers, with one column for each work-item of a group. The
//! work-items that stand at the same place run each step together.
//!
//! This crate is internal to vulclan and has no stable API.

mod access;
mod code;
mod decode;
mod images;
mod machine;
mod memory;
mod notes;
mod sanitizer;
mod setup;
mod subgroups;
mod uncertainty;
mod variables;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use vulclan_ir::Module;
use vulclan_ir::Space;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Launch, NdRange};
use vulclan_ir::link::{Library, LinkError, Linker};

pub use notes::{Note, Notes, Stored};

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
    #[error("{item} {problem}")]
    Fault { item: WorkItem, problem: String },
    #[error("the kernel was still running after {0:?}")]
    Timeout(Duration),
    #[error("a work-group was still running at the interpreter's limit of {0} steps")]
    TooManySteps(u64),
}

/// A work-item at a place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkItem {
    pub global_id: [u64; 3],
    pub line: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// Absent for the main source.
    pub file: Option<Arc<str>>,
    pub number: u32,
    /// For a line of a header: the nearest call outside headers that it was inlined at.
    pub caller: Option<Box<SourceLine>>,
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "line {}", self.number)?;
        self.file.iter().try_for_each(|file| write!(f, " of {file}"))?;
        self.caller.iter().try_for_each(|caller| write!(f, " (called at {caller})"))
    }
}

impl std::fmt::Display for WorkItem {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [x, y, z] = self.global_id;
        write!(f, "work-item ({x}, {y}, {z})")?;
        self.line.iter().try_for_each(|line| write!(f, " at {line}"))
    }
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
    /// Also stop at a misaligned access, an uninitialised value, a data race or a divergent barrier.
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

#[derive(Debug, Default)]
pub struct Outcome {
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

    /// Runs the work-groups one after another. The bindings must fit the kernel's interface.
    pub fn run(
        &self,
        range: NdRange,
        bindings: &[Binding],
        buffers: &mut [Buffer],
        options: Options,
    ) -> Result<Outcome, Error> {
        let launch = Launch { interface: &self.interface, range, bindings };
        let deadline = options.timeout.and_then(|timeout| Some((Instant::now().checked_add(timeout)?, timeout)));
        let mut machine = setup::machine(&self.module, &self.code, launch, buffers, options)?;
        let ran = range.regions().try_for_each(|(first, counts)| {
            machine.start_region(first);
            let along = |dim: usize| first[dim]..first[dim] + counts[dim];
            let mut rows = along(2).flat_map(|z| along(1).map(move |y| (y, z)));
            rows.try_for_each(|(y, z)| along(0).try_for_each(|x| machine.run_group([x, y, z], deadline)))
        });
        let mut notes = Vec::new();
        for (buffer, object) in buffers.iter_mut().zip(machine.memory.objects) {
            // What was printed may say why the launch has failed.
            if ran.is_ok() || bindings.contains(&Binding::Hidden(Input::Printf, buffer.address)) {
                let size = buffer.bytes.len();
                buffer.bytes.copy_from_slice(&object.bytes[..size]);
            }
            notes.push(object.notes);
        }
        ran?;
        let only_order_is_open = machine.tracker.is_some_and(|tracker| tracker.met_atomic && !tracker.met_other_doubt);
        Ok(Outcome { notes, diverged: machine.diverged, only_order_is_open, steps: machine.most_steps })
    }
}
