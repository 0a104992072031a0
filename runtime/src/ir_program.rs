//! Programs that are given as the IR of one kernel: those that vulclan generates, and those that it reduces.

use vulclan_ir::interface::{ArgumentKind, Input, KernelInterface};
use vulclan_ir::limits::check_loops;
use vulclan_ir::{Instruction, Module, Op, Space, Type, text, verify};

use crate::{Error, ErrorKind, Result};

const FORMAT: &str = "vulclan-ir";
const MAX_BLOCK_BYTES: u32 = 1 << 16;
const MAX_ALIGN: u64 = 1 << 16;

pub(crate) fn has_header(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).starts_with(FORMAT.as_bytes())
}

/// The content of an IR file.
pub fn ir_text(module: &Module) -> String {
    format!("{FORMAT} 2\n{}", text::print(module))
}

pub(crate) fn read(bytes: &[u8]) -> Result<Module> {
    let invalid = |problem: String| Error::new(ErrorKind::InvalidInput, problem);
    let content = crate::host::text(bytes);
    // The line break stays, so that errors count lines as an editor does.
    let (header, rest) = content.split_at(content.find('\n').unwrap_or(content.len()));
    match header.split_whitespace().nth(1).unwrap_or_default() {
        "1" | "2" => text::parse(rest).map_err(|error| invalid(error.to_string())),
        other => Err(invalid(format!("it is IR of version `{other}`, and this vulclan reads versions 1 and 2"))),
    }
}

/// Fails unless the module is one that the front end could have made.
pub(crate) fn admit(module: &Module) -> Result<()> {
    let invalid = |problem: &str| Err(Error::new(ErrorKind::InvalidInput, format!("invalid IR: {problem}")));
    module.functions.values().try_for_each(check_loops).map_err(|limit| Error::new(ErrorKind::Limit, limit))?;
    if let Err(error) = verify(module) {
        return invalid(&error.to_string());
    }
    let Some(kernel) = &module.kernel else { return invalid("it has no kernel") };
    let func = &module.functions[kernel.function];
    let interface = &kernel.interface;
    if func.is_declaration() || !func.signature.results.is_empty() || !describes(interface, &func.signature.params) {
        return invalid("the interface is not that of the kernel");
    }
    let is_lowered = |inst: &Instruction| match inst.op {
        Op::LoadInput => {
            let has_variables = interface.variables.is_some() && inst.input() == Some(Input::Variables);
            !has_variables && !matches!(inst.input(), Some(Input::Printf | Input::Status | Input::BufferSize(_)))
        }
        op => op.is_lowered(),
    };
    let mut insts = module.functions.values().flat_map(|func| func.instructions());
    insts
        .find(|inst| is_lowered(inst))
        .map_or(Ok(()), |inst| invalid(&format!("only lowering may make {}", inst.op.name())))
}

fn describes(interface: &KernelInterface, params: &[Type]) -> bool {
    let fits = |(argument, &ty): (&vulclan_ir::interface::Argument, &Type)| {
        let mut own = KernelInterface::default();
        let implied = match (argument.kind, argument.image) {
            (ArgumentKind::Struct, None) if ty == Type::pointer(Space::Constant) => {
                Some((argument.kind, argument.size))
            }
            (_, Some(image)) if ty == Type::IMAGE => {
                Some(own.push_image(String::new(), image)).map(|own| (own.kind, own.size))
            }
            (_, None) => own.push_parameter(String::new(), ty).map(|own| (own.kind, own.size)),
            _ => None,
        };
        let is_inside = argument.offset.checked_add(argument.size).is_some_and(|end| end <= interface.block_size);
        implied == Some((argument.kind, argument.size)) && is_inside
    };
    let unlowered = KernelInterface {
        name: interface.name.clone(),
        arguments: interface.arguments.clone(),
        block_size: interface.block_size.min(MAX_BLOCK_BYTES),
        required_work_group_size: interface.required_work_group_size.filter(|size| !size.contains(&0)),
        required_subgroup_size: interface.required_subgroup_size,
        allows_partial_groups: interface.allows_partial_groups,
        variables: interface.variables.clone().filter(|data| data.align <= MAX_ALIGN && !data.words.is_empty()),
        ..KernelInterface::default()
    };
    *interface == unlowered
        && params.len() == interface.arguments.len()
        && interface.arguments.iter().zip(params).all(fits)
}
