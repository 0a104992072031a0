//! Random kernels for the passes that move, join and repeat accesses: loops over private arrays, and neighbouring loads
//! and stores of mixed types through pointers that may be the same.

use fastrand::Rng;

/// Each work-item has this many bytes of each buffer, and the shared table is as long.
pub const BYTES: usize = 128;
const TYPES: [(&str, usize); 8] =
    [("uchar", 1), ("ushort", 2), ("uint", 4), ("uint", 4), ("ulong", 8), ("uint2", 8), ("uchar4", 4), ("uint4", 16)];

struct Writer {
    rng: Rng,
    /// The counters in scope, each below 8.
    counters: usize,
}

pub fn kernel(seed: u64) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), counters: 0 };
    let (helper, body) = (writer.statements(3, 1), writer.statements(10, 0));
    let parameters = "global uchar *a, global uchar *b, global uchar *restrict r, global const uint *table, int n";
    let start = "uint w[16], v[4] = {1, 2, 3, 4}; for (int i = 0; i < 16; i++) w[i] = x + i;";
    format!(
        "#define FOLD(T, e) ({{ union {{ T value; uchar bytes[sizeof(e)]; }} u = {{ e }}; u.bytes[0] + u.bytes[sizeof(e) - 1] * 256; }})
         uint f({parameters}, uint x) {{ {start} {helper} return x + w[x & 15] + v[1]; }}
         kernel void k({parameters}) {{
             int id = get_global_id(0);
             a += id * {BYTES}, b += id * {BYTES}, r += id * {BYTES};
             uint x = id; {start}
             {body}
             ((global uint *)r)[31] = x + w[3] + w[14] + v[2];
         }}"
    )
}

impl Writer {
    fn statements(&mut self, most: usize, helpers: usize) -> String {
        (0..self.rng.usize(1..=most)).map(|_| self.statement(helpers) + "\n").collect()
    }

    /// A value below 8.
    fn index(&mut self) -> String {
        match self.rng.usize(..8) {
            0 => "(x & 7)".into(),
            1..5 if self.counters > 0 => format!("i{}", self.rng.usize(..self.counters)),
            _ => self.rng.usize(..8).to_string(),
        }
    }

    /// Accesses to neighbours, in any order.
    fn run(&mut self) -> String {
        let ((ty, size), row) = (TYPES[self.rng.usize(..TYPES.len())], self.index());
        let mut places: Vec<usize> = (0..(16 / size).min(self.rng.usize(2..9))).collect();
        if self.rng.bool() {
            self.rng.shuffle(&mut places);
        }
        let [from, to] = [(); 2].map(|()| ["a", "b", "r"][self.rng.usize(..3)]);
        let form = self.rng.usize(..4);
        let access = |place: usize| {
            let at = |buffer| format!("((global {ty} *){buffer})[{row} * {} + {place}]", 16 / size);
            match form {
                0 => format!("{{ {ty} t = {}; x = x * 3 + FOLD({ty}, t); }}", at(from)),
                1 => format!("{} = ({ty})(x + {place});", at(to)),
                _ => format!("{} = {} + ({ty})({place});", at(to), at(from)),
            }
        };
        places.into_iter().map(access).collect()
    }

    fn repeat(&mut self, helpers: usize) -> String {
        let (i, other, bound) = (format!("i{}", self.counters), self.index(), self.rng.usize(..=8));
        let head = match self.rng.usize(..7) {
            0 => format!("{i} = 0; {i} < n; {i}++"),
            1 => format!("{i} = 0; {i} != n - 8; {i}++"),
            2 => format!("{i} = {other}; {i} < 8; {i} += 2"),
            3 => format!("{i} = {other}; {i} > 0; {i}--"),
            _ => format!("{i} = 0; {i} < {bound}; {i}++"),
        };
        self.counters += 1;
        let body = self.statements(3, helpers);
        self.counters -= 1;
        format!("for (int {head}) {{ {body} }}")
    }

    fn statement(&mut self, helpers: usize) -> String {
        let (one, other) = (self.index(), self.index());
        match self.rng.usize(..14) {
            0..4 if self.counters < 3 => self.repeat(helpers),
            4 => format!("w[{one} + {other}] += x; x ^= w[15 - {other}];"),
            5 => format!("v[{one} & 3] ^= x; x += v[{other} >> 1];"),
            // The table ends where this does, and the second read is past its end unless `n` is.
            6 => format!("x = x * 5 + table[24 + {one}]; if (n > 8) x += table[1 << 28];"),
            7 if self.counters > 0 => {
                let test = [format!("x % 5 == {one}"), format!("{one} == n - 3")][self.rng.usize(..2)].clone();
                format!("if ({test}) {};", ["break", "continue"][self.rng.usize(..2)])
            }
            8 => format!("if (x & {}) {{ {} }}", 1 << self.rng.usize(..4), self.statement(helpers)),
            9 if helpers == 0 && self.counters < 2 => "x = f(a, b, r, table, n, x);".into(),
            _ => self.run(),
        }
    }
}
