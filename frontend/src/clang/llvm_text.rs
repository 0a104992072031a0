//! Reads and mends the LLVM assembly that passes between clang's front end and the producer of SPIR-V.

use rustc_hash::{FxHashMap, FxHashSet};
use vulclan_ir::ops::split_mangled;

use crate::spirv::{C11_MARK, HIDDEN_PREFIX, IMAGE_FUNCTIONS, MEMMOVE, SAMPLER_INITIALIZER};

/// Keeps from the back end what it would translate wrongly:
///
/// - It writes a contracted `a * b + c` as `fma`, which costs six times as much where the device does not fuse.
/// - It takes the sign of a saturating conversion's source from the result's type.
/// - It writes `vloada_half3` as `vload_half3`, which has another stride.
/// - It makes some C11 atomics relaxed that should be sequentially consistent.
/// - It gives an image's channel type without the offset of OpenCL C's constants.
/// - It loses the element type of a work-group copy.
/// - It gives the source of a copy the alignment of the destination, and writes `memmove` as a plain copy.
pub fn avoid_back_end_faults(text: &str) -> String {
    let mend = |line: &str| {
        let Some(at) = line.find('@').filter(|&at| line[..at].contains("call ") || line.starts_with("declare ")) else {
            return line.to_owned();
        };
        let (before, symbol) = line.split_at(at + 1);
        if let Some(rest) = symbol.strip_prefix("llvm.fmuladd.") {
            format!("{before}nir_fmad__{rest}")
        } else if let Some(rest) = symbol.strip_prefix("llvm.memmove.") {
            format!("{before}{HIDDEN_PREFIX}{MEMMOVE}{}", rest.replace(" immarg", ""))
        } else if symbol.starts_with("llvm.memcpy.") {
            before.to_owned() + &with_least_alignment(symbol)
        } else {
            line.to_owned()
        }
    };
    let is_faulty = |(name, parameters): (&str, &str)| {
        let mut starts = ["convert_", "vloada_half", "async_work_group_"].into_iter().chain(IMAGE_FUNCTIONS);
        parameters.contains(C11_MARK) || starts.any(|start| name.starts_with(start))
    };
    hide(&text.lines().map(mend).collect::<Vec<_>>().join("\n"), "declare ", is_faulty)
}

/// Keeps from llvm-spirv what it would translate wrongly:
///
/// - It takes a function for a built-in by its name alone, even if it is the user's own overload.
/// - It aborts at a C11 compare-and-exchange of floats, and where a sampler is kept in a variable.
pub fn avoid_translator_faults(text: &str) -> String {
    let is_faulty = |(name, parameters): (&str, &str)| {
        parameters.contains(C11_MARK) || IMAGE_FUNCTIONS.iter().any(|start| name.starts_with(start))
    };
    let text = text.replace(&format!("@{SAMPLER_INITIALIZER}("), &format!("@{HIDDEN_PREFIX}{SAMPLER_INITIALIZER}("));
    // It knows a sampler argument by this note, and then gives it another type than its variable has.
    let text = text.replace("!\"sampler_t\"", "!\"sampler\"");
    hide(&hide(&text, "define ", |_| true), "declare ", is_faulty)
}

pub fn defines_overloads(text: &str) -> bool {
    text.lines().filter(|line| line.starts_with("define ")).filter_map(symbol).any(|symbol| symbol.starts_with("_Z"))
}

/// Renames the mangled functions of the lines that start with `keyword`, if their names and parameters pass `test`.
fn hide(text: &str, keyword: &str, test: impl Fn((&str, &str)) -> bool) -> String {
    let symbols = text.lines().filter(|line| line.starts_with(keyword)).filter_map(symbol);
    let hidden: FxHashSet<&str> =
        symbols.filter(|symbol| symbol.starts_with("_Z") && test(split_mangled(symbol))).collect();
    let rename = |rest: &str| match rest.split_once('(') {
        Some((symbol, _)) if hidden.contains(symbol) => format!("{HIDDEN_PREFIX}{rest}"),
        _ => rest.to_owned(),
    };
    text.split('@').map(rename).collect::<Vec<_>>().join("@")
}

/// The function that a `declare` or a `define` line is about.
fn symbol(line: &str) -> Option<&str> {
    Some(line.split_once('@')?.1.split_once('(')?.0.trim_matches('"'))
}

fn with_least_alignment(call: &str) -> String {
    let mut words: Vec<&str> = call.split(' ').collect();
    let places: Vec<usize> = (1..words.len()).filter(|&place| words[place - 1] == "align").collect();
    if let Some(least) = places.iter().map(|&place| words[place]).min_by_key(|word| word.parse::<u64>().ok()) {
        places.iter().for_each(|&place| words[place] = least);
    }
    words.join(" ")
}

/// The types and qualifiers of kernel arguments, in the form in which `llvm-spirv` keeps them:
/// `kernel_arg_type.KERNEL.float*,int,`.
pub fn argument_notes(text: &str) -> Vec<String> {
    let nodes: FxHashMap<&str, &str> =
        text.lines().filter(|line| line.starts_with('!')).filter_map(|line| line.split_once(" = ")).collect();
    let mut notes = Vec::new();
    for line in text.lines().filter(|line| line.starts_with("define ") && line.contains(" spir_kernel ")) {
        for key in ["kernel_arg_type", "kernel_arg_base_type", "kernel_arg_type_qual"] {
            let node = line.split_once(&format!("!{key} ")).and_then(|(_, rest)| nodes.get(rest.split(' ').next()?));
            if let (Some(kernel), Some(node)) = (symbol(line), node) {
                let strings: String = node.split('"').skip(1).step_by(2).flat_map(|string| [string, ","]).collect();
                notes.push(format!("{key}.{kernel}.{strings}"));
            }
        }
    }
    notes
}
