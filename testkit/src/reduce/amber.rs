//! A launch as a script for Amber, Google's tester of Vulkan drivers.
//!
//! Amber cannot pass a buffer's address. So the shader gets one storage buffer that holds all of global memory, and its
//! addresses are offsets in that.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use vulclan_ir::interface::{ArgumentKind, BoundBuffer, BufferSource, Input, KernelInterface};
use vulclan_ir::launch::{Binding, Dispatch, Launch, NdRange};
use vulclan_ir::little_endian;
use vulclan_runner::{self as runner, Command, CommandOptions};
use vulclan_runtime::{Device, ir_text};

use crate::harness::report::{Outcome, Verdict};
use crate::trial::{SPACING, Trial};

/// Amber's names for the features that a module may need. It has none for properties, nor for 64-bit atomics.
const FEATURES: [(&str, &str); 8] = [
    ("shaderInt8", "Float16Int8Features."),
    ("shaderInt16", ""),
    ("shaderInt64", ""),
    ("shaderFloat16", "Float16Int8Features."),
    ("shaderFloat64", ""),
    ("storageBuffer8BitAccess", "Storage8BitFeatures."),
    ("storageBuffer16BitAccess", "Storage16BitFeatures."),
    ("vulkanMemoryModel", "VulkanMemoryModelFeatures."),
];

pub struct Script {
    name: String,
    source: String,
    words: Vec<u32>,
    requirements: Vec<&'static str>,
    range: NdRange,
    spec_constants: Vec<u32>,
    push_constants: Vec<u8>,
    memory: Vec<u8>,
    /// How often that is bound. A portable kernel has a binding for each of its buffers.
    bindings: usize,
    /// The offset and the value of each word that has one right value.
    expected: Vec<(usize, u32)>,
}

impl Script {
    pub fn new(trial: &Trial, device: &Device) -> Result<Script> {
        let replay = trial.replay(device)?;
        let (after, outcome) = replay.reference()?;
        let range = replay.range;
        let (words, interface, requirements) =
            trial.program.compile_bound(&trial.kernel, device.target(), replay.assumed(device.target()))?;
        ensure!(interface.descriptors.is_empty(), "the kernel still uses an image");
        ensure!(interface.required_subgroup_size.is_none(), "the kernel still requires a size of sub-group");
        ensure!(range.regions().count() == 1, "the launch still has work-groups of several sizes");

        let mut memory = Vec::new();
        let mut expected = Vec::new();
        for ((before, after), notes) in replay.buffers.iter().zip(&after).zip(&outcome.notes) {
            memory.resize(before.address as usize, 0);
            memory.extend(&before.bytes);
            let is_exact = |&(at, _): &(usize, _)| {
                outcome.diverged.is_none() && (at..at + 4).all(|byte| notes.at(byte).error == 0.0)
            };
            let words = (0..).step_by(4).zip(after.bytes.chunks(4)).filter(is_exact);
            expected.extend(words.map(|(at, word)| (before.address as usize + at, little_endian(word) as u32)));
        }
        let mut reserve = |size: u64| {
            let start = (memory.len() as u64 + 1)
                .next_multiple_of(SPACING.max(interface.data.as_ref().map_or(0, |data| data.align)));
            memory.resize((start + size.next_multiple_of(8)) as usize, 0);
            start
        };
        let launch = Launch { interface: &interface, range, bindings: &replay.bindings };
        let scratch = range.global.iter().product::<u64>() * u64::from(interface.scratch_size);
        let sizes = [
            (interface.has_input(Input::Status), 4),
            (interface.has_input(Input::Scratch), scratch),
            (interface.data.is_some(), interface.data.as_ref().map_or(0, |data| data.room())),
            (launch.needs_block_buffer(), interface.block_size.into()),
            // The buffer must be whole words, and not empty.
            (true, 8),
        ];
        let [status, scratch, data, block, _] =
            sizes.map(|(is_needed, size)| if is_needed { reserve(size) } else { 0 });
        let dispatch = Dispatch { first_group: [0; 3], status, scratch, data, block };
        let contents = [
            (data, interface.data.as_ref().map(|own| own.bytes_at(data))),
            (block, (block != 0).then(|| launch.block(&dispatch))),
        ];
        for (address, bytes) in contents.into_iter().filter_map(|(address, bytes)| Some((address as usize, bytes?))) {
            memory[address..][..bytes.len()].copy_from_slice(&bytes);
        }
        Ok(Script {
            name: trial.kernel.clone(),
            source: ir_text(&trial.program.module(&trial.kernel)?),
            spec_constants: launch.spec_constants(&dispatch).into(),
            push_constants: launch.push_constants(&dispatch),
            words,
            requirements,
            range,
            memory,
            bindings: interface.bound_buffers().len().max(1),
            expected,
        })
    }

    /// Does what Amber would. `opened` keeps the device between calls.
    pub fn run(&self, device: &Device, opened: &mut Option<Arc<runner::Device>>) -> Result<Outcome> {
        let vulkan = match opened {
            Some(vulkan) => vulkan,
            None => {
                let adapter =
                    runner::adapters(Default::default())?.into_iter().find(|adapter| adapter.name == device.name());
                opened.insert(runner::Device::open(adapter.context("it is no Vulkan device")?, Default::default())?)
            }
        };
        let name = self.name.clone();
        let size = self.push_constants.len() as u32;
        let local_memory_size = self.spec_constants[vulclan_ir::interface::spec::LOCAL_WORDS as usize] * 4;
        let mut interface = KernelInterface {
            name,
            push_constant_size: size,
            local_memory_size,
            buffers: Some(vec![BoundBuffer { source: BufferSource::Argument(1), is_written: true }; self.bindings]),
            ..Default::default()
        };
        interface.push_argument(String::new(), ArgumentKind::Value, size, 8);
        interface.push_argument(String::new(), ArgumentKind::Global, 8, 8);
        let buffer = runner::Buffer::new(vulkan, self.memory.len())?;
        vulkan.write(&buffer, 0, &self.memory)?;
        let launch = runner::Launch {
            kernel: Arc::new(runner::Kernel::for_one_dispatch(vulkan, &self.words, interface)?),
            range: self.range,
            bindings: vec![Binding::Bytes(self.push_constants.clone()), Binding::Address(buffer.address())],
            objects: vec![(Some(1), runner::Object::Buffer(buffer.clone(), 0..buffer.size()))],
            timeout: device.interpreter_options().timeout,
        };
        match vulkan.run(Command::Launch(launch), CommandOptions::default()) {
            Err(error @ runner::Error::Timeout(_)) => return Ok(Outcome::new(Verdict::Hang, error)),
            Err(error) => return Ok(Outcome::new(Verdict::Crash, error)),
            Ok(_) => {}
        }
        let mut after = self.memory.clone();
        vulkan.read(&buffer, &mut after)?;
        let is_right = self.expected.iter().all(|&(at, word)| after[at..at + 4] == word.to_le_bytes());
        Ok(Outcome { verdict: if is_right { Verdict::Pass } else { Verdict::Fail }, ..Outcome::default() })
    }

    pub fn text(&self, device: &Device) -> String {
        let mut lines = vec![
            "#!amber".to_owned(),
            format!("# Made on {}, {}. Run it with: amber -v 1.2 FILE", device.name(), device.properties().driver),
        ];
        lines.extend(["#", "# The shader is compiled from this kernel:"].into_iter().map(String::from));
        lines.extend(
            self.source.lines().skip(1).filter(|line| !line.starts_with("kernel ")).map(|line| format!("# {line}")),
        );
        lines.push(String::new());
        let features = FEATURES.iter().filter(|feature| self.requirements.contains(&feature.0));
        lines.extend(features.map(|(name, family)| format!("DEVICE_FEATURE {family}{name}")));
        lines.push("\nSHADER compute shader SPIRV-HEX".into());
        lines.extend(self.words.chunks(8).map(|words| {
            words.iter().flat_map(|word| word.to_le_bytes()).map(|byte| format!(" {byte:02x}")).collect()
        }));
        // Amber loops for ever on any space after the last byte.
        lines.last_mut().into_iter().for_each(|last| *last += "END");
        let buffers = [("memory", &self.memory), ("arguments", &self.push_constants)];
        for (name, bytes) in buffers.into_iter().filter(|buffer| !buffer.1.is_empty()) {
            lines.push(format!("\nBUFFER {name} DATA_TYPE uint32 DATA"));
            lines.extend(
                bytes.chunks(32).map(|row| row.chunks(4).map(|word| format!(" {}", little_endian(word))).collect()),
            );
            lines.push("END".into());
        }
        let constants: String =
            (0..).zip(&self.spec_constants).map(|(id, value)| format!(" SPECIALIZE {id} AS uint32 {value}")).collect();
        lines.push(format!("\nPIPELINE compute pipeline\n  ATTACH shader ENTRY_POINT {}{constants}", self.name));
        lines.extend(
            (0..self.bindings).map(|at| format!("  BIND BUFFER memory AS storage DESCRIPTOR_SET 0 BINDING {at}")),
        );
        lines.extend((!self.push_constants.is_empty()).then(|| "  BIND BUFFER arguments AS push_constant".into()));
        let [x, y, z] = self.range.groups();
        lines.push(format!("END\n\nRUN pipeline {x} {y} {z}\n"));
        for run in self.expected.chunk_by(|a, b| a.0 + 4 == b.0).flat_map(|run| run.chunks(8)) {
            lines.push(format!(
                "EXPECT memory IDX {} EQ{}",
                run[0].0,
                run.iter().map(|word| format!(" {}", word.1)).collect::<String>()
            ));
        }
        lines.join("\n") + "\n"
    }
}
