//! Each contestant runs in a process of its own, with its own environment, and answers requests a line at a time.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use vulclan_runtime::{BuildOptions, Program, Target};

use crate::devices::Identity;
use crate::engines::opencl::host::{Host, Operation};
use crate::engines::{Engine, Kind, Loaded};
use crate::estimate::Chip;
use crate::kit::Kit;
use crate::workloads::{Scale, Task};

const PATIENCE: Duration = Duration::from_secs(300);
/// Tells a worker's lines from what a driver prints.
const ANSWER: &str = "answer ";
/// Left over in a shell, each would slow one contestant down.
const UNFAIR_VARIABLES: [&str; 8] = [
    "VULCLAN_VALIDATE",
    "VULCLAN_WITHOUT",
    "VULCLAN_PROFILE",
    "VULCLAN_CHECK",
    "VULCLAN_CACHE",
    "VULCLAN_LOG",
    "MESA_SHADER_CACHE_DISABLE",
    "POCL_KERNEL_CACHE",
];

#[derive(Clone, Serialize, Deserialize)]
pub enum Request {
    /// Gives the identities of the devices to choose from. It needs no engine.
    Devices(Kind),
    /// Gives the driver's name.
    Open(Kind),
    /// Gives what the device lacks to run the kernel, if anything.
    Load(String, Scale),
    /// Readies a host measure, which then stands in for a kernel's launch.
    Prepare(Operation),
    /// Launches, and compares the result with the model's.
    Check,
    /// Gives the seconds of each of this many launches.
    Time(usize),
    Build(String),
    /// Gives the Vulkan device's target, as JSON. It needs no engine.
    Target,
    /// Takes every kernel of a program binary through vulclan's stages, as a launch on this target would.
    Compile(PathBuf, String),
    /// Opens RADV's null device, and gives the driver's name.
    OpenChip(String),
    /// Gives a kernel's [`crate::estimate::Estimates`] on that chip.
    Estimate(String),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cost {
    pub seconds: f64,
    /// The process's peak, and how far that is above where it started.
    pub peak_bytes: f64,
    pub added_bytes: f64,
}

#[derive(Clone)]
pub struct Contestant {
    pub name: String,
    pub kind: Kind,
    /// Whether it is somebody else's work, whose failure is no failure of the run.
    pub is_peer: bool,
    environment: Vec<(&'static str, OsString)>,
}

impl Contestant {
    pub fn new(name: &str, kind: Kind) -> Contestant {
        Contestant { name: name.into(), kind, is_peer: false, environment: Vec::new() }
    }

    pub fn into_peer(self) -> Contestant {
        Contestant { is_peer: true, ..self }
    }

    pub fn with(mut self, variable: &'static str, value: impl AsRef<OsStr>) -> Contestant {
        self.environment.push((variable, value.as_ref().into()));
        self
    }

    /// A process that has opened no engine.
    pub fn spawn(&self, kit: &Kit) -> Result<Worker> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--serve").arg(&kit.0).env("VULCLAN_LIBCLC", kit.libclc());
        // The loader would add these drivers to the contestant's own.
        command.env_remove("OCL_ICD_FILENAMES");
        UNFAIR_VARIABLES.iter().for_each(|variable| _ = command.env_remove(variable));
        let mut child = command.envs(self.environment.clone()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no output")?).lines().map_while(Result::ok);
        let mut answered = lines.filter_map(|line| line.strip_prefix(ANSWER).map(str::to_owned));
        let (sender, answers) = channel();
        std::thread::spawn(move || answered.try_for_each(|answer| sender.send(answer)));
        Ok(Worker { name: self.name.clone(), driver: String::new(), child, answers })
    }

    pub fn devices(&self, kit: &Kit) -> Result<Vec<Identity>> {
        self.spawn(kit)?.ask(Request::Devices(self.kind))
    }

    pub fn start(&self, kit: &Kit) -> Result<Worker> {
        let mut worker = self.spawn(kit)?;
        worker.driver = worker.ask(Request::Open(self.kind))?;
        Ok(worker)
    }
}

pub struct Worker {
    pub name: String,
    pub driver: String,
    child: Child,
    answers: Receiver<String>,
}

impl Worker {
    pub fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<T> {
        let mut exchange = || {
            writeln!(self.child.stdin.as_mut().context("no input")?, "{}", json!(request))?;
            let line = self.answers.recv_timeout(PATIENCE).ok().context("it crashed or hangs")?;
            serde_json::from_str::<Result<T, String>>(&line)?.map_err(|problem| anyhow!(problem))
        };
        exchange().context(self.name.clone())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn peak_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kibibytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(kibibytes.context("the peak of memory is not known")?.parse::<f64>()? * 1024.0)
}

fn compile(path: &std::path::Path, target: &Target) -> Result<Cost> {
    let before = peak_bytes()?;
    let started = Instant::now();
    let program = Program::from_file(path, &BuildOptions::new(), target)?;
    program.kernel_names().into_iter().try_for_each(|name| program.compile_for_launch(name, target).map(drop))?;
    let seconds = started.elapsed().as_secs_f64();
    let peak_bytes = peak_bytes()?;
    Ok(Cost { seconds, peak_bytes, added_bytes: peak_bytes - before })
}

/// What a worker has ready to be timed.
enum Subject {
    Kernel(Task, Box<dyn Loaded>),
    Host(Host<'static>),
}

impl Subject {
    fn check(&mut self) -> Result<()> {
        match self {
            Subject::Kernel(task, kernel) => kernel.check(task),
            Subject::Host(host) => host.sample().map(drop),
        }
    }

    fn seconds(&mut self) -> Result<f64> {
        let time = match self {
            Subject::Kernel(_, kernel) => kernel.launch(),
            Subject::Host(host) => host.sample(),
        };
        Ok(time?.as_secs_f64())
    }
}

pub fn serve(kit: &Kit) -> Result<()> {
    let mut engine = None::<&'static dyn Engine>;
    let mut subject = None::<Subject>;
    let mut chip = None::<Chip>;
    let mut answer = |request| -> Result<Value> {
        Ok(match (request, engine, &mut subject) {
            (Request::Target, ..) => json!(vulclan_runtime::Device::open()?.target().to_json()),
            (Request::Compile(path, target), ..) => json!(compile(&path, &Target::from_json(&target)?)?),
            (Request::OpenChip(name), ..) => json!(chip.insert(Chip::open(&name)?).driver()),
            (Request::Estimate(name), ..) => json!(chip.as_ref().context("no chip is open")?.estimate(&name, kit)?),
            (Request::Devices(kind), ..) => json!(kind.devices()?),
            (Request::Open(kind), ..) => json!(engine.insert(Box::leak(kind.open()?)).driver()),
            (Request::Build(name), Some(engine), _) => {
                json!(engine.build(&Task::new(&name, Scale::Interpreter)?)?.as_secs_f64())
            }
            (Request::Load(name, scale), Some(engine), _) => {
                let task = Task::new(&name, scale)?;
                if let Some(lacking) = engine.lacking(task.workload) {
                    return Ok(json!(lacking));
                }
                let kernel = engine.load(&task, kit)?;
                subject = Some(Subject::Kernel(task, kernel));
                Value::Null
            }
            (Request::Prepare(operation), Some(engine), _) => {
                subject = Some(Subject::Host(engine.host(operation, kit)?));
                Value::Null
            }
            (Request::Check, _, Some(subject)) => json!(subject.check()?),
            (Request::Time(count), _, Some(subject)) => {
                json!((0..count).map(|_| subject.seconds()).collect::<Result<Vec<_>>>()?)
            }
            _ => anyhow::bail!("the request comes too early"),
        })
    };
    for line in std::io::stdin().lines() {
        let answer = answer(serde_json::from_str(&line?)?).map_err(|error| format!("{error:#}"));
        println!("\n{ANSWER}{}", json!(answer));
    }
    Ok(())
}
