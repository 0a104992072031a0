//! Program binaries. They hold Kernel SPIR-V, so one works on every device and with every later release.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::container::Container;
use crate::unit::{StoredUnit, Unit};
use crate::{BuildOptions, Error, ErrorKind, Program, Result};

const BINARY: Container = Container { magic: b"vulclanP", version: 1 };

/// How far through OpenCL's compiling and linking a program has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Object,
    Library,
    Executable,
}

#[derive(Serialize, Deserialize)]
struct Header {
    stage: Stage,
    units: Vec<StoredUnit>,
}

pub(crate) fn has_magic_number(bytes: &[u8]) -> bool {
    bytes.starts_with(BINARY.magic)
}

impl Program {
    pub fn to_binary(&self, stage: Stage) -> Vec<u8> {
        let (units, blobs): (_, Vec<_>) = self.units().iter().map(|unit| unit.store()).unzip();
        BINARY.seal(&Header { stage, units }, &blobs)
    }

    /// A binary that also holds the program's libraries.
    pub fn to_whole_binary(&self) -> Vec<u8> {
        Program::of(self.all_units().cloned().collect(), &BuildOptions::new()).to_binary(Stage::Executable)
    }

    /// Of `options`, only the libraries and the cache count.
    pub fn from_binary(bytes: &[u8], options: &BuildOptions) -> Result<(Program, Stage)> {
        let invalid = |problem| Error::new(ErrorKind::InvalidInput, format!("not a program binary: {problem}"));
        let (Header { stage, units }, blobs) = BINARY.open(bytes).map_err(invalid)?;
        if units.len() != blobs.len() {
            return Err(invalid("it is damaged".into()));
        }
        let units = units.into_iter().zip(blobs).map(|(unit, bytes)| Unit::restore(unit, bytes).map(Arc::new));
        let program = Program::of(units.collect::<Result<_>>()?, options);
        if program.is_shader() { Err(invalid("it holds a shader".into())) } else { Ok((program, stage)) }
    }
}
