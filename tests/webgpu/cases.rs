//! The launches of the case files in OpenCL C 1.x and of some random kernels, each with its kernel as WGSL and as HLSL.

use std::path::Path;
use std::sync::LazyLock;

use serde::Serialize;
use serde_json::Value;
use vulclan_ir::float::Format;
use vulclan_runtime::Device;
use vulclan_testkit::case;
use vulclan_testkit::notation::case::{Case, Content, Expected, Source, Test};
use vulclan_testkit::notation::{Slot, numbers};
use vulclan_testkit::trial::{self, Trial};

use crate::support::{Folder, cases_folder, is_full_run, quoted};

/// With what the error says.
const INEXPRESSIBLE: [(&str, &str); 1] = [("many-kernel-arguments.cl", "too many buffers")];

/// An argument, in the form that the browser's script reads.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Given {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    /// A null pointer, or local memory of this size.
    Null(usize),
}

#[derive(Serialize)]
pub struct Launch {
    pub name: String,
    pub code: String,
    pub description: Value,
    #[serde(skip)]
    pub hlsl: Vec<u8>,
    /// It differs from the WGSL's where only one of the languages reserves the kernel's name.
    #[serde(skip)]
    pub hlsl_entry_point: String,
    pub global: Vec<u64>,
    pub arguments: Vec<Given>,
    /// By the index of the argument.
    #[serde(skip)]
    expected: Vec<(usize, Expected)>,
}

impl Launch {
    /// `buffer` gives an argument's bytes after the launch.
    pub fn check(&self, mut buffer: impl FnMut(usize) -> Vec<u8>) {
        assert!(!self.expected.is_empty());
        for (index, expected) in &self.expected {
            let actual = &buffer(*index)[..expected.size()];
            let differences: Vec<String> = expected.differences(actual).collect();
            assert!(differences.is_empty(), "{}: argument {index}: {differences:?}", self.name);
            // A case takes either zero for the other, and this test does not.
            assert_eq!(
                signs(expected, actual),
                signs(expected, &expected.bytes().unwrap()),
                "{}: argument {index}",
                self.name
            );
        }
    }
}

/// Whether each float that is not a NaN is negative.
fn signs(values: &Expected, bytes: &[u8]) -> Vec<bool> {
    let element = values.element();
    let lanes = numbers::lanes(element, bytes).filter(|_| element.ty.is_float());
    let floats = lanes.map(|(_, bits)| Format(element.ty.bits()).decode(bits));
    floats.filter(|float| !float.is_nan()).map(f64::is_sign_negative).collect()
}

fn given(argument: &trial::Given) -> Given {
    match argument {
        trial::Given::Value(bytes) => Given::Value(bytes.clone()),
        trial::Given::Buffer(bytes) => Given::Buffer(bytes.clone()),
        trial::Given::Within { .. } => unreachable!("such launches are left out"),
        trial::Given::Null => Given::Null(0),
        trial::Given::Local(size) => Given::Null(*size),
        trial::Given::Image(..) | trial::Given::Sampler(_) => panic!("a case with images must say that it needs them"),
    }
}

fn expected_values(test: &Test) -> Vec<(usize, Expected)> {
    let outputs = test.outputs.iter().map(|output| match (&output.slot, &output.content) {
        (Slot::Index(index), Content::Buffer(values)) => (*index, values.clone()),
        (slot, _) => panic!("the output {slot} is not a buffer that is given by its index"),
    });
    outputs.collect()
}

/// Gives nothing for a kernel that is refused as listed.
fn launch(path: &Path, case: &Case, test: &Test, trial: &Trial) -> Option<Launch> {
    let file = path.file_name().unwrap().to_str().unwrap();
    let sizes = |given: &Option<Vec<u64>>| given.as_deref().unwrap_or(&[1; 3])[..test.dimensions.unwrap_or(1)].to_vec();
    let local = sizes(&test.local).iter().map(u64::to_string).collect::<Vec<_>>().join(",");
    let source = quoted(&path.with_file_name(if let Source::File(name) = &case.source { name } else { file }));
    let options = &case.build_options;
    let kernel = &trial.kernel;
    let folder = Folder::new();
    let compile = |output: &str| {
        folder.vulclan(&format!(
            "compile {source} --options '{options}' --kernel {kernel} --local {local} --local-memory 4096 -o {output}"
        ))
    };
    if let Some((_, message)) =
        INEXPRESSIBLE.iter().find(|listed| listed.0 == file).filter(|_| compile("k.wgsl").code != Some(0))
    {
        compile("k.wgsl").fails_with(2, message);
        return None;
    }
    let describe = |output: &str| -> Value {
        compile(output).succeeds();
        serde_json::from_slice(&folder.read("k.json")).unwrap()
    };
    describe("k.metal");
    let hlsl_description = describe("k.hlsl");
    let description = describe("k.wgsl");
    Some(Launch {
        name: format!("{file}, {kernel}"),
        code: String::from_utf8(folder.read("k.wgsl")).unwrap(),
        description,
        hlsl: folder.read("k.hlsl"),
        hlsl_entry_point: hlsl_description["kernels"][0]["entry_point"].as_str().unwrap().to_owned(),
        global: sizes(&test.global),
        arguments: trial.arguments.iter().map(given).collect(),
        expected: expected_values(test),
    })
}

fn launches_of(path: &Path) -> Vec<Launch> {
    let case = case::read(path).unwrap();
    let needs = &case.requirements;
    if needs.images || !needs.extensions.is_empty() || needs.min_version > Some(12) {
        return Vec::new();
    }
    let trials = case::trials(path, &Device::interpreter()).unwrap();
    // WebGPU refuses a buffer that is bound twice.
    let shares_a_buffer =
        |trial: &Trial| trial.arguments.iter().any(|given| matches!(given, trial::Given::Within { .. }));
    let tests = case.tests.iter().zip(trials).filter(|(_, (_, trial))| !shares_a_buffer(trial));
    tests.filter_map(|(test, (_, trial))| launch(path, &case, test, &trial)).collect()
}

pub static LAUNCHES: LazyLock<Vec<Launch>> = LazyLock::new(|| {
    let folder = Folder::new();
    let count = if is_full_run() { 500 } else { 30 };
    folder.vulclan(&format!("fuzz --profile portable --count {} --generate random", 2 * count)).succeeds();
    let launches_in = |folder: &Path| case::find(folder).unwrap().into_iter().flat_map(|path| launches_of(&path));
    let launches: Vec<Launch> =
        launches_in(&cases_folder()).chain(launches_in(&folder.path("random")).take(count)).collect();
    assert!(launches.len() >= 39 + count, "{}", launches.len());
    launches
});
