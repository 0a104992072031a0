//! The errors that OpenCL has a link report. Linking itself waits until a kernel is compiled.

use std::collections::{BTreeMap, BTreeSet};

use vulclan_ir::link::{Linker, demangle};
use vulclan_ir::{Location, text};

use crate::unit::Unit;
use crate::{Error, ErrorKind, Program, Result};

impl Program {
    /// Fails if a name has two meanings, or if a kernel uses one that has none. It is quick where all is well.
    pub fn check_links(&self) -> Result<()> {
        let twice = |what: String| Err(Error::new(ErrorKind::InvalidInput, format!("{what} is defined twice")));
        let mut kernels = self.kernel_names();
        kernels.sort_unstable();
        if let Some(pair) = kernels.windows(2).find(|pair| pair[0] == pair[1]) {
            return twice(format!("kernel `{}`", pair[0]));
        }
        let mut definers = BTreeMap::<&str, &Unit>::new();
        let mut weak = BTreeSet::new();
        for (symbol, unit) in
            self.all_units().flat_map(|unit| unit.spirv.exports().map(move |symbol| (symbol, &**unit)))
        {
            if unit.spirv.is_weak(symbol) {
                weak.insert(symbol);
                continue;
            }
            // Some compilers put an `inline` function of a shared header in each unit, and do not mark it as weak. So
            // two definitions are allowed if they are the same.
            if definers.insert(symbol, unit).is_some_and(|other| outline(other, symbol) != outline(unit, symbol)) {
                return twice(demangle(symbol));
            }
        }
        if self
            .all_units()
            .all(|unit| unit.spirv.own_imports().all(|symbol| definers.contains_key(symbol) || weak.contains(symbol)))
        {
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

/// A definition as text, without the names that its module gave to its private parts.
fn outline(unit: &Unit, symbol: &str) -> Option<String> {
    let mut module = unit.spirv.translate_export(symbol).ok()??;
    for (id, data) in module.globals.iter_mut().filter(|(_, data)| !data.is_declaration()) {
        data.name = id.to_string();
    }
    for (id, func) in module.functions.iter_mut().filter(|(_, func)| !func.is_declaration()) {
        func.name = id.to_string();
        for inst in func.blocks.values().flat_map(|block| block.insts.clone()).collect::<Vec<_>>() {
            func[inst].location = Location::UNKNOWN;
        }
    }
    Some(text::print(&module))
}
