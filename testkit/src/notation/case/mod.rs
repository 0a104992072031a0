//! Case files in the format of piglit's `cl-program-tester`: a program, launches of it, and the values to expect.

mod data;
mod images;
mod parse;
mod requirements;

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Result, bail};
use vulclan_runtime::Restriction;

use super::Slot;
pub use data::{Content, Data, Expected};
pub use parse::parse;

const MAX_TESTS: usize = 1 << 16;
const MAX_ARGUMENTS: usize = 1 << 12;
/// For the inputs and the outputs of one test together.
const MAX_TEST_BYTES: usize = 1 << 30;
/// For the scalars, vectors and structs of a whole case, which are kept as bytes.
const MAX_VALUE_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Case {
    pub requirements: requirements::Requirements,
    pub build_options: String,
    pub constants: Vec<super::numbers::Specialization>,
    pub expect_build_fail: bool,
    /// It runs as under `--check`.
    pub needs_check: bool,
    pub source: Source,
    pub tests: Vec<Test>,
}

#[derive(Default)]
pub enum Source {
    /// The case file is the program too.
    #[default]
    Itself,
    /// Relative to the case file.
    File(String),
    Text(String),
}

/// One launch. Those of its settings that `[config]` has are every test's defaults.
#[derive(Clone, Default)]
pub struct Test {
    pub name: Option<String>,
    pub kernel: Option<Rc<str>>,
    pub expect_fail: bool,
    pub dimensions: Option<usize>,
    pub global: Option<Vec<u64>>,
    pub groups: Option<Vec<u64>>,
    pub local: Option<Vec<u64>>,
    pub offset: Option<Vec<u64>>,
    pub inputs: Vec<Data>,
    pub outputs: Vec<Data>,
    /// Where memory lay when the values were taken.
    pub addresses: Vec<(Slot, u64)>,
    /// Bytes with no restriction are ones that nothing has written.
    pub restrictions: Vec<(Slot, Range<usize>, Option<Restriction>)>,
}

fn boolean(text: &str) -> Result<bool> {
    match text {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => bail!("`{text}` is neither true nor false"),
    }
}
