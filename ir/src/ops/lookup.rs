//! Finds the op that a call to `nir_<op>` stands for.

use super::{Op, check_types};
use crate::{Function, Instruction};

const PREFIX: &str = "nir_";

/// A call, taken apart as an op.
#[derive(Clone, Copy, Debug)]
pub struct BuiltinCall {
    pub op: Op,
    /// How many of the call's arguments are sources. The rest gave the indices.
    pub sources: usize,
    pub indices: [u32; 3],
}

/// Splits an Itanium-mangled symbol into the function's name and its parameters. A plain symbol is all name.
pub fn split_mangled(symbol: &str) -> (&str, &str) {
    let mangled = || {
        let rest = symbol.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(length.parse().ok()?)
    };
    mangled().unwrap_or((symbol, ""))
}

/// The name between the reserved prefix and any `__suffix`, if `symbol` has that prefix.
pub fn builtin_name(symbol: &str) -> Option<&str> {
    split_mangled(symbol).0.strip_prefix(PREFIX)?.split("__").next()
}

/// Reads `call`, a call in `func` to the builtin `name`.
pub fn resolve_builtin(name: &str, func: &Function, call: &Instruction) -> Result<BuiltinCall, String> {
    let problem = |text: String| format!("in the call to {PREFIX}{name}: {text}");
    let results = func.types(&call.results);
    let op = find(name, results.first().map(|ty| ty.bits())).ok_or_else(|| problem("there is no such op".into()))?;
    let info = op.info();
    let sources = if op == Op::Vec { call.args.len() } else { info.sources.len() };
    if call.args.len() != sources + info.indices.len() {
        let expected = sources + info.indices.len();
        return Err(problem(format!("it takes {expected} arguments, not {}", call.args.len())));
    }
    let mut indices = [0; 3];
    for ((index, name), &arg) in
        indices.iter_mut().zip(info.indices.iter().map(|index| index.name())).zip(&call.args[sources..])
    {
        let constant = func.as_constant(arg).filter(|_| func.ty(arg).is_int()).and_then(|bits| bits.try_into().ok());
        *index = constant.ok_or_else(|| problem(format!("its index `{name}` must be a constant integer")))?;
    }
    check_types(op, &func.types(&call.args[..sources]), indices, &results).map_err(problem)?;
    Ok(BuiltinCall { op, sources, indices })
}

/// NIR writes a conversion's width into its name, as in `f2f16_rtz`. That width must be the result's.
fn find(name: &str, result_bits: Option<u32>) -> Option<Op> {
    let conversion = || {
        let (kinds, rest) = name.split_at_checked(3).filter(|(kinds, _)| kinds.as_bytes()[1] == b'2')?;
        Op::named(&format!("{kinds}{}", rest.strip_prefix(&result_bits?.to_string())?))
    };
    Op::named(name).or_else(conversion).filter(|&op| op != Op::Call)
}
