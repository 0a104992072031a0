//! The kernel that copies a box of many rows. Vulkan's own copy takes a region for each row, and drivers run those one
//! by one.

use std::sync::{Arc, Mutex};

use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_ir::{Builder, Function, Module, Signature, Space, Target, Terminator, Type, Values};

use crate::{Buffer, Kernel, Launch, Object, Rect, Result, lock};

/// Takes a kernel's IR to SPIR-V for a target. The runner has no compiler of its own.
pub type Compile = fn(Module, &Target) -> Result<(Vec<u32>, KernelInterface)>;

/// Every Vulkan device allows work-groups of this size.
const GROUP_SIZE: u32 = 128;
/// This many work-items fit in one dispatch on every device.
pub(crate) const MAX_ITEMS: usize = 1 << 22;
/// A copy of up to this many rows uses Vulkan's own copy, with a region for each row.
pub(crate) const FEW_ROWS: usize = 16;
/// Vulkan's own copy moves rows of this length faster than a kernel that copies byte by byte.
const LONG_ROW_BYTES: usize = 4096;
/// The sizes, in bytes, that one work-item can copy. Each has its own kernel.
const UNITS: [usize; 3] = [1, 4, 16];

pub(crate) struct CopyKernels {
    compile: Option<Compile>,
    kernels: Mutex<[Option<Arc<Kernel>>; UNITS.len()]>,
}

#[derive(Clone)]
pub(crate) struct CopyKernel {
    pub kernel: Arc<Kernel>,
    pub unit: usize,
}

impl CopyKernels {
    pub fn new(compile: Option<Compile>) -> CopyKernels {
        CopyKernels { compile, kernels: Mutex::default() }
    }

    /// Chooses the kernel for a copy between these boxes, or between any of their parts. Returns `None` if Vulkan's own
    /// copy is fast enough. `load` puts newly compiled code on the device.
    pub fn choose(
        &self,
        from: Rect,
        to: Rect,
        target: &Target,
        load: impl FnOnce(&[u32], KernelInterface) -> Result<Kernel>,
    ) -> Result<Option<CopyKernel>> {
        let alignment = from.alignment(16).min(to.alignment(16));
        let index = UNITS.iter().rposition(|&unit| unit <= alignment).unwrap_or(0);
        let unit = UNITS[index];
        let [flat, _] = Rect::flatten(from, to);
        let is_needed = flat.row_count() > FEW_ROWS && (unit > 1 || flat.size[0] < LONG_ROW_BYTES);
        let Some(compile) = self.compile.filter(|_| is_needed) else { return Ok(None) };
        let known = lock(&self.kernels)[index].clone();
        let kernel = match known {
            Some(kernel) => kernel,
            None => {
                let (words, interface) = compile(module(unit), target)?;
                let kernel = Arc::new(load(&words, interface)?);
                lock(&self.kernels)[index].get_or_insert(kernel).clone()
            }
        };
        Ok(Some(CopyKernel { kernel, unit }))
    }
}

impl CopyKernel {
    pub fn pipeline(&self) -> Arc<crate::pipeline::Pipeline> {
        self.kernel.pipeline(NdRange::linear(GROUP_SIZE.into(), GROUP_SIZE), &[], [0; 3])
    }

    /// The boxes have at most [`MAX_ITEMS`] units.
    pub fn launch(&self, source: &Arc<Buffer>, from: Rect, target: &Arc<Buffer>, to: Rect) -> Launch {
        let count = from.bytes() / self.unit;
        let pointers = [source.address() + from.start as u64, target.address() + to.start as u64];
        let pitches = [from.pitches.row, from.pitches.slice, to.pitches.row, to.pitches.slice];
        let counts = [from.size[0] / self.unit, from.size[1], count];
        let bindings = (pointers.map(Binding::Address).into_iter())
            .chain(pitches.map(|pitch| Binding::Bytes((pitch as u64).to_le_bytes().into())))
            .chain(counts.map(|count| Binding::Bytes((count as u32).to_le_bytes().into())));
        Launch {
            kernel: self.kernel.clone(),
            range: NdRange::linear((count as u64).next_multiple_of(GROUP_SIZE.into()), GROUP_SIZE),
            bindings: bindings.collect(),
            objects: vec![
                (Some(0), Object::Buffer(source.clone(), from.extent())),
                (Some(1), Object::Buffer(target.clone(), to.extent())),
            ],
            timeout: None,
        }
    }
}

/// Each work-item moves one unit. The parameters are as [`CopyKernel::launch`] binds them.
fn module(unit: usize) -> Module {
    let params = [[Type::pointer(Space::Global); 2].as_slice(), &[Type::I64; 4], &[Type::I32; 3]].concat();
    let mut interface = KernelInterface { name: "copy_rows".into(), ..KernelInterface::default() };
    params.iter().enumerate().for_each(|(index, &ty)| _ = interface.push_parameter(format!("arg{index}"), ty));
    let mut func = Function::new("copy_rows", Signature { params, results: Vec::new() });
    let &[source, target, source_row, source_slice, target_row, target_slice, width, rows, count] = func.params()
    else {
        unreachable!("the signature has these parameters")
    };

    let b = Builder::at_end(&mut func, Function::ENTRY);
    let item = b.u2u(32, b.load_global_invocation_id(0));
    let copy = || {
        let line = b.udiv(item, width);
        let x = b.u2u(64, b.imul(b.isub(item, b.imul(line, width)), unit as u64));
        let slice = b.udiv(line, rows);
        let y = b.u2u(64, b.isub(line, b.imul(slice, rows)));
        let z = b.u2u(64, slice);
        let place = |start, row, slice| b.ptr_add(start, b.iadd(x, b.iadd(b.imul(y, row), b.imul(z, slice))));
        let ty = if unit == 1 { Type::I8 } else { Type::I32.with_lanes(unit / 4) };
        let value = b.load(ty, place(source, source_row, source_slice), unit as u32, 0);
        b.store(place(target, target_row, target_slice), value, unit as u32, 0);
        Values::new()
    };
    b.if_else(b.ult(item, count), copy, Values::new);
    b.terminate(Terminator::ret(&[]));

    let mut module = Module::default();
    module.kernel = Some(vulclan_ir::Kernel { function: module.functions.push(func), interface });
    module
}
