//! Parses the items of a module. The result still needs verifying.

use super::lex::{Line, Parsed};
use super::parse_function::parse_body;
use super::symbols::{Symbols, collect_symbols};
use crate::interface::KernelInterface;
use crate::{Function, GlobalData, Initializer, Kernel, Module, Relocation, Signature};

pub fn parse(text: &str) -> Parsed<Module> {
    let numbered = text.lines().enumerate().map(|(index, text)| Line { number: index + 1, rest: text.trim() });
    let lines: Vec<Line> = numbered.filter(|line| !line.is_done()).collect();
    let symbols = collect_symbols(&lines)?;
    let mut module = Module::default();
    let mut rest = &lines[..];
    while let Some((&(mut line), after)) = rest.split_first() {
        rest = after;
        match line.word() {
            "global" => _ = module.globals.push(global(&mut line, &symbols)?),
            "declare" => {
                let name = line.name('@')?;
                line.expect("(")?;
                let params = line.list(")", Line::ty)?;
                module.functions.push(Function::declaration(name, Signature { params, results: results(&mut line)? }));
            }
            "func" => {
                let name = line.name('@')?;
                let signature = Signature { params: Vec::new(), results: results(&mut line)? };
                line.expect("{")?;
                let Some(end) = rest.iter().position(|line| line.rest == "}") else {
                    return line.expected("a `}` line");
                };
                let func = parse_body(Function::declaration(name, signature), &rest[..end], &symbols)?;
                if func.is_declaration() {
                    return line.error("the function has no block");
                }
                module.functions.push(func);
                rest = &rest[end + 1..];
            }
            "kernel" => module.kernel = Some(kernel(&mut line, &module, &symbols)?),
            other => return line.error(format!("`{other}` starts no item")),
        }
        line.finish()?;
    }
    Ok(module)
}

fn results(line: &mut Line) -> Parsed<Vec<crate::Type>> {
    if !line.eat("->") {
        return Ok(Vec::new());
    }
    line.expect("(")?;
    line.list(")", Line::ty)
}

fn global(line: &mut Line, symbols: &Symbols) -> Parsed<GlobalData> {
    let name = line.name('@')?.to_owned();
    let space = line.space()?;
    let ty = line.mem_type(0)?;
    let align = line.alignment()?;
    if !line.eat("= \"") {
        return Ok(GlobalData { name, space, ty, align, initializer: None });
    }
    let hex = line.word();
    let byte = |at: usize| hex.get(at..at + 2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
    let bytes: Option<Vec<u8>> = (0..hex.len()).step_by(2).map(byte).collect();
    let Some(bytes) = bytes.filter(|bytes| bytes.len() as u64 <= ty.size()) else {
        return line.error("the initializer is not the variable's bytes in hexadecimal");
    };
    line.expect("\"")?;
    let mut relocations = Vec::new();
    while line.eat("reloc(") {
        let offset: u64 = line.integer()?;
        line.expect(",")?;
        let (target, _) = symbols.global(line)?;
        line.expect(",")?;
        relocations.push(Relocation { offset, target, addend: line.integer()? });
        line.expect(")")?;
        if offset.saturating_add(8) > ty.size() {
            return line.error("the relocation is outside the variable");
        }
    }
    Ok(GlobalData { name, space, ty, align, initializer: Some(Initializer { bytes, relocations }) })
}

fn kernel(line: &mut Line, module: &Module, symbols: &Symbols) -> Parsed<Kernel> {
    let function = symbols.function(line)?;
    let interface = if line.is_done() {
        let interface = module.functions.get(function).and_then(default_interface);
        interface.map_or_else(|| line.error("a kernel is a function above whose parameters can be arguments"), Ok)?
    } else {
        serde_json::from_str(std::mem::take(&mut line.rest)).or_else(|error| line.error(error.to_string()))?
    };
    Ok(Kernel { function, interface })
}

/// The interface that a function's parameters imply.
pub(super) fn default_interface(func: &Function) -> Option<KernelInterface> {
    let mut interface = KernelInterface { name: func.name.clone(), ..KernelInterface::default() };
    for (index, &ty) in func.signature.params.iter().enumerate() {
        interface.push_parameter(format!("arg{index}"), ty)?;
    }
    Some(interface)
}
