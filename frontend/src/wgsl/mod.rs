//! Compiles WGSL to a shader's SPIR-V, with naga.
//!
//! naga is asked for the results that WGSL defines, but not to clamp indices or to bound loops: those would hide from the
//! interpreter the faults that it is there to find.

mod size;

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Module, Override, ScalarKind, ShaderStage};
use vulclan_ir::float::Format;
use vulclan_ir::ops::sign_extend;

use crate::{Error, Result, Specialization, SpirvModule};

const BASE_STACK_BYTES: usize = 16 << 20;
/// Only the pages that naga touches cost memory.
const STACK_BYTES_PER_LINK: usize = 8 << 10;

/// `name` is for messages. An override takes its value from `constants` by its ID, or from a `-D` option by its name.
pub fn compile_wgsl(source: &str, name: &str, options: &[String], constants: &[Specialization]) -> Result<SpirvModule> {
    let source = source.trim_start_matches('\u{feff}');
    let tokens = size::tokens(source);
    let thread =
        std::thread::Builder::new().stack_size(BASE_STACK_BYTES + size::check_chains(&tokens)? * STACK_BYTES_PER_LINK);
    let words = std::thread::scope(|scope| {
        let running = thread.spawn_scoped(scope, || {
            size::check_copies(&tokens).and_then(|()| to_spirv(source, name, options, constants))
        });
        let running = running.map_err(|error| Error::Limit(format!("{name} is too large to compile: {error}")))?;
        running.join().unwrap_or_else(|_| Err(failure(name, "naga, the WGSL compiler, stopped on this shader")))
    })?;
    SpirvModule::parse(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
}

fn failure(name: &str, problem: impl std::fmt::Display) -> Error {
    Error::Compiler(format!("error: {name}: {problem}"))
}

fn to_spirv(source: &str, name: &str, options: &[String], constants: &[Specialization]) -> Result<Vec<u32>> {
    let refused = |report: String| Error::Compiler(report.trim_end().to_owned());
    let mut module =
        naga::front::wgsl::parse_str(source).map_err(|error| refused(error.emit_to_string_with_path(source, name)))?;
    let first_stage = module.entry_points.first().map(|entry| entry.stage);
    module.entry_points.retain(|entry| entry.stage == ShaderStage::Compute);
    if let Some(stage) = first_stage.filter(|_| module.entry_points.is_empty()) {
        return Err(Error::Unsupported(format!("{name}: a shader of the {stage:?} stage")));
    }
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| refused(error.emit_to_string_with_path(source, name)))?;
    let values = override_values(&module, options, constants)?;
    let (module, info) = process_overrides(&module, &info, None, &values).map_err(|error| match error {
        PipelineConstantError::ValidationError(error) => refused(error.emit_to_string_with_path(source, name)),
        PipelineConstantError::MissingValue(key) => {
            failure(name, format!("the override `{key}` has no default, so give it a value: -D {key}=VALUE"))
        }
        other => failure(name, format!("with these values of its overrides: {other}")),
    })?;
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        force_loop_bounding: false,
        emit_int_div_checks: true,
        debug_info: Some(spv::DebugInfo { source_code: source, file_name: name, language: spv::SourceLanguage::WGSL }),
        ..spv::Options::default()
    };
    spv::write_vec(&module, &info, &options, None).map_err(|error| failure(name, error))
}

fn override_values(module: &Module, options: &[String], constants: &[Specialization]) -> Result<PipelineConstants> {
    let find = |key: &str| {
        let is_named = |found: &&Override| found.name.as_deref() == Some(key) || key_of(found) == key;
        let found = module.overrides.iter().map(|(_, found)| found).find(is_named);
        let found = found.and_then(|found| Some((key_of(found), module.types[found.ty].inner.scalar()?)));
        found.ok_or_else(|| Error::BadOption(format!("the shader has no override `{key}`")))
    };
    let mut values = PipelineConstants::default();
    for definition in options.iter().filter_map(|word| word.strip_prefix("-D")) {
        let (name, text) = definition.split_once('=').unwrap_or((definition, "1"));
        let (key, scalar) = find(name)?;
        let value = match (scalar.kind, text) {
            (ScalarKind::Bool, "true" | "1") => Some(1.0),
            (ScalarKind::Bool, "false" | "0") => Some(0.0),
            (ScalarKind::Bool, _) => None,
            (ScalarKind::Float, _) => text.parse().ok(),
            _ => {
                text.strip_prefix("0x").map_or(text.parse(), |hex| i64::from_str_radix(hex, 16)).ok().map(|n| n as f64)
            }
        };
        let unfit = || Error::BadOption(format!("`{text}` is not a value of the type of the override `{name}`"));
        values.insert(key, value.ok_or_else(unfit)?);
    }
    for given in constants {
        let (key, scalar) = find(&given.id.to_string())?;
        let bits = given.bits_for("override", scalar.width.into(), scalar.kind == ScalarKind::Float)?;
        let value = match (scalar.kind, u32::from(scalar.width) * 8) {
            (ScalarKind::Float, width) => Format(width).decode(bits),
            (ScalarKind::Sint, width) => sign_extend(bits, width) as f64,
            _ => bits as f64,
        };
        values.insert(key, value);
    }
    Ok(values)
}

/// What naga knows an override by.
fn key_of(found: &Override) -> String {
    found.id.map(|id| id.to_string()).or(found.name.clone()).unwrap_or_default()
}
