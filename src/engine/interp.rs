//! The interpreter as an engine.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Instant;

use vulclan_interp::{self as interp, Interpreter, Options, Outcome};
use vulclan_ir::interface::KernelInterface;
use vulclan_runner::DeviceLimits;

use super::{Compiled, Engine, Job, Memory};
use crate::{Error, ErrorKind, LaunchReport, Program, Result, Target};

const LIMITS: DeviceLimits = DeviceLimits {
    group_size: 1024,
    group_count: [u32::MAX; 3],
    local_memory_bytes: 1 << 20,
    allocation_bytes: 4 << 30,
    subgroup_size: 8,
};
/// The alignment of buffers, and the least room between them.
const SPACING: u64 = 4096;

pub struct Interp;

struct HostMemory {
    address: u64,
    bytes: Mutex<Vec<u8>>,
}

/// A kernel in the interpreter, with the sub-groups of the device that it stands for.
pub struct Reference {
    interpreter: Interpreter,
    subgroup_size: u32,
}

impl Reference {
    pub fn new(program: &Program, kernel: &str, target: &Target, limits: DeviceLimits) -> Result<Reference> {
        let interpreter = Interpreter::new(program.translate(kernel)?, program.libraries());
        Ok(Reference {
            interpreter: interpreter.map_err(|error| Error::interp(error).in_kernel(kernel))?,
            subgroup_size: if target.0.features.subgroups { limits.subgroup_size } else { 1 },
        })
    }

    /// Runs a job on copies of its buffers, at their own addresses, and returns those.
    pub fn run_on_copies(&self, job: &Job, take_notes: bool) -> Result<(Vec<interp::Buffer>, Outcome)> {
        let copy = |(_, buffer): &(usize, crate::Buffer)| {
            Ok(interp::Buffer { address: buffer.memory.address(), bytes: buffer.to_vec()? })
        };
        let mut copies = job.buffers.iter().map(copy).collect::<Result<Vec<_>>>()?;
        let options = Options { take_notes, timeout: job.timeout, subgroup_size: self.subgroup_size };
        let outcome = self.interpreter.run(job.range, &job.bindings, &mut copies, options);
        Ok((copies, outcome.map_err(Error::interp)?))
    }
}

impl Engine for Interp {
    fn id(&self) -> usize {
        0
    }

    fn name(&self) -> &str {
        "interp"
    }

    fn target(&self) -> &Target {
        static TARGET: LazyLock<Target> = LazyLock::new(Target::default);
        &TARGET
    }

    fn limits(&self) -> DeviceLimits {
        LIMITS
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
        Ok(Arc::new(HostMemory { address, bytes: Mutex::new(vec![0; size]) }))
    }

    fn compile(&self, program: &Program, kernel: &str, target: &Target) -> Result<Box<dyn Compiled>> {
        Ok(Box::new(Reference::new(program, kernel, target, LIMITS)?))
    }
}

impl Memory for HostMemory {
    fn address(&self) -> u64 {
        self.address
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self.bytes.lock().unwrap_or_else(PoisonError::into_inner)[offset..][..bytes.len()]);
        Ok(())
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

impl Compiled for Reference {
    fn interface(&self) -> &KernelInterface {
        self.interpreter.interface()
    }

    fn prints(&self) -> bool {
        self.interpreter.prints()
    }

    fn launch(&self, job: &Job) -> Result<LaunchReport> {
        // Launches that share a buffer would otherwise write stale copies over each other's results.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let started = Instant::now();
        let (copies, _) = self.run_on_copies(job, false)?;
        job.buffers.iter().zip(copies).try_for_each(|((_, buffer), copy)| buffer.write(0, &copy.bytes))?;
        Ok(LaunchReport::after(started.elapsed()))
    }
}
