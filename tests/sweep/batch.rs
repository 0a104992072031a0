//! Runs many small checks in few kernels, and compares each lane of each with what it should be.

use std::rc::Rc;

use vulclan::Device;
use vulclan_ir::float::Format;

use crate::support::{DOUBLE, FLOAT, build, device, flushes, is_full, run, type_name};

pub const SIZES: [usize; 6] = [1, 2, 3, 4, 8, 16];

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}
use Scalar::*;

pub const INTEGERS: [Scalar; 8] =
    [Signed(8), Unsigned(8), Signed(16), Unsigned(16), Signed(32), Unsigned(32), Signed(64), Unsigned(64)];
pub const FLOATS: [Scalar; 3] = [Float(16), Float(32), Float(64)];

impl Scalar {
    pub fn bits(self) -> u32 {
        let (Signed(bits) | Unsigned(bits) | Float(bits)) = self;
        bits
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn name(self, lanes: usize) -> String {
        let integer = ["char", "short", "int", "long"][self.bits().ilog2() as usize - 3];
        match self {
            Signed(_) => format!("{integer}{}", suffix(lanes)),
            Unsigned(_) => format!("u{integer}{}", suffix(lanes)),
            Float(bits) => format!("{}{}", type_name(Format(bits)), suffix(lanes)),
        }
    }

    /// The value of an integer with these bits.
    pub fn integer(self, bits: u64) -> i128 {
        let is_negative = matches!(self, Signed(_)) && bits > self.mask() >> 1;
        i128::from(bits) - (i128::from(is_negative) << self.bits())
    }

    /// The integer of this type that is closest to `value`.
    pub fn saturate(self, value: i128) -> i128 {
        let max = i128::from(self.mask() >> u32::from(matches!(self, Signed(_))));
        value.clamp(max - i128::from(self.mask()), max)
    }

    fn are_alike(self, x: u64, y: u64) -> bool {
        let is_nan = |bits| matches!(self, Float(width) if Format(width).decode(bits).is_nan());
        (x ^ y) & self.mask() == 0 || (is_nan(x) && is_nan(y))
    }
}

pub fn suffix(lanes: usize) -> String {
    if lanes == 1 { String::new() } else { lanes.to_string() }
}

/// Reads a vector through a pointer. The offset is not zero, so that its scale is tested too.
pub fn load(pointer: &str, lanes: usize) -> String {
    if lanes == 1 { format!("*({pointer})") } else { format!("vload{lanes}(1, {pointer} - {lanes})") }
}

/// What one work-item is given: the arrays `a`, `b` and `c` of the batch's type, as bits, and `m` of small integers.
pub struct Operands {
    pub a: Vec<u64>,
    pub b: Vec<u64>,
    pub c: Vec<u64>,
    m: Vec<u64>,
}

/// The bits that one lane may have, given whether singles and doubles may be flushed. An empty list allows any.
pub type Model = Rc<dyn Fn(&Operands, usize, [bool; 2]) -> Vec<u64>>;

#[derive(Clone)]
pub enum Expected {
    Model(Model),
    /// The same as this statement leaves in `o[l]`, for each lane `l`.
    Lanewise(String),
}

/// A statement that writes `lanes` results through the pointer `o`, and nothing after them.
#[derive(Clone)]
pub struct Check {
    pub statement: String,
    pub result: Scalar,
    pub lanes: usize,
    pub expected: Expected,
}

impl Check {
    pub fn of(expression: &str, result: Scalar, lanes: usize, expected: Expected) -> Check {
        let statement = match lanes {
            1 => format!("*o = {expression};"),
            _ => format!("vstore{lanes}({expression}, 1, o - {lanes});"),
        };
        Check { statement, result, lanes, expected }
    }
}

fn pack(ty: Scalar, lanes: &[u64]) -> Vec<u64> {
    let word =
        |lanes: &[u64]| lanes.iter().rev().fold(0u128, |word, &lane| word << ty.bits() | u128::from(lane)) as u64;
    let mut words: Vec<u64> = lanes.chunks(64 / ty.bits() as usize).map(word).collect();
    words.resize(lanes.len(), 0);
    words
}

fn unpack(ty: Scalar, words: &[u64], lane: usize) -> u64 {
    let bit = lane * ty.bits() as usize;
    words[bit / 64] >> (bit % 64) & ty.mask()
}

/// Every array has `width` words. Each check has two: for its results, and for those that it is compared with.
fn kernel_source(name: &str, ty: Scalar, checks: &[Check], width: usize) -> String {
    let statement = |(row, check): (usize, &Check)| {
        let result = check.result.name(1);
        let place = |slot: usize| format!("global {result} *o = (global {result} *)(out + {});", slot * width);
        let lanewise = match &check.expected {
            Expected::Lanewise(code) => {
                format!("for (int l = 0; l < {}; l++) {{ {} {code} }}", check.lanes, place(2 * row + 1))
            }
            Expected::Model(_) => String::new(),
        };
        format!("{{ {} {} }} {lanewise}\n", place(2 * row), check.statement)
    };
    let (ty, body) = (ty.name(1), checks.iter().enumerate().map(statement).collect::<String>());
    format!(
        "kernel void {name}(global ulong *in, global ulong *out) {{
            in += get_global_id(0) * 4 * {width}; out += get_global_id(0) * {} * {width};
            global {ty} *a = (global {ty} *)in, *b = (global {ty} *)(in + {width}), *c = (global {ty} *)(in + 2 * {width});
            global int *m = (global int *)(in + 3 * {width});\n{body}}}\n",
        2 * checks.len()
    )
}

/// What is wrong with one work-item's two arrays for one check.
fn fault(check: &Check, operands: &Operands, words: &[u64], may_flush: [bool; 2]) -> Option<String> {
    let (results, lanewise) = words.split_at(words.len() / 2);
    (0..results.len() * 64 / check.result.bits() as usize).find_map(|lane| {
        let got = unpack(check.result, results, lane);
        let allowed = match &check.expected {
            _ if lane >= check.lanes => return (got != 0).then(|| format!("it wrote to lane {lane}")),
            Expected::Model(model) => model(operands, lane, may_flush),
            Expected::Lanewise(_) => vec![unpack(check.result, lanewise, lane)],
        };
        let is_right = allowed.is_empty() || allowed.iter().any(|&bits| check.result.are_alike(bits, got));
        let [a, b, c] = [&operands.a, &operands.b, &operands.c].map(|array| array[lane]);
        (!is_right).then(|| format!("lane {lane} of {a:#x}, {b:#x}, {c:#x} is {got:#x}, not {allowed:x?}"))
    })
}

/// Each of `values` in the first lane of `a`, and random ones elsewhere. Some lanes are made equal.
fn operands(values: &[u64], width: usize) -> Vec<Operands> {
    let mut rng = fastrand::Rng::with_seed(0);
    let item = |index: usize| {
        let [mut a, mut b, c] = [(); 3].map(|()| Vec::from_iter((0..width).map(|_| values[rng.usize(..values.len())])));
        a[..if index.is_multiple_of(8) { width } else { 1 }].fill(values[index % values.len()]);
        (0..width).filter(|_| rng.u8(..8) == 0).for_each(|lane| b[lane] = a[lane]);
        Operands { a, b, c, m: (0..width).map(|_| (rng.i32(-9..=9) as u32).into()).collect() }
    };
    (0..values.len().next_multiple_of(64)).map(item).collect()
}

/// The interpreter runs all the checks. A driver is slow to compile, so unless the sweep is full the device runs one
/// kernel in every `stride`. It never gets maths on more than three lanes, each of which is a copy of the function.
pub fn verify(ty: Scalar, values: &[u64], checks: &[Check], stride: usize) {
    let width = checks.iter().map(|check| check.lanes.next_power_of_two()).max().unwrap();
    let kernels: Vec<&[Check]> = checks.chunks(if width == 1 { 64 } else { 7 }).collect();
    let source =
        kernels.iter().enumerate().map(|(index, checks)| kernel_source(&format!("k{index}"), ty, checks, width));
    let program = build(&source.collect::<String>(), "-cl-std=CL3.0");

    let items = operands(values, width);
    let words =
        |item: &Operands| [pack(ty, &item.a), pack(ty, &item.b), pack(ty, &item.c), pack(Signed(32), &item.m)].concat();
    let input: Vec<u64> = items.iter().flat_map(words).collect();

    let mut failures = String::new();
    for (engine, is_device) in [(Device::interpreter(), false), (device(), true)] {
        let stride = if is_device && !is_full() { stride } else { 1 };
        let may_flush = [FLOAT, DOUBLE].map(|format| flushes(&engine, format));
        // Each type starts at another kernel, so that together they cover more.
        let first = ty.name(1).bytes().map(usize::from).sum::<usize>() % stride.min(kernels.len());
        for (index, checks) in kernels.iter().enumerate().skip(first).step_by(stride) {
            if is_device
                && checks.iter().any(|check| check.lanes > 3 && matches!(check.expected, Expected::Lanewise(_)))
            {
                continue;
            }
            let per_item = 2 * width * checks.len();
            let output = run(&program, &format!("k{index}"), &engine, items.len(), &input, items.len() * per_item);
            for (row, check) in checks.iter().enumerate() {
                let arrays = output.chunks(2 * width).skip(row).step_by(checks.len());
                if let Some(fault) =
                    items.iter().zip(arrays).find_map(|(item, words)| fault(check, item, words, may_flush))
                {
                    failures += &format!("{} on {}: {} {fault}\n", ty.name(1), engine.name(), check.statement);
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
