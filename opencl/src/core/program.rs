//! Programs, and the states of their builds.

use std::sync::{Arc, Mutex};

use opencl_sys::*;
use vulclan_runtime::Stage;

use super::{Built, Context, lock};
use crate::abi::object::{Kind, Ref};
use crate::status::{Result, require};

pub struct Program {
    pub context: Ref<Context>,
    pub origin: Origin,
    /// For SPIR-V, by their IDs.
    pub constants: Mutex<Vec<(u32, Vec<u8>)>>,
    pub build: Mutex<Build>,
}

pub enum Origin {
    Source(Vec<u8>),
    Il(Vec<u8>, vulclan_runtime::Program),
    Binary(vulclan_runtime::Program, Stage),
    Link,
}

pub struct Build {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub built: Option<Arc<Built>>,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

impl Program {
    pub fn new(context: Ref<Context>, origin: Origin) -> Program {
        let built = match &origin {
            Origin::Binary(program, stage) => Some(Arc::new(Built::new(program.clone(), *stage))),
            _ => None,
        };
        let build = Build { status: CL_BUILD_NONE, options: String::new(), log: String::new(), built };
        Program { context, origin, constants: Mutex::default(), build: Mutex::new(build) }
    }

    pub fn built(&self) -> Option<Arc<Built>> {
        lock(&self.build).built.clone()
    }

    pub fn executable(&self) -> Result<Arc<Built>> {
        self.built().filter(|built| built.stage == Stage::Executable).ok_or(CL_INVALID_PROGRAM_EXECUTABLE)
    }

    /// Takes the result of `work` as the program's new state. A failure comes with its log, and so does a success.
    pub fn rebuild(&self, options: String, work: impl FnOnce() -> (Result<Built>, String)) -> Result<Result> {
        let mut build = lock(&self.build);
        let has_kernels = build.built.as_ref().is_some_and(|built| Arc::strong_count(&built.attachments) > 1);
        require(build.status != CL_BUILD_IN_PROGRESS && !has_kernels, CL_INVALID_OPERATION)?;
        *build = Build { status: CL_BUILD_IN_PROGRESS, options, log: String::new(), built: None };
        drop(build);

        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let (built, log) = outcome.unwrap_or((Err(CL_OUT_OF_HOST_MEMORY), "this is a bug in vulclan".into()));
        let mut build = lock(&self.build);
        build.status = if built.is_ok() { CL_BUILD_SUCCESS } else { CL_BUILD_ERROR };
        build.log = log;
        Ok(built.map(|built| build.built = Some(Arc::new(built))))
    }
}
