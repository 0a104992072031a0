//! Reads and mends the LLVM assembly that passes between clang's front end and the producer of SPIR-V.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use vulclan_ir::ops::split_mangled;

use crate::spirv::{
    C11_MARK, HIDDEN_PREFIX, IMAGE_FUNCTIONS, MEMMOVE, PRINTF, SAMPLER_INITIALIZER, STAND_IN, TRUNCATION,
};

/// Keeps from the back end what it would translate wrongly:
///
/// - It writes a contracted `a * b + c` as `fma`, which costs six times as much where the device does not fuse.
/// - It takes the sign of a saturating conversion's source from the result's type.
/// - It writes `vloada_half3` as `vload_half3`, which has another stride.
/// - It makes some C11 atomics relaxed that should be sequentially consistent.
/// - It gives an image's channel type without the offset of OpenCL C's constants.
/// - It stops at some calls of `printf` in a module of several functions, over the address space of the format.
/// - Where a truncation and an extension change nothing, it drops both, and leaves the value at its first width.
/// - It loses the element type of a work-group copy.
/// - It scales the offset of an address in an initializer by the size of the variable or of its elements.
/// - It drops the variables of a module that has no function.
/// - It gives the source of a copy the alignment of the destination, and writes `memmove` as a plain copy.
pub fn avoid_back_end_faults(text: &str) -> String {
    let mut declarations = BTreeSet::new();
    let mend = |line: &str| {
        if let Some((call, declaration)) = hidden_truncation(line) {
            declarations.insert(declaration);
            return call;
        }
        let Some(at) = line.find('@').filter(|&at| line[..at].contains("call ") || line.starts_with("declare ")) else {
            return line.to_owned();
        };
        let (before, symbol) = line.split_at(at + 1);
        if let Some(rest) = symbol.strip_prefix("llvm.fmuladd.") {
            format!("{before}nir_fmad__{rest}")
        } else if let Some(rest) = symbol.strip_prefix("llvm.memmove.") {
            format!("{before}{HIDDEN_PREFIX}{MEMMOVE}{}", rest.replace(" immarg", ""))
        } else if let Some((call, declaration)) = fixed_printf(before, symbol) {
            declarations.insert(declaration);
            call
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
    let mended = break_cycles(&name_inner_addresses(text)).lines().map(mend).collect::<Vec<_>>().join("\n");
    if !text.contains("\ndefine ") {
        declarations.insert("\ndefine internal spir_func void @nothing() { ret void }\n".to_owned());
    }
    hide(&(mended + &String::from_iter(declarations)), "declare ", is_faulty)
}

/// A call of `printf` as one of a function with just those parameters, and that function's declaration.
fn fixed_printf(before: &str, symbol: &str) -> Option<(String, String)> {
    let (arguments, start) = (symbol.strip_prefix("printf(")?, before.split_once("i32 (")?.0);
    let mut depth = 0;
    let ends_argument = |c| {
        depth += nesting(c);
        c == ',' && depth == 0
    };
    let types = arguments.split(ends_argument).map(|argument| Some(argument.split_once(" noundef ")?.0));
    let types = types.collect::<Option<Vec<_>>>()?.join(",");
    let name = hidden_name(PRINTF, &types);
    Some((format!("{start}i32 {name}({arguments}"), format!("\ndeclare spir_func i32 {name}({types})")))
}

/// An integer's `trunc` as a call, and the declaration of its function. One to a boolean stays.
fn hidden_truncation(line: &str) -> Option<(String, String)> {
    let (result, rest) = line.split_once(" = trunc ").filter(|_| line.starts_with("  %"))?;
    let (operand, to) = rest.trim_start_matches("nuw ").trim_start_matches("nsw ").split_once(" to ")?;
    let (from, to) =
        (operand.rsplit_once(" %")?.0, to.split(',').next().filter(|to| !to.ends_with("i1") && !to.ends_with("i1>"))?);
    let name = hidden_name(TRUNCATION, &format!("{from},{to}"));
    Some((
        format!("{result} = call spir_func {to} {name}({operand})"),
        format!("\ndeclare spir_func {to} {name}({from})"),
    ))
}

fn hidden_name(start: &str, types: &str) -> String {
    format!("@{HIDDEN_PREFIX}{start}{}", types.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

fn nesting(c: char) -> i32 {
    i32::from("[{<(".contains(c)) - i32::from("]}>)".contains(c))
}

/// Keeps from llvm-spirv what it would translate wrongly:
///
/// - It takes a function for a built-in by its name alone, even if it is the user's own overload.
/// - It aborts at a C11 compare-and-exchange of floats, and where a sampler is kept in a variable.
pub fn avoid_translator_faults(text: &str) -> String {
    let is_faulty = |(name, parameters): (&str, &str)| {
        parameters.contains(C11_MARK) || IMAGE_FUNCTIONS.iter().any(|start| name.starts_with(start))
    };
    let text = break_cycles(text)
        .replace(&format!("@{SAMPLER_INITIALIZER}("), &format!("@{HIDDEN_PREFIX}{SAMPLER_INITIALIZER}("));
    // It knows a sampler argument by this note, and then gives it another type than its variable has.
    let text = text.replace("!\"sampler_t\"", "!\"sampler\"");
    hide(&hide(&text, "define ", |_| true), "declare ", is_faulty)
}

/// Makes each address in an initializer that is some bytes into a variable a declaration that stands in for it.
fn name_inner_addresses(text: &str) -> String {
    let (mut lines, mut declared) = (Vec::new(), FxHashSet::default());
    for line in text.lines() {
        let (mut done, mut rest) = (String::new(), line);
        let mut quotes = 0;
        while let Some((before, after)) = rest.split_once("getelementptr ").filter(|_| line.starts_with('@')) {
            done += before;
            quotes += before.matches('"').count();
            let parts = || {
                let (space, after) = after.split_once('(')?.1.strip_prefix("i8, ptr ")?.split_once(" @")?;
                let (name, after) = after.split_once(", i64 ")?;
                let (offset, after) = after.split_once(')')?;
                let is_in_string = quotes % 2 == 1;
                (!is_in_string && !space.contains(' ') && !name.contains('"')).then_some((space, name, offset, after))
            };
            let Some((space, name, offset, after)) = parts() else {
                (done, rest) = (done + "getelementptr ", after);
                continue;
            };
            let symbol = format!("@{HIDDEN_PREFIX}{STAND_IN}{offset}.{name}");
            lines.extend(declared.insert(symbol.clone()).then(|| format!("{symbol} = external {space} global i8")));
            (done, rest) = (done + &symbol, after);
        }
        lines.push(done + rest);
    }
    lines.join("\n")
}

/// Both producers recurse without end where initializers point to each other, as a ring's do. So those point to
/// declarations that stand in for the variables.
fn break_cycles(text: &str) -> String {
    let definition = |line| str::strip_prefix(line, '@')?.split_once(" = ");
    let variables: FxHashMap<&str, &str> = text.lines().filter_map(definition).collect();
    let mut targets = FxHashMap::<&str, Vec<&str>>::default();
    for (&name, &rest) in &variables {
        replace_symbols(rest, |target| {
            targets.entry(name).or_default().push(target);
            None
        });
    }
    let leads_to = |from: &str, to: &str| {
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        while let Some(name) = pending.pop().filter(|_| !seen.contains(to)) {
            pending.extend(targets.get(name).filter(|_| seen.insert(name)).into_iter().flatten());
        }
        seen.contains(to)
    };
    let mend = |line| {
        let Some((name, rest)) = definition(line) else { return line.to_owned() };
        let is_in_cycle = targets.get(name).into_iter().flatten().any(|target| leads_to(target, name));
        let Some(declaration) = declaration(rest).filter(|_| is_in_cycle) else { return line.to_owned() };
        // The second zero keeps these apart from inner addresses, which have another type.
        let stand_in = |name: &str| format!("{HIDDEN_PREFIX}{STAND_IN}00.{name}");
        let rest = replace_symbols(rest, |target| leads_to(target, name).then(|| stand_in(target)));
        format!("@{} = external {declaration}\n@{name} = {rest}", stand_in(name))
    };
    text.lines().map(mend).collect::<Vec<_>>().join("\n")
}

/// Gives `replace` each `@name` outside the strings of a line.
fn replace_symbols<'t>(line: &'t str, mut replace: impl FnMut(&'t str) -> Option<String>) -> String {
    let mut in_code = |(index, part): (usize, &'t str)| {
        let mut pieces = part.split('@').filter(|_| index % 2 == 0);
        let Some(first) = pieces.next() else { return part.to_owned() };
        pieces.fold(first.to_owned(), |done, piece| {
            let (name, rest) = piece.split_at(piece.find([' ', ',', ')', ']', '>']).unwrap_or(piece.len()));
            done + "@" + replace(name).as_deref().unwrap_or(name) + rest
        })
    };
    line.split('"').enumerate().map(&mut in_code).collect::<Vec<_>>().join("\"")
}

/// The space and the type in a variable's definition, as in `addrspace(1) global [2 x i8]`.
fn declaration(definition: &str) -> Option<String> {
    let mut depth = 0;
    let ends_word = |c| {
        depth += nesting(c);
        c == ' ' && depth == 0
    };
    let is_space = |word: &&str| word.starts_with("addrspace(");
    let mut words = definition.split(ends_word).skip_while(|word| !is_space(word));
    let start = [words.next()?, words.next()?, words.next()?];
    Some(start.into_iter().chain(words.take_while(is_space)).collect::<Vec<_>>().join(" "))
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
