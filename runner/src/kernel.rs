//! A loaded kernel.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;
use vulclan_ir::interface::{Input, KernelInterface};
use vulclan_ir::launch::{Binding, Dispatch, Launch, NdRange};

use crate::pacing::{History, KEPT_SIGNATURES};
use crate::parts::Part;
use crate::pipeline::{Pipeline, Shader, SpecConstants};
use crate::{Buffer, Executable, Result, lock};

/// Once a kernel has this many pipelines, its partial work-groups run in standard shapes, provided that the kernel
/// cannot observe its group's shape.
const MAX_EXACT_SHAPES: usize = 4;

pub struct Kernel {
    interface: KernelInterface,
    pub(crate) shader: Arc<Shader>,
    pipelines: Mutex<rustc_hash::FxHashMap<SpecConstants, Arc<Pipeline>>>,
    pub(crate) data: Option<UploadedData>,
    pub(crate) history: Mutex<History>,
    /// The signatures of the latest launches that could have reported wrong results, and did not.
    proven_signatures: Mutex<VecDeque<u64>>,
    pub(crate) is_splittable: bool,
}

/// A kernel's constant data, in device memory.
pub(crate) struct UploadedData {
    pub buffer: Arc<Buffer>,
    /// Where the data starts, which its alignment may put past the start of the buffer.
    pub address: u64,
}

impl Kernel {
    pub(crate) fn from_parts(shader: Arc<Shader>, interface: KernelInterface, data: Option<UploadedData>) -> Kernel {
        Kernel {
            interface,
            shader,
            pipelines: Mutex::default(),
            data,
            history: Mutex::default(),
            proven_signatures: Mutex::default(),
            is_splittable: true,
        }
    }

    pub fn interface(&self) -> &KernelInterface {
        &self.interface
    }

    /// Compiles what a launch will need, and gives what the driver says of it. That may be nothing.
    pub fn executables(&self, range: NdRange, bindings: &[Binding]) -> Result<Vec<Executable>> {
        let mut executables = Vec::new();
        for part in self.parts(range, bindings) {
            executables.extend(self.pipeline(part.range, bindings, part.origin).executables(part.shape())?);
        }
        Ok(executables)
    }

    /// Divides a launch into boxes of work-groups that have one shape. Partial groups may be given standard shapes,
    /// because a program that varies its global size would otherwise need a pipeline for each remainder.
    pub(crate) fn parts(&self, range: NdRange, bindings: &[Binding]) -> SmallVec<[Part; 1]> {
        let is_reshaped = |part: &Part| {
            self.interface.ignores_groups() && part.shape() != range.local && {
                let pipelines = lock(&self.pipelines);
                pipelines.len() >= MAX_EXACT_SHAPES
                    && !pipelines.contains_key(&self.constants(range, bindings, part.origin))
            }
        };
        let shaped = |part: Part| if is_reshaped(&part) { part.in_standard_shapes() } else { [part].into() };
        Part::all_of(&range).flat_map(shaped).collect()
    }

    fn constants(&self, range: NdRange, bindings: &[Binding], first_group: [u64; 3]) -> SpecConstants {
        let launch = Launch { interface: &self.interface, range, bindings };
        launch.spec_constants(&Dispatch { first_group, ..Dispatch::default() })
    }

    /// The pipeline for the groups that have the shape of `first_group`. It may not be compiled yet.
    pub(crate) fn pipeline(&self, range: NdRange, bindings: &[Binding], first_group: [u64; 3]) -> Arc<Pipeline> {
        let constants = self.constants(range, bindings, first_group);
        lock(&self.pipelines).entry(constants).or_insert_with(|| Pipeline::new(&self.shader, constants)).clone()
    }

    /// Whether launches with one signature take the same time, whatever is in memory.
    pub(crate) fn is_predictable(&self) -> bool {
        self.interface.usage.as_ref().is_some_and(|usage| !usage.is_steered_by_memory)
    }

    /// Whether the kernel can report that its results are wrong, and no launch with this signature has succeeded yet.
    pub(crate) fn is_unproven(&self, signature: u64) -> bool {
        self.interface.has_input(Input::Status) && !lock(&self.proven_signatures).contains(&signature)
    }

    pub(crate) fn note_success(&self, signature: u64) {
        let mut proven_signatures = lock(&self.proven_signatures);
        proven_signatures.push_front(signature);
        proven_signatures.truncate(KEPT_SIGNATURES);
    }

    /// A hash of the sizes, and of the arguments that the kernel's branches depend on.
    pub(crate) fn signature(&self, range: NdRange, bindings: &[Binding]) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        (range.global, range.local, range.offset).hash(&mut hasher);
        for (index, binding) in (0..).zip(bindings) {
            let steers = self.interface.usage.as_ref().is_none_or(|usage| usage.steering.contains(&index));
            match binding {
                Binding::Bytes(bytes) if steers => bytes.hash(&mut hasher),
                Binding::Address(value) | Binding::Local(value) if steers => value.hash(&mut hasher),
                Binding::Image(_, layout) => layout.size.hash(&mut hasher),
                Binding::Hidden(input, size) if !input.is_address() => size.hash(&mut hasher),
                _ => {}
            }
        }
        hasher.finish()
    }
}
