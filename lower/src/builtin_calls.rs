//! Turns each call to `nir_<op>` into that op. The arguments are its sources and then its constant indices.

use vulclan_ir::ops::{builtin_name, resolve_builtin};
use vulclan_ir::{Module, SecondaryMap};

use crate::{Error, Result};

pub fn lower_builtin_calls(module: &mut Module) -> Result<bool> {
    let mut names = SecondaryMap::<_, Option<String>>::new();
    module.functions.iter().for_each(|(id, func)| names[id] = builtin_name(&func.name).map(str::to_owned));
    let has_builtins = names.values().any(Option::is_some);
    if !has_builtins {
        return Ok(false);
    }
    let mut changed = false;
    for func in module.functions.values_mut() {
        changed |= func.try_rewrite(|b, call| {
            let Some(name) = call.callee().and_then(|callee| names[callee].as_ref()) else { return Ok(None) };
            let builtin = resolve_builtin(name, &b.func(), call).map_err(Error::Invalid)?;
            let results = b.func().types(&call.results);
            Result::Ok(Some(b.emit(builtin.op, &call.args[..builtin.sources], builtin.indices, &results)))
        })?;
    }
    Ok(changed)
}
