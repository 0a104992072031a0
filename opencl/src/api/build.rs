//! Compiling and linking. Each call does its work before it returns, and only then calls any callback.

use std::ffi::c_void;

use vulclan_runtime::{BuildOptions, Stage, is_from_device};

use super::device_info::WITHHELD_EXTENSION;
use super::prelude::*;
use crate::abi::callback::ObjectCallback;
use crate::core::{Built, Context, Device, Origin, Program, lock};
use crate::settings;

/// Those that only grant liberties, which linking is too late to take.
const LINK_OPTIONS: [&str; 8] = [
    "-enable-link-options",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

/// The code and the log of a step that failed.
type Failure = (cl_int, String);

fn failing(code: cl_int) -> impl Fn(vulclan_runtime::Error) -> Failure {
    move |error| (code, error.to_string())
}

/// Runs `work` as a build of `program`, and tells the program.
fn run(
    program: &Ref<Program>,
    options: In<u8>,
    callback: Option<ObjectCallback>,
    data: Address,
    work: impl FnOnce(&str) -> std::result::Result<Built, Failure>,
) -> Result {
    let options = options.string().unwrap_or_default();
    let outcome = program.rebuild(options.clone(), || match work(&options) {
        Ok(built) => compile_kernels(built, &program.context),
        Err((code, log)) => (Err(code), log),
    })?;
    callback.iter().for_each(|callback| callback.call(program.address(), data));
    outcome
}

/// Adds what only compiling each kernel finds to the log. That fails the build only if no kernel is left, since a
/// program need not use them all.
fn compile_kernels(built: Built, context: &Context) -> (Result<Built>, String) {
    let mut log = built.program.build_log().to_owned();
    let errors = if built.stage == Stage::Executable { built.compile_all(&context.runtime) } else { Vec::new() };
    log.extend(errors.iter().map(|error| format!("error: {error}\n")));
    let outcome = match errors.iter().find(|error| is_from_device(error)) {
        Some(error) => Err(context.failure(error)),
        None if !errors.is_empty() && errors.len() == built.program.kernel_names().len() => {
            Err(CL_BUILD_PROGRAM_FAILURE)
        }
        None => Ok(built),
    };
    (outcome, log)
}

fn require_callback(callback: Option<ObjectCallback>, data: Address) -> Result {
    require(callback.is_some() || data == Address::NULL, CL_INVALID_VALUE)
}

fn parse_options(text: &str) -> vulclan_runtime::Result<BuildOptions> {
    let options = BuildOptions::parse(text)?;
    options.for_clang()?;
    // A check reports a fault with the variable's name.
    let options = if crate::check::session().is_some() { options.option("-g") } else { options };
    // OpenCL C 2.0 has sub-groups in no other way.
    let is_2_0 = options.words().iter().any(|word| word == "-cl-std=CL2.0");
    Ok(if is_2_0 { options } else { options.option(format!("-U{WITHHELD_EXTENSION}")) })
}

fn produce(program: &Program, options: BuildOptions) -> vulclan_runtime::Result<vulclan_runtime::Program> {
    match &program.origin {
        Origin::Source(source) => {
            vulclan_runtime::Program::from_source_bytes(source, &options, program.context.runtime.target())
        }
        Origin::Il(bytes, _) => {
            let options =
                lock(&program.constants).iter().fold(options, |options, (id, value)| options.specialize(*id, value));
            vulclan_runtime::Program::from_spirv(bytes, &options)
        }
        Origin::Binary(read, _) => Ok(vulclan_runtime::Program::joined(std::slice::from_ref(read), &options)),
        Origin::Link => unreachable!("the call has refused a linked program"),
    }
}

pub fn build(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<u8>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result {
    let program = program.get()?;
    program.context.require_devices(count, devices).and(require_callback(callback, data))?;
    require(!matches!(program.origin, Origin::Link), CL_INVALID_OPERATION)?;
    run(&program, options, callback, data, |options| {
        let options = parse_options(options).map_err(failing(CL_INVALID_BUILD_OPTIONS))?.cached(settings::cache());
        let produced = produce(&program, options).and_then(|produced| produced.check_links().map(|()| produced));
        Ok(Built::new(produced.map_err(failing(CL_BUILD_PROGRAM_FAILURE))?, Stage::Executable))
    })
}

pub fn compile(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<u8>,
    header_count: u32,
    headers: In<Handle<Program>>,
    names: In<In<u8>>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result {
    let program = program.get()?;
    program.context.require_devices(count, devices).and(require_callback(callback, data))?;
    let read_header =
        |(header, name): (Handle<Program>, In<u8>)| Ok((name.string().ok_or(CL_INVALID_VALUE)?, header.get()?));
    let headers = headers
        .counted(header_count)?
        .into_iter()
        .zip(names.counted(header_count)?)
        .map(read_header)
        .collect::<Result<Vec<_>>>()?;
    require(matches!(program.origin, Origin::Source(_) | Origin::Il(..)), CL_INVALID_OPERATION)?;
    run(&program, options, callback, data, |options| {
        let mut options = parse_options(options).map_err(failing(CL_INVALID_COMPILER_OPTIONS))?;
        for (name, header) in &headers {
            let Origin::Source(text) = &header.origin else {
                return Err((CL_COMPILE_PROGRAM_FAILURE, format!("the header `{name}` has no source")));
            };
            options = options.header(name, text);
        }
        let produced = produce(&program, options.cached(settings::cache()));
        Ok(Built::new(produced.map_err(failing(CL_COMPILE_PROGRAM_FAILURE))?, Stage::Object))
    })
}

pub fn link(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<u8>,
    input_count: u32,
    inputs: In<Handle<Program>>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result<(*mut c_void, Result)> {
    let context = context.get()?;
    context
        .require_devices(count, devices)
        .and(require_callback(callback, data))
        .and(require(input_count > 0, CL_INVALID_VALUE))?;
    let read_input = |input: Handle<Program>| {
        let built = input.get()?.built().filter(|built| built.stage != Stage::Executable);
        built.map(|built| built.program.clone()).ok_or(CL_INVALID_OPERATION)
    };
    let inputs = inputs.counted(input_count)?.into_iter().map(read_input).collect::<Result<Vec<_>>>()?;
    let text = options.string().unwrap_or_default();
    let has = |option: &str| text.split_whitespace().any(|word| word == option);
    // Programs often hand their compile options to the link too.
    let rest: Vec<&str> =
        text.split(' ').filter(|word| *word != "-create-library" && !LINK_OPTIONS.contains(word)).collect();
    let is_library = has("-create-library");
    require(
        parse_options(&rest.join(" ")).is_ok() && (is_library || !has("-enable-link-options")),
        CL_INVALID_LINKER_OPTIONS,
    )?;

    let program = Object::new(Program::new(context, Origin::Link));
    let handle = program.retain();
    let outcome = run(&program, options, callback, data, |_| {
        let joined = vulclan_runtime::Program::joined(&inputs, &BuildOptions::new().cached(settings::cache()));
        if is_library {
            return Ok(Built::new(joined, Stage::Library));
        }
        joined.check_links().map_err(failing(CL_LINK_PROGRAM_FAILURE))?;
        Ok(Built::new(joined, Stage::Executable))
    });
    Ok((handle, outcome.map_err(|code| if code == CL_BUILD_PROGRAM_FAILURE { CL_LINK_PROGRAM_FAILURE } else { code })))
}

pub fn info(
    program: Handle<Program>,
    device: Handle<Device>,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let program = program.get()?;
    program.context.require_device(device)?;
    let build = lock(&program.build);
    let info = match name {
        CL_PROGRAM_BUILD_STATUS => Info::int(build.status),
        CL_PROGRAM_BUILD_OPTIONS => Info::text(&build.options),
        CL_PROGRAM_BUILD_LOG => Info::text(&build.log),
        CL_PROGRAM_BINARY_TYPE => Info::uint(match build.built.as_ref().map(|built| built.stage) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(Stage::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(Stage::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(Stage::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            Info::size(build.built.as_ref().map_or(0, |built| built.program.variable_bytes()))
        }
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}
