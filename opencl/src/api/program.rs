//! Creating programs, and their queries.

use vulclan_runtime::BuildOptions;

use super::prelude::*;
use crate::core::{Context, Device, Origin, Program, lock};
use crate::settings;

pub fn create_with_source(context: Handle<Context>, count: u32, strings: In<In<u8>>, lengths: In<usize>) -> Created {
    let context = context.get()?;
    let strings = strings.counted(count)?;
    require(count > 0, CL_INVALID_VALUE)?;
    let lengths = lengths.list(strings.len()).unwrap_or_else(|| vec![0; strings.len()]);
    let read = |(string, length): (In<u8>, usize)| if length == 0 { string.text() } else { string.list(length) };
    let parts = strings.into_iter().zip(lengths).map(read).collect::<Option<Vec<_>>>().ok_or(CL_INVALID_VALUE)?;
    // Some programs count the zero that ends a string.
    let source = parts.concat().into_iter().filter(|&byte| byte != 0).collect();
    Ok(Object::new(Program::new(context, Origin::Source(source))).retain())
}

pub fn create_with_il(context: Handle<Context>, il: In<u8>, length: usize) -> Created {
    let context = context.get()?;
    let bytes = il.list(length).ok_or(CL_INVALID_VALUE)?;
    let read = vulclan_runtime::Program::from_spirv(&bytes, &BuildOptions::new());
    let read = read.inspect_err(|error| context.notify(error)).or(Err(CL_INVALID_VALUE))?;
    if read.is_shader() {
        context.notify("a shader's SPIR-V is not supported: OpenCL takes only the Kernel flavour");
        return Err(CL_INVALID_VALUE);
    }
    Ok(Object::new(Program::new(context, Origin::Il(bytes, read))).retain())
}

pub fn create_with_binary(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<i32>,
) -> Created {
    let context = context.get()?;
    require(count > 0, CL_INVALID_VALUE).and(context.require_devices(count, devices))?;
    let read = |(binary, length): (In<u8>, usize)| {
        let bytes = binary.list(length).filter(|_| length > 0).ok_or(CL_INVALID_VALUE)?;
        let read = vulclan_runtime::Program::from_binary(&bytes, &BuildOptions::new().cached(settings::cache()));
        read.inspect_err(|error| context.notify(error)).or(Err(CL_INVALID_BINARY))
    };
    let outcomes: Vec<Result<_>> =
        binaries.counted(count)?.into_iter().zip(lengths.counted(count)?).map(read).collect();
    statuses.set_all(
        &outcomes.iter().map(|outcome| outcome.as_ref().err().copied().unwrap_or(CL_SUCCESS)).collect::<Vec<_>>(),
    );
    let (program, stage) = outcomes.into_iter().collect::<Result<Vec<_>>>()?.remove(0);
    Ok(Object::new(Program::new(context, Origin::Binary(program, stage))).retain())
}

/// No device has any.
pub fn create_with_built_in_kernels(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    _names: Address,
) -> Created {
    context.get()?.require_devices(count, devices).and(Err(CL_INVALID_VALUE))
}

pub fn specialize(program: Handle<Program>, spec_id: u32, size: usize, value: In<u8>) -> Result {
    let program = program.get()?;
    let Origin::Il(_, read) = &program.origin else { return Err(CL_INVALID_PROGRAM) };
    require(read.constant_size(spec_id).ok_or(CL_INVALID_SPEC_ID)? == size, CL_INVALID_VALUE)?;
    lock(&program.constants).push((spec_id, value.list(size).ok_or(CL_INVALID_VALUE)?));
    Ok(())
}

pub fn info(program: Handle<Program>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let program = program.get()?;
    let binary = || program.built().map_or(Vec::new(), |built| built.program.to_binary(built.stage));
    let info = match (name, &program.origin) {
        (CL_PROGRAM_REFERENCE_COUNT, _) => Info::uint(program.reference_count()),
        (CL_PROGRAM_CONTEXT, _) => Info::object(&program.context),
        (CL_PROGRAM_NUM_DEVICES, _) => Info::uint(1),
        (CL_PROGRAM_DEVICES, _) => Info::object(&program.context.device),
        (CL_PROGRAM_SOURCE, Origin::Source(source)) => Info::text(source),
        (CL_PROGRAM_SOURCE, _) => Info::text(""),
        (CL_PROGRAM_IL, Origin::Il(bytes, _)) => Info::list(bytes),
        (CL_PROGRAM_IL, _) => Info::list::<u8>(&[]),
        (CL_PROGRAM_BINARY_SIZES, _) => Info::size(binary().len()),
        (CL_PROGRAM_BINARIES, _) => {
            require(value.is_null() || room >= size_of::<usize>(), CL_INVALID_VALUE)?;
            value.inner().iter().for_each(|place| place.set_all(&binary()));
            size.set(size_of::<usize>());
            return Ok(());
        }
        (CL_PROGRAM_NUM_KERNELS, _) => Info::size(program.executable()?.program.kernel_names().len()),
        (CL_PROGRAM_KERNEL_NAMES, _) => Info::text(program.executable()?.program.kernel_names().join(";")),
        (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => Info::bool(false),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}
