//! naga's writers. Binding N is `[[buffer(N)]]` in Metal, and register N of its kind in HLSL.

use naga::back::{hlsl, msl, wgsl};
use naga::valid::ModuleInfo;
use naga::{Module, ResourceBinding};

use crate::{Error, Language, Source, refused, validate};

/// The last of Metal's buffer slots. naga declares the lengths of the buffers there, and nothing reads them.
const METAL_SIZES_SLOT: u8 = 30;

pub fn write(module: &Module, info: &ModuleInfo, language: Language) -> Result<Source, Error> {
    let bindings = || module.global_variables.iter().filter_map(|(_, variable)| variable.binding);
    match language {
        Language::Wgsl => write_wgsl(module, info),
        Language::Msl => write_msl(module, info, bindings().collect()),
        Language::Hlsl => write_hlsl(module, info, bindings().collect()),
    }
}

fn write_wgsl(module: &Module, info: &ModuleInfo) -> Result<Source, Error> {
    let text = wgsl::write_string(module, info, wgsl::WriterFlags::empty()).map_err(refused)?;
    // Only the text knows the names, and WGSL has rules for constant expressions that naga's IR lacks.
    let read_back = naga::front::wgsl::parse_str(&text).map_err(|error| Error::Refused(error.emit_to_string(&text)))?;
    validate(&read_back)?;
    Ok(Source { text, entry_points: read_back.entry_points.into_iter().map(|entry| entry.name).collect() })
}

fn write_msl(module: &Module, info: &ModuleInfo, bindings: Vec<ResourceBinding>) -> Result<Source, Error> {
    let slot = |binding: ResourceBinding| {
        let buffer = u8::try_from(binding.binding).ok().filter(|&slot| slot < METAL_SIZES_SLOT);
        (binding, msl::BindTarget { buffer, mutable: true, ..Default::default() })
    };
    let resources = msl::EntryPointResources {
        resources: bindings.into_iter().map(slot).collect(),
        sizes_buffer: Some(METAL_SIZES_SLOT),
        ..Default::default()
    };
    let options = msl::Options {
        lang_version: (2, 0),
        per_entry_point_map: module.entry_points.iter().map(|entry| (entry.name.clone(), resources.clone())).collect(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let (text, names) = msl::write_string(module, info, &options, &Default::default()).map_err(refused)?;
    Ok(Source { text, entry_points: names.entry_point_names.into_iter().collect::<Result<_, _>>().map_err(refused)? })
}

fn write_hlsl(module: &Module, info: &ModuleInfo, bindings: Vec<ResourceBinding>) -> Result<Source, Error> {
    let register =
        |binding: ResourceBinding| (binding, hlsl::BindTarget { register: binding.binding, ..Default::default() });
    let options = hlsl::Options {
        binding_map: bindings.into_iter().map(register).collect(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let mut text = String::new();
    let names =
        hlsl::Writer::new(&mut text, &options, &Default::default()).write(module, info, None).map_err(refused)?;
    Ok(Source { text, entry_points: names.entry_point_names.into_iter().collect::<Result<_, _>>().map_err(refused)? })
}
