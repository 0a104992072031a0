//! The tests of `vulclan conform`. Their kernels are made as IR, so they need no files and no clang.

mod accuracy;
mod constants;
mod control_flow;
mod groups;
mod images;
mod memory;
mod ops;
mod subgroups;

use fastrand::Rng;
use vulclan_ir::{Builder, Value};
use vulclan_runtime::Device;

use crate::check::check_exactly;
use crate::harness::report::{Entry, Outcome, Requirement};
use crate::trial::{Given, Trial};

/// Every test, with those of Vulkan's requirements first.
pub fn tests(is_thorough: bool) -> Vec<Test> {
    let families = [
        ops::tests(),
        constants::tests(),
        memory::tests(),
        groups::tests(),
        subgroups::tests(),
        images::tests(),
        control_flow::tests(is_thorough),
    ];
    let mut tests: Vec<Test> = families.into_iter().flatten().collect();
    tests.sort_by_key(|test| test.entry.requirement != Some(Requirement::Vulkan));
    tests
}

/// What a test's kernel and inputs may depend on.
struct Setting<'d> {
    device: &'d Device,
    rng: Rng,
    is_thorough: bool,
}

type Judge = Box<dyn Fn(&Trial, &Device) -> Outcome + Sync>;

pub struct Test {
    pub entry: Entry,
    make: Box<dyn Fn(&mut Setting) -> Trial + Sync>,
    judge: Judge,
}

impl Test {
    /// A test whose result is pinned down.
    fn new(requirement: Requirement, name: String, make: impl Fn(&mut Setting) -> Trial + Sync + 'static) -> Test {
        let entry = Entry {
            name: format!("{}/{name}", requirement.name()),
            requirement: Some(requirement),
            ..Entry::default()
        };
        Test { entry, make: Box::new(make), judge: Box::new(check_exactly) }
    }

    /// Its kernel and its inputs.
    pub fn trial(&self, device: &Device, seed: u64, is_thorough: bool) -> Trial {
        (self.make)(&mut Setting { device, rng: Rng::with_seed(seed), is_thorough })
    }

    /// Runs one of its trials on a checked device.
    pub fn judge(&self, trial: &Trial, device: &Device) -> Outcome {
        (self.judge)(trial, device)
    }
}

impl Setting<'_> {
    fn random_words(&mut self, count: u64) -> Given {
        Given::words(&(0..count).map(|_| self.rng.u64(..)).collect::<Vec<_>>())
    }
}

/// The address of an element.
fn at(b: &Builder, array: Value, index: Value, stride: u64) -> Value {
    b.ptr_add(array, b.imul(b.u2u(64, index), stride))
}
