//! The interpreter as an engine.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use vulclan_interp::{self as interp, Interpreter, Options, Outcome};
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::KernelInterface;
use vulclan_runner::{CopyRange, DeviceKind, DeviceLimits};

use super::{Compiled, Engine, Job, Memory, Object, Properties, Texture, own};
use crate::{Error, ErrorKind, ImageFormat, LaunchReport, Program, Result, Target, host};

const LIMITS: DeviceLimits = DeviceLimits {
    group_size: 1024,
    group_count: [u32::MAX; 3],
    local_memory_bytes: 1 << 20,
    allocation_bytes: 4 << 30,
    bound_bytes: 4 << 30,
    memory_bytes: 4 << 30,
    subgroup_size: 8,
    image_size: [16384, 16384, 2048],
    image_layers: 2048,
    buffer_image_pixels: 1 << 27,
    image_arguments: [128, 64],
};
/// The alignment of buffers, and the least room between them.
const SPACING: u64 = 4096;

pub struct Interp;

struct HostMemory {
    address: u64,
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
        // Nothing has placed the local variables, but they count against the limit as on a device.
        let local_memory_size = interpreter.local_variable_bytes().try_into().unwrap_or(u32::MAX);
        let interface = KernelInterface { local_memory_size, ..interpreter.interface().clone() };
        Ok(Reference { interpreter, interface })
    }

    /// Runs a job on copies of its objects, and leaves its results there.
    pub fn run(&self, job: &Job, copies: &mut [interp::Buffer], options: Options) -> Result<Outcome> {
        self.interpreter.run(job.range, &job.bindings, copies, options).map_err(Error::interp)
    }
}

/// Each of a job's objects once, at its own address.
pub fn copies_of(job: &Job) -> Result<Vec<interp::Buffer>> {
    let copy = |(_, object): &(_, Object)| Ok(interp::Buffer { address: object.address(), bytes: object.to_vec()? });
    job.distinct_objects().map(copy).collect()
}

fn launch(job: &Job) -> Result<LaunchReport> {
    // Launches that share a buffer would otherwise write stale copies over each other's results.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let (started, mut copies) = (Instant::now(), copies_of(job)?);
    own::<Reference>(&*job.kernel).run(job, &mut copies, Options { sanitize: false, ..job.interpreter })?;
    for ((_, object), copy) in job.distinct_objects().zip(copies) {
        if let Object::Buffer(buffer) = object {
            buffer.write(0, &copy.bytes)?;
        }
    }
    Ok(LaunchReport::of(started..Instant::now()))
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
            limits: LIMITS,
            image_formats: ImageFormat::all().collect(),
            keeps_denormals: [true; 2],
            timer_resolution: Duration::from_nanos(1),
            shares_addresses: false,
        });
        &PROPERTIES
    }

    fn target(&self) -> &Target {
        static TARGET: LazyLock<Target> = LazyLock::new(Target::default);
        &TARGET
    }

    fn allocate(&self, size: usize) -> Result<Arc<dyn Memory>> {
        static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(1 << 32);
        if size as u64 > LIMITS.allocation_bytes {
            let problem = format!(
                "cannot allocate {size} bytes: the interpreter's largest buffer has {}",
                LIMITS.allocation_bytes
            );
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        let address = NEXT_ADDRESS.fetch_add((size as u64).next_multiple_of(SPACING) + SPACING, Ordering::Relaxed);
        Ok(Arc::new(HostMemory { address, bytes: Mutex::new(host::zeroed(size)?) }))
    }

    fn texture(&self, _: ImageLayout) -> Result<Option<Arc<dyn Texture>>> {
        Ok(None)
    }

    fn compile(&self, program: &Program, kernel: &str, _: &Target, _: u32) -> Result<Arc<dyn Compiled>> {
        Ok(Arc::new(Reference::new(program, kernel)?))
    }

    fn run(&self, jobs: &[Job], _: bool) -> Vec<Result<LaunchReport>> {
        super::until_failure(jobs, launch)
    }
}

impl HostMemory {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory for HostMemory {
    fn address(&self) -> u64 {
        self.address
    }

    fn size(&self) -> usize {
        self.bytes().len()
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        None
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self.bytes()[offset..][..bytes.len()]);
        Ok(())
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.bytes()[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn copy_to(&self, target: &dyn Memory, ranges: &[CopyRange]) -> Result<()> {
        ranges.iter().try_for_each(|range| {
            // The target may be this memory, so its lock is let go first.
            let bytes = self.bytes()[range.from as usize..][..range.size as usize].to_vec();
            target.write(range.to as usize, &bytes)
        })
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
