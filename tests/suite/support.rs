//! What the tests share: a folder to work in, the command, tools and devices.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use vulclan::{Arg, BuildOptions, Device, LaunchReport, Target, Tolerance, WorkSize};

/// The first of these tools that is installed. Debian 12 and 13 have different ones.
fn installed_of(tools: [&'static str; 2]) -> &'static str {
    tools
        .into_iter()
        .find(|tool| which::which(tool).is_ok())
        .unwrap_or_else(|| panic!("none of {tools:?} is installed"))
}

pub fn oldest_clang() -> &'static str {
    installed_of(["clang-14", "clang-17"])
}

/// The newest clang and the oldest.
pub fn clangs() -> [&'static str; 2] {
    ["clang-22", oldest_clang()]
}

/// Khronos's translator from LLVM to SPIR-V.
pub fn llvm_spirv() -> &'static str {
    installed_of(["llvm-spirv-15", "llvm-spirv-17"])
}

pub fn clang_for_llvm_spirv() -> &'static str {
    if llvm_spirv().ends_with("15") { "clang-15" } else { "clang-17" }
}

pub fn cases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

pub fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap().with_timeout(Duration::from_secs(120)));
    DEVICE.clone()
}

pub fn checked_device() -> Device {
    device().checked(Tolerance::OpenCl)
}

pub fn quirk_is_set(quirk: &str) -> bool {
    let target: Value = serde_json::from_str(&device().target().to_json()).unwrap();
    !matches!(target["workarounds"].get(quirk).unwrap(), Value::Null | Value::Bool(false))
}

/// Whether the device has the fault of this workaround. It is not known for a release of lavapipe that was not measured,
/// which gets the workarounds of the releases around it.
pub fn has_fault(workaround: &str) -> Option<bool> {
    if quirk_is_set(workaround) { is_measured_lavapipe().then_some(true) } else { Some(false) }
}

pub fn is_measured_lavapipe() -> bool {
    let driver = vulclan_runtime::Device::open().unwrap().properties().driver.clone();
    driver.contains("llvmpipe") && ["Mesa 22.3.", "Mesa 26.2."].iter().any(|release| driver.contains(release))
}

/// `base` with some fields changed, given as `{"section": {"field": value}}`.
pub fn edited(base: &Target, changes: Value) -> Target {
    let mut target: Value = serde_json::from_str(&base.to_json()).unwrap();
    for (section, fields) in changes.as_object().unwrap() {
        fields.as_object().unwrap().iter().for_each(|(field, value)| target[section][field] = value.clone());
    }
    Target::from_json(&target.to_string()).unwrap()
}

/// The device's own, with the forms of code that only GPUs are otherwise given.
pub fn target_tuned_for_a_gpu() -> Target {
    let tuning = json!({
        "accesses_by_lane": false,
        "short_offsets": false,
        "unsigned_offsets": true,
        "packed_halves": true,
        "unrolled_accesses": null,
    });
    edited(device().target(), json!({"capabilities": {"exact_division": false}, "tuning": tuning}))
}

/// Every workaround and every emulation at once: the least that a device may offer, but for doubles.
pub fn weak_target() -> Target {
    let capabilities = json!({"int8": false, "int16": false, "vulkan_memory_model": false, "push_constant_bytes": 32});
    edited(&Target::default(), json!({"capabilities": capabilities, "tuning": {"function_scratch_bytes": 64}}))
}

/// Runs the kernel `k` of `source` with one buffer as its argument, and returns that buffer.
pub fn run_on<T: bytemuck::Pod>(
    device: &Device,
    source: &str,
    size: &WorkSize,
    data: &[T],
) -> vulclan::Result<(Vec<T>, LaunchReport)> {
    let kernel = device.build(source, &BuildOptions::new())?.kernel("k", device)?;
    let buffer = device.buffer_from(data)?;
    let report = kernel.launch(size, &[Arg::buffer(&buffer)])?;
    Ok((buffer.to_vec()?, report))
}

#[derive(Debug)]
pub struct Finished {
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails_with(self, code: i32, message: &str) {
        assert!(
            self.code == Some(code) && self.stderr.contains(message),
            "expected {code} and `{message}`, got {self:#?}"
        );
    }
}

/// A temporary folder in which commands run.
pub struct Folder {
    folder: tempfile::TempDir,
    environment: Vec<(String, String)>,
}

impl Folder {
    pub fn new() -> Folder {
        Folder { folder: tempfile::tempdir().unwrap(), environment: vec![("VULCLAN_VALIDATE".into(), "1".into())] }
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Folder {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Folder {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn file_names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn vulclan(&self, arguments: &str) -> Finished {
        self.tool(env!("CARGO_BIN_EXE_vulclan"), arguments)
    }

    /// `arguments` are split as a shell would.
    pub fn tool(&self, program: impl AsRef<OsStr>, arguments: &str) -> Finished {
        let mut command = Command::new("/usr/bin/timeout");
        command.args(["--signal=KILL", "900"]).arg(program).args(shlex::split(arguments).unwrap());
        let output = command.current_dir(self.folder.path()).envs(self.environment.iter().cloned()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

pub fn quoted(path: &Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}

/// A Kernel module from assembly that leaves out the capabilities and the memory model.
pub fn assemble(body: &str) -> Vec<u8> {
    let capabilities =
        ["Addresses", "Kernel", "Linkage", "Int8", "Int64"].map(|name| format!("OpCapability {name}\n")).concat();
    let folder = Folder::new().with("m.spvasm", format!("{capabilities}OpMemoryModel Physical64 OpenCL\n{body}"));
    folder.tool("spirv-as", "m.spvasm -o m.spv").succeeds();
    folder.read("m.spv")
}

/// Whether the suites run whole, and not just their quick slices.
pub fn is_full_run() -> bool {
    std::env::var_os("VULCLAN_TEST_FULL").is_some_and(|value| value == "1")
}

/// What `vulclan test` says of each file.
pub fn reports(folder: &Folder, arguments: &str) -> Vec<String> {
    let finished = folder.vulclan(&format!("test {arguments}"));
    assert!(matches!(finished.code, Some(0 | 1)), "{finished:#?}");
    let output = finished.stdout.replace("\n ", "\0");
    let (reports, _summary) = output.trim_end().rsplit_once('\n').expect("the run finished");
    reports.lines().map(|report| report.replace('\0', "\n ")).collect()
}

/// `VULCLAN_TEST_SEEDS`, a range such as `100..200`, replaces a seeded test's usual few.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("VULCLAN_TEST_SEEDS") else { return usual };
    let (start, end) = range.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}
