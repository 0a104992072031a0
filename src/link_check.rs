//! The errors that OpenCL has a link report. Linking itself waits until a kernel is compiled.

use std::collections::BTreeMap;

use vulclan_ir::link::{Linker, demangle};
use vulclan_ir::{Def, Module, Op};

use crate::unit::Unit;
use crate::{Error, ErrorKind, Program, Result};

impl Program {
    /// Fails if a name has two meanings, or if a kernel uses one that has none. It is quick where all is well.
    #[doc(hidden)]
    pub fn check_links(&self) -> Result<()> {
        let twice = |what: String| Err(Error::new(ErrorKind::InvalidInput, format!("{what} is defined twice")));
        let mut kernels = self.kernel_names();
        kernels.sort_unstable();
        if let Some(pair) = kernels.windows(2).find(|pair| pair[0] == pair[1]) {
            return twice(format!("kernel `{}`", pair[0]));
        }
        let units = || self.with_libraries().into_iter().flat_map(Program::units);
        let mut definers = BTreeMap::<&str, &Unit>::new();
        for (symbol, unit) in units().flat_map(|unit| unit.spirv.exports().map(move |symbol| (symbol, &**unit))) {
            // An `inline` function of a shared header is in each unit, and looks like any other.
            if definers.insert(symbol, unit).is_some_and(|other| outline(other, symbol) != outline(unit, symbol)) {
                return twice(demangle(symbol));
            }
        }
        if units().all(|unit| unit.spirv.own_imports().all(|symbol| definers.contains_key(symbol))) {
            return Ok(());
        }
        kernels.into_iter().try_for_each(|name| {
            let mut module = self.translate(name)?;
            let Some(kernel) = module.kernel.take() else { return Ok(()) };
            let linked = Linker::new(self.libraries()?).link(&mut module, kernel.function);
            linked.map(drop).map_err(|error| Error::lower(error.into()).in_kernel(name))
        })
    }
}

/// The ops, the constants and the data of a definition, which do not depend on the numbering in its module.
fn outline(unit: &Unit, symbol: &str) -> Option<(Vec<Op>, Vec<u64>, Vec<u8>)> {
    let Module { functions, globals, .. } = unit.spirv.translate_export(symbol).ok()??;
    let ops = functions.values().flat_map(|func| func.instructions().map(|inst| inst.op));
    let operands = functions.values().flat_map(|func| func.uses().map(|value| func.def(value)));
    let constants = operands.filter_map(|def| if let Def::Constant(bits) = def { Some(bits) } else { None });
    let data = globals.values().flat_map(|global| &global.initializer).flat_map(|initializer| &initializer.bytes);
    Some((ops.collect(), constants.collect(), data.copied().collect()))
}
