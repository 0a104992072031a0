//! Each instruction and intrinsic at many types, against what clang makes of the same assembly for the host.

use vulclan::Device;

use super::{build, run};
use crate::support::{Folder, device, is_full_run};

/// Operands and results travel in integers that are wider than any of them.
const SLOT_WORDS: usize = 5;
const OPERANDS: usize = 3;
const INPUTS: usize = 48;

/// Each computes `%r` from `%a`, `%b` and `%c`. `T` is their type, and `B` has a boolean for each lane. `%count` is a
/// shift's, and `%divisor` is positive. A row that starts with `B:` gives that type.
const INTEGER_ROWS: &str = "
    %r = add T %a, %b
    %r = sub T %a, %b
    %r = mul T %a, %b
    %r = xor T %a, %b
    %r = shl T %a, %count
    %r = lshr T %a, %count
    %r = ashr T %a, %count
    %r = udiv T %a, %divisor
    %r = urem T %a, %divisor
    WIDE %r = sdiv T %a, %divisor
    WIDE %r = srem T %a, %divisor
    B: %r = icmp slt T %a, %b
    B: %r = icmp uge T %a, %b
    %t = icmp ne T %a, %b | %r = select B %t, T %c, T %a
    %t = icmp sgt T %a, %b | %r = freeze T %c
    WIDE %t = trunc T %a to B | %r = sext B %t to T
    %r = call T @llvm.smax(T %a, T %b)
    %r = call T @llvm.umin(T %a, T %b)
    %r = call T @llvm.abs(T %a, i1 false)
    %r = call T @llvm.ctpop(T %a)
    %r = call T @llvm.ctlz(T %a, i1 false)
    %r = call T @llvm.cttz(T %a, i1 false)
    %r = call T @llvm.bitreverse(T %a)
    %r = call T @llvm.sadd.sat(T %a, T %b)
    %r = call T @llvm.usub.sat(T %a, T %b)
    WIDE %r = call T @llvm.sshl.sat(T %a, T %count)
    WIDE %r = call T @llvm.ushl.sat(T %a, T %count)
    WIDE %r = call T @llvm.fshl(T %a, T %b, T %c)
    WIDE %r = call T @llvm.fshr(T %a, T %a, T %c)
    WIDE %r = call T @llvm.scmp(T %a, T %b)
    B: %t = call {T, B} @llvm.smul.with.overflow(T %a, T %b) | %r = extractvalue {T, B} %t, 1
    %t = call {T, B} @llvm.usub.with.overflow(T %a, T %b) | %r = extractvalue {T, B} %t, 0
    %p = alloca [2 x T] | %q = getelementptr T, ptr %p, i8 1 | store T %a, ptr %q | store T %b, ptr %p | %r = load T, ptr %q
    %p = alloca {i1, T, [0 x T]} | %s = insertvalue {i1, T, [0 x T]} zeroinitializer, T %b, 1 | store {i1, T, [0 x T]} %s, ptr %p | %t = load {i1, T, [0 x T]}, ptr %p | %r = extractvalue {i1, T, [0 x T]} %t, 1
    WIDE %f = sitofp T %a to D | %h = fmul D %f, HALF | %r = fptosi D %h to T
    WIDE %f = uitofp T %a to D | %h = fmul D %f, HALF | %r = fptoui D %h to T
    VECTOR %i = extractelement T %count, i32 0 | %j = and L %i, 1 | %x = extractelement T %a, L %j | %r = insertelement T %b, L %x, L %j
    VECTOR %x = call L @llvm.vector.reduce.add(T %a) | %y = call L @llvm.vector.reduce.smin(T %b) | %t = insertelement T %c, L %x, i32 0 | %r = insertelement T %t, L %y, i32 1
";

/// The same for floats. A NaN in the result is made zero, since its bits may differ.
const FLOAT_ROWS: &str = "
    %r = fneg T %a
    B: %r = fcmp one T %a, %b
    B: %r = fcmp ule T %a, %b
    B: %r = fcmp uno T %a, %b
    B: %r = fcmp true T %a, %b
    B: %r = call B @llvm.is.fpclass(T %a, i32 613)
    B: %r = call B @llvm.is.fpclass(T %a, i32 410)
    B: %r = call B @llvm.is.fpclass(T %a, i32 93)
    %r = call T @llvm.maximum(T %a, T %b)
    %r = call T @llvm.minimum(T %a, T %b)
    %r = call T @llvm.copysign(T %a, T %b)
    %r = call T @llvm.roundeven(T %a)
    %t = call {T, T} @llvm.modf(T %a) | %r = extractvalue {T, T} %t, 1
";

/// The operations of `atomicrmw` on integers.
const ATOMIC_ROWS: &str = "
    xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat
";

struct Shape {
    lanes: Option<u32>,
    lane: String,
    bits: u32,
}

impl Shape {
    fn new(lanes: Option<u32>, lane: &str) -> Shape {
        let bits = match lane {
            "float" => 32,
            "double" => 64,
            _ => lane[1..].parse().unwrap(),
        };
        Shape { lanes, lane: lane.to_owned(), bits }
    }

    fn of(&self, lane: &str) -> String {
        self.lanes.map_or(lane.to_owned(), |lanes| format!("<{lanes} x {lane}>"))
    }

    fn splat(&self, lane: &str, number: &str) -> String {
        self.lanes.map_or(number.to_owned(), |_| format!("splat ({lane} {number})"))
    }

    /// The row as a function from three slots to one, unless it is not for this shape.
    fn function(&self, name: &str, row: &str) -> Option<String> {
        if row.contains("WIDE") && self.bits == 1 || row.contains("VECTOR") && (self.lanes < Some(2) || self.bits == 1)
        {
            return None;
        }
        // clang cannot compile these for the host.
        if row.contains("llvm.fsh") && self.bits > 128 {
            return None;
        }
        let lanes = self.lanes.unwrap_or(1);
        let total = lanes * self.bits;
        let mut lines: Vec<String> = ["a", "b", "c"]
            .map(|x| format!("%{x}1 = trunc i320 %{x}0 to i{total} | %{x} = bitcast i{total} %{x}1 to T"))
            .into();
        let is_float = !self.lane.starts_with('i');
        if !is_float {
            let one = self.splat(&self.lane, "1");
            lines.push(match self.bits {
                1 => format!("%count = xor T %b, %b | %divisor = or T %b, {one}"),
                bits => {
                    let width = self.splat(&self.lane, &bits.to_string());
                    format!("%count = urem T %b, {width} | %part = lshr T %c, %count | %less = lshr T %part, {one} | %divisor = or T %less, {one}")
                }
            });
        }
        lines.push(row.replace("B:", "").replace("WIDE", "").replace("VECTOR", ""));
        lines.push(match (row.contains("B:"), is_float) {
            (true, _) => format!("%bits = bitcast B %r to i{lanes} | %out = zext i{lanes} %bits to i320"),
            (false, false) => format!("%bits = bitcast T %r to i{total} | %out = zext i{total} %bits to i320"),
            (false, true) => format!(
                "%nan = fcmp uno T %r, %r | %plain = select B %nan, T zeroinitializer, T %r | \
                 %bits = bitcast T %plain to i{total} | %out = zext i{total} %bits to i320"
            ),
        });
        let placeholders = regex_lite::Regex::new(r"\b(T|B|L|D|HALF)\b").unwrap();
        let body = lines.join("\n").replace(" | ", "\n");
        let body = placeholders.replace_all(&body, |found: &regex_lite::Captures| match &found[0] {
            "T" => self.of(&self.lane),
            "B" => self.of("i1"),
            "L" => self.lane.clone(),
            "D" => self.of("double"),
            _ => self.splat("double", "0.5"),
        });
        Some(format!("define internal i320 @{name}(i320 %a0, i320 %b0, i320 %c0) {{\n{body}\nret i320 %out\n}}\n"))
    }
}

/// A function that reads the operands at the start of a record, and puts each row's result after them.
fn module(functions: &[String]) -> String {
    let slot =
        |index| format!("%s{index} = getelementptr [{SLOT_WORDS} x i64], ptr addrspace(1) %record, i64 {index}\n");
    let mut text = functions.concat() + "define void @compute(ptr addrspace(1) %record) {\n";
    for index in 0..OPERANDS {
        text += &format!("{}%x{index} = load i320, ptr addrspace(1) %s{index}, align 8\n", slot(index));
    }
    for (row, index) in (0..functions.len()).zip(OPERANDS..) {
        text += &format!("{}%x{index} = call i320 @row{row}(i320 %x0, i320 %x1, i320 %x2)\n", slot(index));
        text += &format!("store i320 %x{index}, ptr addrspace(1) %s{index}, align 8\n");
    }
    text + "ret void\n}\n"
}

/// Bytes at the edges make carries, equal operands, zeros, infinities and NaNs common.
fn records(words: usize) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(words as u64);
    let mut all = vec![0; words * INPUTS];
    for record in all.chunks_mut(words) {
        for operand in record.chunks_mut(SLOT_WORDS).take(OPERANDS) {
            let style = rng.u8(..4);
            let filler = rng.choice([0, 0xff]).unwrap();
            let mut byte = || match (style, rng.u8(..6)) {
                (0, _) | (1, 0) => rng.u8(..),
                (1 | 2, 1..4) => rng.choice([0, 1, 0x7f, 0x80, 0xff, 0xf0]).unwrap(),
                _ => filler,
            };
            operand.fill_with(|| u64::from_le_bytes(std::array::from_fn(|_| byte())));
        }
    }
    all
}

fn agree(shape: &Shape, rows: &[String], on_device: bool) {
    let mut names = Vec::new();
    let mut functions = Vec::new();
    for row in rows {
        if let Some(function) = shape.function(&format!("row{}", names.len()), row) {
            functions.push(function);
            names.push(row);
        }
    }
    let words = SLOT_WORDS * (OPERANDS + names.len());
    let inputs = records(words);
    let module = module(&functions);
    let driver = format!(
        "#include <stdio.h>\nvoid compute(long *);\nint main(void) {{ long record[{words}]; FILE *in = fopen(\"in\", \"r\"), \
         *out = fopen(\"out\", \"w\"); while (fread(record, sizeof record, 1, in)) {{ compute(record); \
         fwrite(record, sizeof record, 1, out); }} }}"
    );
    let folder = Folder::new().with("m.ll", &module).with("main.c", driver).with("in", bytemuck::cast_slice(&inputs));
    folder.tool("clang-22", "-w -O0 -c m.ll").succeeds();
    folder.tool("gcc", "main.c m.o -lm -latomic -o host").succeeds();
    folder.tool(folder.path("host"), "").succeeds();
    let expected: Vec<u64> = bytemuck::pod_collect_to_vec(&folder.read("out"));

    let kernel = format!(
        "declare i64 @_Z13get_global_idj(i32)\ndefine spir_kernel void @k(ptr addrspace(1) %all) {{
            %id = call i64 @_Z13get_global_idj(i32 0)
            %record = getelementptr [{words} x i64], ptr addrspace(1) %all, i64 %id
            call void @compute(ptr addrspace(1) %record)
            ret void
        }}"
    );
    let program = build(&(module + &kernel)).unwrap();
    for device in [Device::interpreter()].into_iter().chain(on_device.then(device)) {
        let found =
            run(&program, "k", &device, INPUTS, &inputs).unwrap_or_else(|e| panic!("{}: {e}", shape.of(&shape.lane)));
        for (found, expected) in found.chunks(words).zip(expected.chunks(words)) {
            let results = found.chunks(SLOT_WORDS).zip(expected.chunks(SLOT_WORDS)).skip(OPERANDS);
            for (row, (result, right)) in names.iter().zip(results) {
                let operands = &found[..SLOT_WORDS * OPERANDS];
                assert!(
                    result == right,
                    "{row} at {}: {result:x?}, not {right:x?}, from {operands:x?}",
                    shape.of(&shape.lane)
                );
            }
        }
    }
}

fn rows(text: &str) -> Vec<String> {
    text.trim().lines().map(|row| row.trim().to_owned()).collect()
}

#[test]
fn integers_of_any_width() {
    for lane in ["i1", "i7", "i16", "i33", "i64", "i128", "i130"] {
        agree(&Shape::new(None, lane), &rows(INTEGER_ROWS), is_full_run() || lane == "i33");
    }
}

#[test]
fn vectors_of_any_length() {
    for (lanes, lane) in [(4, "i16"), (1, "i64"), (5, "i32"), (3, "i12"), (8, "i1"), (20, "i8")] {
        agree(&Shape::new(Some(lanes), lane), &rows(INTEGER_ROWS), is_full_run());
    }
}

/// A device may flush denormals, so only the interpreter can be held to the host's results.
#[test]
fn floats() {
    for (lanes, lane) in [(None, "float"), (None, "double"), (Some(3), "float"), (Some(5), "float")] {
        agree(&Shape::new(lanes, lane), &rows(FLOAT_ROWS), false);
    }
}

/// Each row works on the second of some elements, and its result mixes the old value with that and its neighbours.
#[test]
fn atomics_of_every_size() {
    let around = |operation: &str| {
        format!(
            "%v = alloca [4 x T], align 8 | %p = getelementptr T, ptr %v, i64 1 | %q = getelementptr T, ptr %v, i64 2 | \
             store [4 x T] zeroinitializer, ptr %v | store T %c, ptr %v | store T %a, ptr %p | store T %b, ptr %q | \
             {operation} | %new = load atomic T, ptr %p seq_cst, align SIZE | %before = load T, ptr %v | %after = load T, ptr %q | \
             %m = mul T %old, 3 | %n = add T %m, %new | %o = xor T %before, %after | %r = add T %n, %o"
        )
    };
    let updates = ATOMIC_ROWS.split_whitespace().map(|name| format!("%old = atomicrmw {name} ptr %p, T %b acq_rel"));
    let others = [
        "%t = cmpxchg ptr %p, T %b, T %c release acquire | %old = extractvalue {T, i1} %t, 0",
        "%t = cmpxchg ptr %p, T %a, T %c monotonic monotonic | %e = extractvalue {T, i1} %t, 1 | %old = zext i1 %e to T",
        "store atomic T %b, ptr %p release, align SIZE | fence seq_cst | %old = add T %a, 0",
    ];
    let all: Vec<String> = updates.chain(others.map(String::from)).map(|operation| around(&operation)).collect();
    for (lane, size) in [("i8", "1"), ("i16", "2"), ("i32", "4"), ("i64", "8")] {
        let rows: Vec<String> = all.iter().map(|row| row.replace("SIZE", size)).collect();
        agree(&Shape::new(None, lane), &rows, false);
    }
}
