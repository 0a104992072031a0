//! The names of a module's functions and globals.

use rustc_hash::FxHashMap;

use super::lex::{Line, Parsed};
use crate::{FuncId, Global, Space};

#[derive(Default)]
pub(super) struct Symbols<'a> {
    functions: FxHashMap<&'a str, FuncId>,
    globals: FxHashMap<&'a str, (Global, Space)>,
}

impl Symbols<'_> {
    pub fn function(&self, line: &mut Line) -> Parsed<FuncId> {
        let name = line.name('@')?;
        self.functions.get(name).map_or_else(|| line.error(format!("no function is called {name}")), |&id| Ok(id))
    }

    pub fn global(&self, line: &mut Line) -> Parsed<(Global, Space)> {
        let name = line.name('@')?;
        self.globals.get(name).map_or_else(|| line.error(format!("no global is called {name}")), |&id| Ok(id))
    }
}

/// Numbers the functions and the globals ahead of time, since a use may come before its item.
pub(super) fn collect_symbols<'a>(lines: &[Line<'a>]) -> Parsed<Symbols<'a>> {
    let mut symbols = Symbols::default();
    for mut line in lines.iter().copied() {
        let next_function = FuncId::from_u32(symbols.functions.len() as u32);
        let next_global = Global::from_u32(symbols.globals.len() as u32);
        let repeated = match line.word() {
            "func" | "declare" => symbols.functions.insert(line.name('@')?, next_function).is_some(),
            "global" => symbols.globals.insert(line.name('@')?, (next_global, line.space()?)).is_some(),
            _ => false,
        };
        if repeated {
            return line.error("the name is already taken");
        }
    }
    Ok(symbols)
}
