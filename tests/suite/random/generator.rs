//! Seeded random kernels whose every result is defined.
//!
//! All variables are declared and loaded at the top, so a `goto` may land anywhere. Every loop and every `goto` burns
//! fuel, so every kernel ends. Indices are reduced into range, and divisors kept above zero.

use fastrand::Rng;

/// The words of input and of output for each work-item.
pub const WORDS: usize = 16;
pub const GROUP_SIZE: u64 = 16;

const TYPES: [&str; 8] = ["uint", "int", "uchar", "short", "ulong", "char", "ushort", "long"];
const VARIABLES: usize = 8;

struct Array {
    name: &'static str,
    ty: &'static str,
    length: usize,
}

struct Generator {
    rng: Rng,
    types: [&'static str; VARIABLES],
    arrays: [Array; 3],
    /// The labels that the current section has, and how many of them are placed.
    labels: std::ops::Range<usize>,
    next_label: usize,
    statements_left: usize,
    may_return: bool,
}

/// The kernel `k(global const ulong *in, global ulong *out)`.
pub fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let types = std::array::from_fn(|_| TYPES[rng.usize(..TYPES.len())]);
    let arrays = [("small", 2..5), ("medium", 5..20), ("other", 2..12)].map(|(name, lengths)| Array {
        name,
        ty: TYPES[rng.usize(..TYPES.len())],
        length: rng.usize(lengths),
    });
    Generator { rng, types, arrays, labels: 0..0, next_label: 0, statements_left: 0, may_return: false }.kernel()
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn kernel(mut self) -> String {
        let mut text = String::from("typedef struct { uchar tag; uint pair[2]; ulong wide; } record;\n");
        text += "uint nudge(uint *p, uint by) { if (by & 1) return *p; *p += by; return by >> 1; }\n";
        text += "record turn(record r, uint k) { r.pair[k & 1] ^= r.tag; r.wide += r.pair[0]; r.tag++; return r; }\n";
        text += "kernel void k(global const ulong *in, global ulong *out) {\n";
        text += &format!(
            "local ushort shared[{GROUP_SIZE}];\nin += get_global_id(0) * {WORDS};\nout += get_global_id(0) * {WORDS};\n"
        );
        text += "int fuel = 20 + in[8] % 30;\nuint word = in[9], i0 = 0, i1 = 0, i2 = 0, i3 = 0;\nfloat real = in[10] % 1000;\n";
        text += "uint4 quad = as_uint4(vload2(6, in));\nrecord r = { in[11], { in[14], in[15] }, in[0] };\n";
        for (index, ty) in self.types.iter().enumerate() {
            text += &format!("{ty} v{index} = in[{index}];\n");
        }
        for Array { name, ty, length } in &self.arrays {
            let values: Vec<String> =
                (0..*length).map(|index| format!("in[{}] >> {}", index % WORDS, index % 7)).collect();
            text += &format!("{ty} {name}[{length}] = {{ {} }};\n", values.join(", "));
        }
        if self.rng.u32(..3) == 0 {
            text += &self.section();
            text += &format!("shared[get_local_id(0)] = {};\nbarrier(CLK_LOCAL_MEM_FENCE);\n", self.expression(2));
            text += &format!("word += shared[(uint)({}) % {GROUP_SIZE}];\n", self.expression(1));
        }
        self.may_return = true;
        text += &self.section();
        (0..VARIABLES).for_each(|index| text += &format!("out[{index}] += v{index};\n"));
        for (index, Array { name, length, .. }) in self.arrays.iter().enumerate() {
            text += &format!("for (int i = 0; i < {length}; i++) out[{0}] = out[{0}] * 31 + {name}[i];\n", 8 + index);
        }
        text += "out[11] += word + fuel;\nout[12] += as_uint(real);\nout[13] += as_ulong(quad.xz + quad.wy);\n";
        text + "out[14] += r.tag + r.pair[0] + r.pair[1] + r.wide;\n}\n"
    }

    /// Statements that no `goto` leaves.
    fn section(&mut self) -> String {
        self.labels = self.labels.end..self.labels.end + self.rng.usize(..4);
        self.statements_left = self.rng.usize(8..24);
        let mut text = String::new();
        while self.statements_left > 0 {
            text += &self.statement(0, false);
        }
        let unplaced: String = (self.next_label..self.labels.end).map(|label| format!("l{label}: ;\n")).collect();
        self.next_label = self.labels.end;
        text + &unplaced
    }

    fn block(&mut self, depth: usize, in_loop: bool) -> String {
        let body: String = (0..self.rng.usize(1..4)).map(|_| self.statement(depth + 1, in_loop)).collect();
        format!("{{\n{body}}}\n")
    }

    fn statement(&mut self, depth: usize, in_loop: bool) -> String {
        self.statements_left = self.statements_left.saturating_sub(1);
        let mut text = String::new();
        if self.next_label < self.labels.end && self.rng.u32(..5) == 0 {
            text = format!("l{}: ", self.next_label);
            self.next_label += 1;
        }
        let may_nest = depth < 4 && self.statements_left > 0;
        text + &match self.rng.u32(..20) {
            0..=1 if may_nest => format!("if ({}) {}", self.condition(2), self.block(depth, in_loop)),
            2..=3 if may_nest => {
                format!("if ({}) {}else {}", self.condition(2), self.block(depth, in_loop), self.block(depth, in_loop))
            }
            4..=5 if may_nest => {
                format!(
                    "for (i{depth} = 0; i{depth} < (uint)({}) % 5 && fuel-- > 0; i{depth}++) {}",
                    self.expression(1),
                    self.block(depth, true)
                )
            }
            6 if may_nest => format!("while (fuel-- > 0 && {}) {}", self.condition(1), self.block(depth, true)),
            7 if may_nest => format!("do {}while ({} && fuel-- > 0);\n", self.block(depth, true), self.condition(1)),
            8 if may_nest => self.switch(depth, in_loop),
            9..=10 if in_loop => format!("if ({}) {};\n", self.condition(1), self.pick(&["break", "continue"])),
            11..=12 if !self.labels.is_empty() => {
                format!("if ({} && fuel-- > 0) goto l{};\n", self.condition(1), self.rng.usize(self.labels.clone()))
            }
            13 if self.may_return && depth > 0 => format!(
                "if ({} && {}) {{ out[15] = {}; return; }}\n",
                self.condition(0),
                self.condition(0),
                self.expression(1)
            ),
            _ => self.assignment(),
        }
    }

    fn switch(&mut self, depth: usize, in_loop: bool) -> String {
        let mut text = format!("switch (({})({}) & 7) {{\n", self.pick(&TYPES), self.expression(1));
        let default = self.rng.usize(..10);
        for case in 0..8 {
            let label = if case == default { "default".to_owned() } else { format!("case {case}") };
            if self.rng.u32(..3) == 0 || case == default {
                text += &format!("{label}: {}{}", self.block(depth, in_loop), self.pick(&["break;\n", "break;\n", ""]));
            }
        }
        text + "}\n"
    }

    fn assignment(&mut self) -> String {
        let value = self.expression(2);
        match self.rng.u32(..14) {
            0 => format!("v0 ^= nudge(({}) ? &word : &r.pair[1], {value});\n", self.condition(0)),
            1 => format!("r = turn(r, {value});\n"),
            2 => format!("quad = quad.{} + (uint4)({value});\n", self.pick(&["yzwx", "wwxy", "zxyw"])),
            3 => format!("real = real * 0.5f;\nreal = real + (short)({value});\n"),
            4 => format!("out[(uint)({}) % {WORDS}] += {value};\n", self.expression(0)),
            5..=7 => format!("{} = {value};\n", self.element()),
            _ => format!("v{} {} {value};\n", self.rng.usize(..VARIABLES), self.pick(&["=", "^=", "="])),
        }
    }

    fn element(&mut self) -> String {
        let Array { name, length, .. } = self.arrays[self.rng.usize(..3)];
        let index = if self.rng.bool() {
            self.rng.usize(..length).to_string()
        } else {
            format!("(uint)v{} % {length}", self.rng.usize(..VARIABLES))
        };
        format!("{name}[{index}]")
    }

    fn condition(&mut self, depth: usize) -> String {
        match self.rng.u32(..6) {
            0 if depth > 0 => {
                format!("({} {} {})", self.condition(depth - 1), self.pick(&["&&", "||"]), self.condition(depth - 1))
            }
            1..=2 => format!(
                "({} {} {})",
                self.expression(0),
                self.pick(&["<", ">=", ">", "<="]),
                self.expression(depth.min(1))
            ),
            _ => format!(
                "(({} >> {} & {}) != 0)",
                self.expression(depth.min(1)),
                self.rng.u32(..6),
                self.pick(&[1, 1, 3])
            ),
        }
    }

    fn operand(&mut self) -> String {
        match self.rng.u32(..12) {
            0..=1 => self.element(),
            2..=3 => format!("in[(uint)(v{} + fuel) % {WORDS}]", self.rng.usize(..VARIABLES)),
            4 => self.pick(&["word", "quad.y", "r.wide", "r.tag", "i0", "i1", "(int)real"]).to_owned(),
            5 => self.pick(&["1", "3", "255", "0x80000000u", "0xffffffffful"]).to_owned(),
            _ => format!("v{}", self.rng.usize(..VARIABLES)),
        }
    }

    fn expression(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.operand();
        }
        let (ty, x, y) = (self.pick(&TYPES), self.expression(depth - 1), self.expression(depth - 1));
        // Signed overflow is undefined, so wrapping arithmetic is done unsigned.
        let unsigned = self.pick(&["uint", "uint", "ulong"]);
        match self.rng.u32(..12) {
            0..=3 => format!("({ty})(({unsigned}){x} {} ({unsigned}){y})", self.pick(&["+", "-", "*", "<<"])),
            4..=5 => format!("({ty})({x} {} {y})", self.pick(&["&", "|", "^", "^", ">>"])),
            6 => format!("(({ty}){x} {} ({ty})(({y} & 63) + 1))", self.pick(&["/", "%"])),
            7..=8 => format!(
                "{}(({ty}){x}, ({ty}){y})",
                self.pick(&["min", "max", "add_sat", "sub_sat", "rotate", "mul_hi", "hadd", "abs_diff"])
            ),
            9 => format!(
                "{}(({ty}){x})",
                self.pick(&["clz", "popcount", "abs", "convert_char_sat", "convert_ushort_sat"])
            ),
            _ => format!("({} ? {x} : {y})", self.condition(0)),
        }
    }
}
