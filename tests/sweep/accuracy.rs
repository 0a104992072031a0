//! The sweep: every function of `builtins.rs` on many arguments, against a reference.

use std::sync::LazyLock;

use vulclan::{Device, Program};
use vulclan_ir::float::Format;

use crate::builtins::{self, Builtin};
use crate::judge::Bound;
use crate::support::{
    DOUBLE, FLOAT, HALF, build, default_target, device, flushes, is_full, run, type_name, with_each_producer,
};
use crate::{inputs, stated};

/// Each argument and each result has a word to itself.
fn kernel_source(index: usize, builtin: &Builtin, format: Format) -> String {
    let (ty, count, lanes) = (type_name(format), builtin.arguments.len(), builtin.lanes);
    let argument = |index: usize| format!("*(global {ty} *)(in + {})", index % count);
    let vector = format!("{ty}{}", if lanes > 1 { lanes.to_string() } else { String::new() });
    let [p, q] = [0, lanes].map(|first| (first..first + lanes).map(argument).collect::<Vec<_>>().join(", "));
    let ([x, y, z], result) = ([0, 1, 2].map(argument), if builtin.gives_integer { "int" } else { ty });
    format!(
        "kernel void k{index}(global ulong *in, global ulong *out) {{
            in += get_global_id(0) * {count};
            {ty} x = {x}, y = {y}, z = {z}, t; int n = in[{count} - 1], k; {vector} p = ({vector})({p}), q = ({vector})({q});
            *(global {result} *)(out + get_global_id(0)) = {};
        }}\n",
        builtin.code
    )
}

/// A function, and its place in the table.
#[derive(Clone, Copy)]
struct Function {
    index: usize,
    builtin: &'static Builtin,
}

fn functions(format: Format) -> impl Iterator<Item = Function> {
    static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(builtins::all);
    let all = ALL.iter().enumerate().map(|(index, builtin)| Function { index, builtin });
    all.filter(move |function| function.builtin.bound(format).is_some())
}

fn program(format: Format) -> &'static Program {
    fn of(format: Format) -> Program {
        build(&functions(format).map(|f| kernel_source(f.index, f.builtin, format)).collect::<String>(), "")
    }
    static PROGRAMS: [LazyLock<Program>; 3] =
        [LazyLock::new(|| of(HALF)), LazyLock::new(|| of(FLOAT)), LazyLock::new(|| of(DOUBLE))];
    &PROGRAMS[format.0 as usize / 32]
}

impl Function {
    /// The result for each list of arguments.
    fn evaluate(self, device: &Device, format: Format, arguments: &[f64]) -> Vec<f64> {
        let kinds = &self.builtin.arguments;
        let encode = |(&x, kind): (&f64, char)| if kind == 'i' { x as i32 as u64 } else { format.encode(x) };
        let mut input: Vec<u64> = arguments.iter().zip(kinds.chars().cycle()).map(encode).collect();
        let count = arguments.len() / kinds.len();
        // Whole work-groups of a good size.
        let items = count.next_multiple_of(256);
        input.resize(items * kinds.len(), 0);
        let results = run(program(format), &format!("k{}", self.index), device, items, &input, items);
        let decode = |&bits: &u64| if self.builtin.gives_integer { (bits as i32).into() } else { format.decode(bits) };
        results[..count].iter().map(decode).collect()
    }

    /// Where there is rounding error to measure, the interpreter computes with doubles.
    fn reference(self, format: Format, arguments: &[f64]) -> Vec<f64> {
        let is_exact = matches!(self.builtin.bound(format), Some(Bound::Exact | Bound::Rounded));
        match self.builtin.model {
            Some(model) => arguments.chunks(self.builtin.arguments.len()).map(|list| model(list, format)).collect(),
            None => self.evaluate(&Device::interpreter(), if is_exact { format } else { DOUBLE }, arguments),
        }
    }

    fn error(self, format: Format, list: &[f64], reference: f64, got: f64) -> f64 {
        match self.builtin.bound(format) {
            _ if got == reference && (self.builtin.gives_integer || self.builtin.has_loose_zeros) => 0.0,
            Some(bound) if !self.builtin.gives_integer => bound.error(format, list, reference, got),
            _ => f64::INFINITY,
        }
    }

    /// The stated values that `results` does not start with.
    fn misstated(self, format: Format, stated: &[(Vec<f64>, f64)], results: &[f64]) -> Vec<String> {
        let format = if self.builtin.gives_integer { DOUBLE } else { format };
        let wrong =
            stated.iter().zip(results).filter(|((_, value), got)| Bound::Exact.error(format, &[], *value, **got) > 0.0);
        wrong.map(|((list, value), got)| format!("{list:?} gives {got:e}, not the stated {value:e}")).collect()
    }

    /// The worst error, and the results that are out of bounds.
    fn measure(
        self,
        format: Format,
        may_flush: bool,
        [arguments, references, results]: [&[f64]; 3],
    ) -> (f64, Vec<String>) {
        let (bound, width) = (self.builtin.bound(format).unwrap(), self.builtin.arguments.len());
        let is_flushed = |reference, got| may_flush && bound.allows_flushed(format, reference, got);
        let (mut worst, mut suspects) = (0f64, Vec::new());
        for ((list, &reference), &got) in arguments.chunks(width).zip(references).zip(results) {
            let error = self.error(format, list, reference, got);
            let flushed = if may_flush { flushed_lists(list, format) } else { Vec::new() };
            match error <= bound.limit() {
                _ if is_flushed(reference, got) => {}
                // With a flushed argument the error says nothing of the function.
                true if !flushed.is_empty() => {}
                true => worst = worst.max(error),
                false => suspects.push((error, list, reference, got, flushed)),
            }
        }
        let flushed: Vec<f64> = suspects.iter().flat_map(|suspect| suspect.4.clone()).collect();
        let mut others = if flushed.is_empty() { Vec::new() } else { self.reference(format, &flushed) }.into_iter();
        suspects.retain(|(_, _, _, got, flushed)| {
            let excuses = flushed.chunks(width).zip(&mut others).filter(|&(list, reference)| {
                self.error(format, list, reference, *got) <= bound.limit()
                    || is_flushed(reference, *got)
                    || !(self.builtin.is_defined)(list)
            });
            excuses.count() == 0
        });
        suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
        let describe = |(error, list, reference, got, _): &(f64, &[f64], f64, f64, _)| {
            format!("{list:?} gives {got:e}, not {reference:e}: an error of {error:.2}")
        };
        (suspects.first().map_or(worst, |suspect| suspect.0), suspects.iter().map(describe).collect())
    }
}

/// Every way to make some of the denormal arguments zeros of either sign, end to end.
fn flushed_lists(list: &[f64], format: Format) -> Vec<f64> {
    let mut lists: Vec<f64> = Vec::new();
    for index in (0..list.len()).filter(|&index| list[index] != 0.0 && list[index].abs() < format.smallest_normal()) {
        let kept = [list, &lists].concat();
        // The signs do not matter to a vector's length, and would make thousands of lists.
        for zero in if list.len() > 3 && index > 0 { &[0.0][..] } else { &[0.0, -0.0] } {
            lists.extend(kept.iter().enumerate().map(|(at, x)| if at % list.len() == index { zero } else { x }));
        }
    }
    lists
}

/// A name, a device, and a stride. Drivers are slow to compile, so unless the sweep is full an engine runs only one
/// function in every stride, and those that have been wrong before.
type Engine = (&'static str, Device, usize);

fn engines(stride: usize) -> [Engine; 3] {
    [("device", device(), stride), ("default target", default_target(), 8), interpreter()]
}

fn interpreter() -> Engine {
    ("interpreter", Device::interpreter(), 1)
}

fn is_chosen(builtin: &Builtin) -> bool {
    let names = std::env::var("VULCLAN_TEST_FUNCTIONS").unwrap_or_default();
    names.split(' ').any(|start| builtin.name.starts_with(start))
}

fn sweep(format: Format, engines: &[Engine], is_wanted: fn(&Builtin) -> bool) {
    // The interpreter alone is there to check a producer, which takes few arguments.
    let count = match is_full() && engines.len() > 1 {
        true if format == DOUBLE => 1 << 18,
        true => 1 << 20,
        false => 1 << 12,
    };
    let may_flush: Vec<bool> = engines.iter().map(|engine| flushes(&engine.1, format)).collect();
    let (mut table, mut failures) = (String::new(), String::new());
    for function in functions(format).filter(|function| is_wanted(function.builtin)) {
        let (name, bound) = (&function.builtin.name, function.builtin.bound(format).unwrap());
        let stated = stated::special_values(name);
        let hard = stated::hard_arguments(name, format);
        let mut arguments: Vec<f64> = stated.iter().flat_map(|(list, _)| list).chain(&hard).copied().collect();
        arguments.extend(inputs::arguments(function.builtin, format, count));
        let references = function.reference(format, &arguments);
        table += &format!("| {} | {name} | {bound} |", type_name(format));
        for ((engine, device, stride), may_flush) in engines.iter().zip(&may_flush) {
            if !is_full() && hard.is_empty() && !function.index.is_multiple_of(*stride) {
                table += " |";
                continue;
            }
            let results = function.evaluate(device, format, &arguments);
            let (worst, mut wrong) = function.measure(format, *may_flush, [&arguments, &references, &results]);
            wrong.extend(function.misstated(format, &stated, &results));
            table +=
                &if matches!(bound, Bound::Absolute(_)) { format!(" {worst:.0e} |") } else { format!(" {worst:.2} |") };
            if !wrong.is_empty() {
                let examples = [0, wrong.len() / 2, wrong.len() - 1].map(|index| &*wrong[index]).join("\n    ");
                failures += &format!("{name} on the {engine}, {} out of bounds:\n    {examples}\n", wrong.len());
            }
        }
        table += "\n";
    }
    assert!(!table.is_empty(), "VULCLAN_TEST_FUNCTIONS names no function");
    let names: Vec<&str> = engines.iter().map(|engine| engine.0).collect();
    println!("| type | function | bound | {} |\n{table}", names.join(" | "));
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn halves() {
    sweep(HALF, &engines(3), is_chosen);
}

#[test]
fn floats() {
    sweep(FLOAT, &engines(1), is_chosen);
}

#[test]
fn doubles() {
    sweep(DOUBLE, &engines(1), is_chosen);
}

/// `vectors.rs` covers the other functions with each producer.
#[test]
fn geometric_functions_from_each_producer() {
    let is_geometric = |builtin: &Builtin| builtin.code.contains("(p");
    with_each_producer(|| {
        for format in [HALF, FLOAT, DOUBLE] {
            sweep(format, &[interpreter()], is_geometric);
        }
    });
}
