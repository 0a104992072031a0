//! The interpreter as an engine.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use vulclan_interp::{self as interp, Examination, Interpreter, LineCounts, Options, Outcome};
use vulclan_ir::Assumptions;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::Binding;
use vulclan_ir::printf;
use vulclan_ir::target::ByWidth;
use vulclan_runner::{self as runner, CommandOptions, DeviceKind, DeviceLimits, HostMemory, Identity, Rect, lock};

use super::serial::Serial;
use super::{Engine, Observed, Stream, downcast};
use crate::allocation::Storage;
use crate::command::{Job, Object};
use crate::compiled::Compiled;
use crate::{Command, Error, ErrorKind, ImageFormat, LaunchReport, Place, Program, Properties, Result, Target, host};

const LIMITS: DeviceLimits = DeviceLimits {
    compute_units: 1,
    group_size: 1024,
    group_count: [u32::MAX; 3],
    local_memory_bytes: 1 << 20,
    allocation_bytes: 4 << 30,
    bound_bytes: 4 << 30,
    memory_bytes: 4 << 30,
    subgroup_size: 8,
    subgroups_in_group: u32::MAX,
    image_size: [16384, 16384, 2048],
    image_layers: 2048,
    buffer_image_pixels: 1 << 27,
    read_images: 128,
    written_images: 64,
};
/// The alignment of buffers, and the least room between them.
const SPACING: u64 = 4096;

pub struct Interp;

pub struct InterpreterMemory {
    pub address: u64,
    pub size: usize,
    bytes: Mutex<Vec<u8>>,
}

/// A kernel in the interpreter.
pub struct Reference {
    interpreter: Interpreter,
    interface: KernelInterface,
}

impl Reference {
    pub fn new(program: &Program, kernel: &str) -> Result<Reference> {
        let interpreter = Interpreter::new(program.translate(kernel)?, program.libraries()?);
        let interpreter = interpreter.map_err(|error| Error::interp(error).in_kernel(kernel))?;
        // The interpreter does not lay out local variables, but they count against the limit as they do on a device.
        let local_memory_size = interpreter.local_variable_bytes().try_into().unwrap_or(u32::MAX);
        let interface = KernelInterface { local_memory_size, ..interpreter.interface().clone() };
        Ok(Reference { interpreter, interface })
    }

    /// Runs a job on copies of its objects, and leaves its results there.
    fn run(&self, job: &Job, copies: &mut [interp::Buffer], options: Options) -> Result<Outcome> {
        self.interpreter.run(job.range, &job.bindings, copies, options).map_err(|error| {
            // A work-item that fails an assertion stops, which is a fault to the interpreter.
            let printed = printed_by(job, copies);
            printed
                .failure
                .map_or_else(|| Error::interp(error), |failure| Error::failed_assertion(&failure, &printed.text))
        })
    }

    pub fn examine(
        &self,
        job: &Job,
        copies: &mut [interp::Buffer],
        options: Options,
        examination: Examination,
    ) -> std::result::Result<Outcome, interp::Error> {
        self.interpreter.examine(job.range, &job.bindings, copies, options, examination)
    }
}

pub fn printed_by(job: &Job, copies: &[interp::Buffer]) -> printf::Rendered {
    let is_printf_buffer =
        |copy: &&interp::Buffer| job.bindings.contains(&Binding::Hidden(Input::Printf, copy.address));
    copies.iter().find(is_printf_buffer).map(|copy| printf::render(&copy.bytes)).unwrap_or_default()
}

/// Counts what each source line costs. The job must be compiled for the interpreter, and runs on copies of its memory.
pub fn count_lines(job: &Job, subgroup_size: u32) -> Result<LineCounts> {
    let copy = |(_, object): &(_, Object)| {
        let place = object.whole();
        let (memory, rect) = locate(&place);
        interp::Buffer { address: object.address(), bytes: lock(&memory.bytes)[rect.extent()].to_vec() }
    };
    let mut copies: Vec<_> = job.distinct_objects().map(copy).collect();
    let options = Options { sanitize: false, subgroup_size, ..job.interpreter };
    let examination = Examination { counts_lines: true, ..Examination::default() };
    let outcome =
        downcast::<Reference>(&*job.kernel).examine(job, &mut copies, options, examination).map_err(Error::interp)?;
    match outcome.faults.first() {
        Some(fault) => Err(Error::new(ErrorKind::KernelFault, fault)),
        None => Ok(outcome.lines),
    }
}

/// The memory of a place that is not the host's, and where in it the place is.
fn locate(place: &Place) -> (&InterpreterMemory, Rect) {
    match place.locate().map(|(allocation, rect)| (&allocation.storage, rect)) {
        Some((Storage::Interpreter(memory), rect)) => (memory, rect),
        _ => unreachable!("an engine is only given its own memory"),
    }
}

fn with_bytes(place: &Place, work: impl FnOnce(&HostMemory, Rect)) {
    if let Place::Host(memory, rect) = place {
        return work(memory, *rect);
    }
    let (memory, rect) = locate(place);
    HostMemory::lend_mut(&mut lock(&memory.bytes), |bytes| work(&bytes, rect));
}

fn copy(from: &Place, to: &Place) -> Result<()> {
    if from.locate().is_none() || to.locate().is_none() {
        with_bytes(from, |source, from| with_bytes(to, |target, to| source.copy_to(from, target, to)));
        return Ok(());
    }
    // Both places may be in one allocation, so the copy goes through a temporary and holds only one lock at a time.
    let (memory, _bytes) = HostMemory::owning(host::zeroed::<u8>(from.size().iter().product())?);
    let between = Place::packed_like(memory, from);
    copy(from, &between)?;
    copy(&between, to)
}

/// Runs a launch on copies of its memory, so that a failed launch changes nothing. The memory stays locked meanwhile,
/// or writing the copies back would undo what other threads had written.
fn launch(job: &Job) -> Result<()> {
    let places: Vec<Place> = job.distinct_objects().map(|(_, object)| object.whole()).collect();
    let mut located: Vec<_> = places.iter().map(locate).collect();
    // Every launch takes its locks in this order.
    located.sort_by_key(|(memory, _)| memory.address);
    let mut locked: Vec<_> = located.iter().map(|(memory, _)| lock(&memory.bytes)).collect();

    let mut copies = Vec::new();
    for ((memory, rect), bytes) in located.iter().zip(&locked) {
        let mut copy = host::zeroed(rect.bytes())?;
        copy.copy_from_slice(&bytes[rect.extent()]);
        copies.push(interp::Buffer { address: memory.address + rect.start as u64, bytes: copy });
    }
    downcast::<Reference>(&*job.kernel).run(job, &mut copies, Options { sanitize: false, ..job.interpreter })?;
    for (((_, rect), bytes), copy) in located.iter().zip(&mut locked).zip(copies) {
        bytes[rect.extent()].copy_from_slice(&copy.bytes);
    }
    Ok(())
}

impl Engine for Interp {
    fn id(&self) -> usize {
        0
    }

    fn properties(&self) -> &Properties {
        static PROPERTIES: LazyLock<Properties> = LazyLock::new(|| Properties {
            name: "interp".into(),
            driver: "the reference interpreter".into(),
            kind: DeviceKind::Cpu,
            vendor_id: 0,
            identity: Identity { device_uuid: *b"vulclan's interp", driver_uuid: *b"vulclan's interp", pci: None },
            fast_dot_products: [false; 6],
            limits: LIMITS,
            image_formats: ImageFormat::all().collect(),
            timer_resolution: Duration::from_nanos(1),
        });
        &PROPERTIES
    }

    fn target(&self) -> &Target {
        static TARGET: LazyLock<Target> = LazyLock::new(Target::default);
        &TARGET
    }

    fn observed(&self) -> Observed {
        Observed { fused_fma: ByWidth::NONE, keeps_denormals: ByWidth::ALL, shares_addresses: false }
    }

    fn vulkan(&self) -> Option<&Arc<runner::Device>> {
        None
    }

    fn allocate(&self, size: usize, alignment: usize) -> Result<Storage> {
        // Addresses start far from any likely data value, since a saved case recognises pointers by their values.
        static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(0x5a3c << 32);
        if size as u64 > LIMITS.allocation_bytes {
            let problem = format!(
                "cannot allocate {size} bytes: the interpreter's largest buffer has {}",
                LIMITS.allocation_bytes
            );
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        let unit = SPACING.max(alignment as u64);
        let room = (size as u64).next_multiple_of(unit) + unit;
        let address = NEXT_ADDRESS.fetch_add(room, Ordering::Relaxed).next_multiple_of(unit);
        Ok(Storage::Interpreter(InterpreterMemory { address, size, bytes: Mutex::new(host::zeroed(size)?) }))
    }

    fn texture(&self, _: ImageLayout) -> Result<Option<Storage>> {
        Ok(None)
    }

    fn compile(&self, program: &Program, kernel: &str, target: &Target, _: Assumptions) -> Result<Arc<dyn Compiled>> {
        let reference = Reference::new(program, kernel)?;
        let required = reference.interface.required_subgroup_size;
        match required.and_then(|size| target.0.capabilities.refusal_of_subgroup_size(size)) {
            Some(refusal) => Err(Error::new(ErrorKind::Unsupported, refusal).in_kernel(kernel)),
            None => Ok(Arc::new(reference)),
        }
    }

    fn prepare(&self, _: &Job) {}

    fn stream(self: Arc<Self>) -> Box<dyn Stream> {
        Serial::boxed(self)
    }

    fn run(&self, command: Command, _: CommandOptions) -> Result<LaunchReport> {
        let started = Instant::now();
        match command {
            Command::Marker | Command::HostAccess(..) => {}
            Command::Launch(job) => launch(&job)?,
            Command::Copy { from, to } => copy(&from, &to)?,
            Command::Fill { pattern, to } => with_bytes(&to, |memory, rect| {
                rect.rows().for_each(|start| memory.fill(start..start + rect.size[0], &pattern))
            }),
        }
        Ok(LaunchReport::of(started..Instant::now()))
    }
}

impl Compiled for Reference {
    fn interface(&self) -> &KernelInterface {
        &self.interface
    }

    fn prints(&self) -> bool {
        self.interpreter.prints()
    }
}
