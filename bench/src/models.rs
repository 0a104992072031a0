//! Seeded inputs for each kernel, and its result worked out in Rust.

use bytemuck::{Pod, cast_slice};
use fastrand::Rng;

pub struct Data {
    pub inputs: [Vec<u32>; 2],
    pub expected: Expected,
}

pub enum Expected {
    Bits(Vec<u32>),
    Floats(Vec<f32>),
}

fn data<A: Pod, B: Pod>(a: &[A], b: &[B], expected: Expected) -> Data {
    Data { inputs: [cast_slice(a).to_vec(), cast_slice(b).to_vec()], expected }
}

const UNUSED: &[u32] = &[0];

fn floats(seed: u64, count: usize) -> Vec<f32> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| rng.f32()).collect()
}

fn words(count: usize) -> Vec<u32> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(|_| rng.u32(..)).collect()
}

pub fn empty(_: usize) -> Data {
    data(UNUSED, UNUSED, Expected::Bits(vec![0]))
}

pub fn saxpy(n: usize) -> Data {
    let (x, y) = (floats(1, n), floats(2, n));
    data(&x, &y, Expected::Floats(x.iter().zip(&y).map(|(x, y)| 2.5 * x + y).collect()))
}

pub fn stencil(n: usize) -> Data {
    let grid = floats(1, n * n);
    let is_edge = |i: usize| [i % n, i / n].iter().any(|&place| place == 0 || place == n - 1);
    let smoothed = |i: usize| 0.2 * [i, i - 1, i + 1, i - n, i + n].map(|place| grid[place]).iter().sum::<f32>();
    data(&grid, UNUSED, Expected::Floats((0..n * n).map(|i| if is_edge(i) { grid[i] } else { smoothed(i) }).collect()))
}

pub fn sgemm(n: usize) -> Data {
    let (a, b) = (floats(1, n * n), floats(2, n * n));
    let element = |i: usize| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum();
    data(&a, &b, Expected::Floats((0..n * n).map(element).collect()))
}

pub fn reduction(n: usize) -> Data {
    let values = floats(1, n);
    data(&values, UNUSED, Expected::Floats(values.chunks(256).map(|group| group.iter().sum()).collect()))
}

pub fn scan(n: usize) -> Data {
    let values = words(n);
    let mut sums = values.clone();
    (0..n).filter(|i| i % 256 != 0).for_each(|i| sums[i] = sums[i].wrapping_add(sums[i - 1]));
    data(&values, UNUSED, Expected::Bits(sums))
}

pub fn histogram(n: usize) -> Data {
    let (values, mut counts) = (words(n), vec![0; 256]);
    values.iter().for_each(|value| counts[(value >> 24) as usize] += 1);
    data(&values, UNUSED, Expected::Bits(counts))
}

pub fn nbody(n: usize) -> Data {
    let bodies = floats(1, n * 4);
    let pull_on = |own: &[f32]| {
        let mut pull = [0.0; 4];
        for other in bodies.chunks(4) {
            let way = [0, 1, 2].map(|axis| f64::from(other[axis] - own[axis]));
            let square = way.iter().map(|part| part * part).sum::<f64>() + 0.01;
            (0..3).for_each(|axis| pull[axis] += way[axis] * f64::from(other[3]) / (square * square.sqrt()));
        }
        pull.map(|part| (part / n as f64) as f32)
    };
    data(&bodies, UNUSED, Expected::Floats(bodies.chunks(4).flat_map(pull_on).collect()))
}

pub fn options(n: usize) -> Data {
    let normal_below = |d: f64| {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let terms = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];
        let tail = 0.39894228 * (-0.5 * d * d).exp() * terms.iter().fold(0.0, |sum, term| (sum + term) * k);
        if d > 0.0 { 1.0 - tail } else { tail }
    };
    let prices = |(&a, &b): (&f32, &f32)| {
        let (price, years) = (0.5 + f64::from(a), 0.25 + f64::from(b));
        let (spread, strike) = (0.3 * years.sqrt(), (-0.02 * years).exp());
        let d = (price / strike).ln() / spread + spread / 2.0;
        let call = price * normal_below(d) - strike * normal_below(d - spread);
        [call as f32, (call + strike - price) as f32]
    };
    let (a, b) = (floats(1, n), floats(2, n));
    data(&a, &b, Expected::Floats(a.iter().zip(&b).flat_map(prices).collect()))
}

pub fn sha1(n: usize) -> Data {
    const START: [u32; 5] = [0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0];
    let first_word = |block: &[u32]| {
        let mut w = block.to_vec();
        (16..80).for_each(|i| w.push((w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16]).rotate_left(1)));
        let round = |[a, b, c, d, e]: [u32; 5], i: usize| {
            let mixed = [(b & c) | (!b & d), b ^ c ^ d, (b & c) | (b & d) | (c & d), b ^ c ^ d][i / 20];
            let constant = [0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6][i / 20];
            [
                [mixed, e, constant, w[i]].into_iter().fold(a.rotate_left(5), u32::wrapping_add),
                a,
                b.rotate_left(30),
                c,
                d,
            ]
        };
        (0..80).fold(START, round)[0].wrapping_add(START[0])
    };
    let blocks = words(n * 16);
    data(&blocks, UNUSED, Expected::Bits(blocks.chunks(16).map(first_word).collect()))
}

pub fn sort(n: usize) -> Data {
    let values = floats(1, n);
    let mut sorted = values.clone();
    sorted.chunks_mut(32).for_each(|run| run.sort_by(f32::total_cmp));
    data(&values, UNUSED, Expected::Bits(cast_slice(&sorted).to_vec()))
}

pub fn blur(n: usize) -> Data {
    let image = words(n * n / 4);
    let around = |at: usize| [(at.saturating_sub(1), 1), (at, 2), ((at + 1).min(n - 1), 1)];
    let blurred = |i: usize| {
        let pixel = |x: usize, y: usize| u32::from(cast_slice::<_, u8>(&image)[y * n + x]);
        let row = |y: usize| around(i % n).iter().map(|&(x, weight)| pixel(x, y) * weight).sum::<u32>();
        ((around(i / n).iter().map(|&(y, weight)| row(y) * weight).sum::<u32>() + 8) / 16) as u8
    };
    let packed = (0..n * n / 4).map(|word| u32::from_le_bytes([0, 1, 2, 3].map(|byte| blurred(word * 4 + byte))));
    data(&image, UNUSED, Expected::Bits(packed.collect()))
}

pub fn gather(n: usize) -> Data {
    let (mut rng, vector) = (Rng::with_seed(1), floats(2, n));
    let (mut matrix, mut sums) = (vec![n as u32 + 1; n + 1], vec![0.0; n]);
    for row in 0..n {
        for _ in 0..rng.usize(4..20) {
            let (column, weight) = (rng.usize(..n), rng.f32());
            matrix.extend([column as u32, weight.to_bits()]);
            sums[row] += vector[column] * weight;
        }
        matrix[row + 1] = matrix.len() as u32;
    }
    data(&matrix, &vector, Expected::Floats(sums))
}
