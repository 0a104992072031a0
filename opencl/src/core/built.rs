//! The result of a build, with its kernels.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use rustc_hash::FxHashMap;
use vulclan_ir::interface::KernelInterface;
use vulclan_runtime::{Device, Error, Kernel, Program, Result, STACK_BYTES, Stage, is_from_device, lock};

/// Each kernel object holds a reference, which stands in the way of another build.
pub struct Built {
    pub program: Program,
    pub stage: Stage,
    kernels: Mutex<FxHashMap<String, Arc<Declared>>>,
    /// One more for each kernel object.
    pub attachments: Arc<()>,
}

/// What the objects for one kernel share.
pub struct Declared {
    pub interface: KernelInterface,
    compiled: OnceLock<Result<Kernel>>,
    /// The user has been told why it cannot run.
    pub is_explained: AtomicBool,
}

impl Built {
    pub fn new(program: Program, stage: Stage) -> Built {
        Built { program, stage, kernels: Mutex::default(), attachments: Arc::default() }
    }

    pub fn declare(&self, name: &str) -> Result<Arc<Declared>> {
        let mut kernels = lock(&self.kernels);
        if let Some(known) = kernels.get(name) {
            return Ok(known.clone());
        }
        let interface = self.program.declaration(name)?;
        let declared = Declared { interface, compiled: OnceLock::new(), is_explained: AtomicBool::new(false) };
        Ok(kernels.entry(name.to_owned()).or_insert(Arc::new(declared)).clone())
    }

    /// A refusal is remembered. A failure of the device is not, since the next attempt may find the memory.
    pub fn compiled<'d>(&self, declared: &'d Declared, device: &Device) -> Result<&'d Kernel> {
        let compiled = match declared.compiled.get() {
            Some(known) => known,
            None => match self.program.kernel(&declared.interface.name, device) {
                Err(error) if is_from_device(&error) => return Err(error),
                compiled => declared.compiled.get_or_init(|| compiled),
            },
        };
        compiled.as_ref().map_err(Error::clone)
    }

    /// Compiles every kernel, on all cores, and gives the errors of those that cannot run in the source's order.
    pub fn compile_all(&self, device: &Device) -> Vec<Error> {
        let names = self.program.kernel_names();
        let next = AtomicUsize::new(0);
        let errors = Mutex::new(Vec::new());
        let work = || {
            let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < names.len());
            for index in std::iter::from_fn(take) {
                if let Err(error) =
                    self.declare(names[index]).and_then(|declared| self.compiled(&declared, device).map(drop))
                {
                    lock(&errors).push((index, error));
                }
            }
        };
        // Counting the cores reads files, which a program of one kernel is spared.
        let cores = if names.len() > 1 { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
        let helpers = cores.min(names.len()).saturating_sub(1);
        thread::scope(|scope| {
            for _ in 0..helpers {
                // With no thread to be had, this one does it all.
                _ = thread::Builder::new()
                    .name("vulclan build".into())
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, work);
            }
            work();
        });
        let mut errors = std::mem::take(&mut *lock(&errors));
        errors.sort_by_key(|(index, _)| *index);
        errors.into_iter().map(|(_, error)| error).collect()
    }
}
