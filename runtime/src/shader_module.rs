//! Compiled kernels, and their description in JSON for any Vulkan program.

use serde::Serialize;
use vulclan_backend_naga::Language;
use vulclan_ir::Module;
use vulclan_ir::interface::{KernelInterface, spec};

use crate::{Error, ErrorKind, Result, Target};

const FORMAT: &str = "vulclan-interface";
const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct ShaderModule {
    pub words: Vec<u32>,
    pub kernels: Vec<KernelInterface>,
    pub(crate) requirements: Vec<&'static str>,
}

#[derive(Serialize)]
struct Description<'a> {
    format: &'a str,
    version: u32,
    requirements: &'a [&'a str],
    specialization_constants: SpecializationConstants,
    kernels: &'a [KernelInterface],
}

#[derive(Serialize)]
struct SpecializationConstants {
    invocations: u32,
    local_size: [u32; 3],
    local_memory_words: u32,
}

#[derive(Serialize)]
struct SourceDescription<'a> {
    format: &'a str,
    version: u32,
    language: String,
    local_argument_bytes: u32,
    kernels: Vec<SourceKernel<'a>>,
}

#[derive(Serialize)]
struct SourceKernel<'a> {
    entry_point: &'a str,
    #[serde(flatten)]
    interface: &'a KernelInterface,
}

impl ShaderModule {
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    pub fn interface_json(&self) -> String {
        let description = Description {
            format: FORMAT,
            version: VERSION,
            requirements: &self.requirements,
            specialization_constants: SpecializationConstants {
                invocations: spec::INVOCATIONS,
                local_size: spec::LOCAL_SIZE,
                local_memory_words: spec::LOCAL_WORDS,
            },
            kernels: &self.kernels,
        };
        serde_json::to_string_pretty(&description).expect("a description is plain data") + "\n"
    }

    pub fn emit(lowered: Vec<Module>, target: &Target) -> Result<ShaderModule> {
        let binary =
            vulclan_backend_spirv::emit(&lowered, &target.0).map_err(|error| Error::new(ErrorKind::Internal, error))?;
        let kernels = lowered.into_iter().filter_map(|module| Some(module.kernel?.interface)).collect();
        Ok(ShaderModule { words: binary.words, kernels, requirements: binary.requirements })
    }
}

pub(crate) fn describe_source(language: Language, kernels: &[KernelInterface], names: &[String], room: u32) -> String {
    let description = SourceDescription {
        format: FORMAT,
        version: VERSION,
        language: format!("{language:?}").to_lowercase(),
        local_argument_bytes: room,
        kernels: kernels
            .iter()
            .zip(names)
            .map(|(interface, entry_point)| SourceKernel { entry_point, interface })
            .collect(),
    };
    serde_json::to_string_pretty(&description).expect("a description is plain data") + "\n"
}
