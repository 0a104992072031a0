//! Seeded inputs for each kernel, and its result worked out in Rust.

use bytemuck::{Pod, cast_slice};
use fastrand::Rng;
use vulclan_ir::float::Format;

pub struct Data {
    pub inputs: [Vec<u32>; 2],
    pub expected: Expected,
}

pub enum Expected {
    Bits(Vec<u32>),
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    /// Bits, without those that depend on how the device rounds.
    WhereKnown(Vec<Option<u32>>),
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

fn doubles(seed: u64, count: usize) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| rng.f64()).collect()
}

/// Sixteenths below 1. Their sums and products are exact, so neither order nor fusing changes a result.
fn sixteenths(seed: u64, count: usize) -> Vec<f32> {
    floats(seed, count).iter().map(|value| (value * 16.0).floor() / 16.0).collect()
}

fn halves(values: &[f32]) -> Vec<u32> {
    let half = |value: f32| Format(16).encode(value.into()) as u32;
    values.chunks(2).map(|pair| half(pair[0]) | half(pair[1]) << 16).collect()
}

fn bits(values: &[f32]) -> Expected {
    Expected::Bits(cast_slice(values).to_vec())
}

pub fn empty(_: usize) -> Data {
    data(UNUSED, UNUSED, Expected::Bits(vec![0]))
}

pub fn saxpy(n: usize) -> Data {
    let x = floats(1, n);
    let y = floats(2, n);
    data(&x, &y, Expected::Floats(x.iter().zip(&y).map(|(x, y)| 2.5 * x + y).collect()))
}

pub fn stencil(n: usize) -> Data {
    let grid = floats(1, n * n);
    let is_edge = |i: usize| [i % n, i / n].iter().any(|&place| place == 0 || place == n - 1);
    let smoothed = |i: usize| 0.2 * [i, i - 1, i + 1, i - n, i + n].map(|place| grid[place]).iter().sum::<f32>();
    data(&grid, UNUSED, Expected::Floats((0..n * n).map(|i| if is_edge(i) { grid[i] } else { smoothed(i) }).collect()))
}

pub fn sgemm(n: usize) -> Data {
    let a = floats(1, n * n);
    let b = floats(2, n * n);
    let mut product = vec![0.0; n * n];
    for (sums, factors) in product.chunks_mut(n).zip(a.chunks(n)) {
        for (factor, row) in factors.iter().zip(b.chunks(n)) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
        }
    }
    data(&a, &b, Expected::Floats(product))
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
    let values = words(n);
    let mut counts = vec![0; 256];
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
        let price = 0.5 + f64::from(a);
        let years = 0.25 + f64::from(b);
        let spread = 0.3 * years.sqrt();
        let strike = (-0.02 * years).exp();
        let d = (price / strike).ln() / spread + spread / 2.0;
        let call = price * normal_below(d) - strike * normal_below(d - spread);
        [call as f32, (call + strike - price) as f32]
    };
    let a = floats(1, n);
    let b = floats(2, n);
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
    data(&values, UNUSED, bits(&sorted))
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
    let mut rng = Rng::with_seed(1);
    let vector = floats(2, n);
    let mut matrix = vec![n as u32 + 1; n + 1];
    let mut sums = vec![0.0; n];
    for row in 0..n {
        for _ in 0..rng.usize(4..20) {
            let column = rng.usize(..n);
            let weight = rng.f32();
            matrix.extend([column as u32, weight.to_bits()]);
            sums[row] += vector[column] * weight;
        }
        matrix[row + 1] = matrix.len() as u32;
    }
    data(&matrix, &vector, Expected::Floats(sums))
}

pub fn transpose(n: usize) -> Data {
    let matrix = floats(1, n * n);
    let turned: Vec<f32> = (0..n * n).map(|i| matrix[i % n * n + i / n]).collect();
    data(&matrix, UNUSED, bits(&turned))
}

/// By Cooley and Tukey's halving, which is not the kernel's method.
fn transform(points: &[[f64; 2]], turns: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let count = points.len();
    if count == 1 {
        return points.to_vec();
    }
    let half = |first: usize| transform(&points[first..].iter().copied().step_by(2).collect::<Vec<_>>(), turns);
    let even = half(0);
    let odd = half(1);
    let joined = |k: usize| {
        let [cos, sin] = turns[k * turns.len() / count];
        let [even_x, even_y] = even[k % even.len()];
        let [odd_x, odd_y] = odd[k % odd.len()];
        [even_x + odd_x * cos - odd_y * sin, even_y + odd_x * sin + odd_y * cos]
    };
    (0..count).map(joined).collect()
}

pub fn fft(n: usize) -> Data {
    const POINTS: usize = 256;
    let angles = (0..POINTS).map(|k| -std::f64::consts::TAU * k as f64 / POINTS as f64);
    let turns: Vec<[f64; 2]> = angles.map(|angle| [angle.cos(), angle.sin()]).collect();
    let narrowed = |points: &[[f64; 2]]| points.as_flattened().iter().map(|&part| part as f32).collect::<Vec<_>>();
    // Small parts around zero keep the rounding of the sums far below the tolerance.
    let parts: Vec<f32> = floats(1, n * 2).iter().map(|part| (part - 0.5) / 4.0).collect();
    let points: Vec<[f64; 2]> = parts.as_chunks().0.iter().map(|point: &[f32; 2]| point.map(f64::from)).collect();
    let spectra = points.chunks(POINTS).flat_map(|signal| narrowed(&transform(signal, &turns)));
    data(&parts, &narrowed(&turns), Expected::Floats(spectra.collect()))
}

pub fn mandelbrot(n: usize) -> Data {
    const STEPS: u32 = 48;
    /// More than the roundings of one step in floats, with those of the point itself.
    const STEP_ERROR: f64 = 4e-6;
    let steps = |i: usize| {
        let cx = (i % n) as f64 * 3.0 / n as f64 - 2.25;
        let cy = (i / n) as f64 * 3.0 / n as f64 - 1.5;
        let mut z = [0.0f64; 2];
        let mut error = 0.0;
        for step in 0..STEPS {
            let [x, y] = z;
            let radius = (x * x + y * y).sqrt();
            if (radius - 2.0).abs() <= error + STEP_ERROR {
                return None;
            }
            if radius > 2.0 {
                return Some(step);
            }
            z = [x * x - y * y + cx, 2.0 * x * y + cy];
            error = error * (2.0 * radius + error) + STEP_ERROR;
        }
        Some(STEPS)
    };
    data(UNUSED, UNUSED, Expected::WhereKnown((0..n * n).map(steps).collect()))
}

pub fn tabulate(n: usize) -> Data {
    let height = |i: usize| 4.0 / (1.0 + ((i as f64 + 0.5) / n as f64).powi(2));
    data(UNUSED, UNUSED, Expected::Floats((0..n).map(|i| height(i) as f32).collect()))
}

pub fn roots(n: usize) -> Data {
    let p = floats(1, n);
    let q = floats(2, n);
    let both = |(&p, &q): (&f32, &f32)| {
        let middle = -f64::from(p) / 2.0;
        let distance = (middle * middle + f64::from(q)).sqrt();
        [(middle - distance) as f32, (middle + distance) as f32]
    };
    data(&p, &q, Expected::Floats(p.iter().zip(&q).flat_map(both).collect()))
}

pub fn life(n: usize) -> Data {
    let packed: Vec<u32> = words(n * n / 4).iter().map(|word| word & 0x01010101).collect();
    let cells: &[u8] = cast_slice(&packed);
    let around = |at: usize| [at.saturating_sub(1), at, (at + 1).min(n - 1)];
    let next = |i: usize| {
        let block: u8 = around(i / n).iter().flat_map(|y| around(i % n).map(|x| cells[y * n + x])).sum();
        u8::from(matches!((cells[i], block - cells[i]), (_, 3) | (1, 2)))
    };
    let word = |index: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| next(index * 4 + byte)));
    data(&packed, UNUSED, Expected::Bits((0..packed.len()).map(word).collect()))
}

pub fn hash_long(n: usize) -> Data {
    let scramble = |z: u64| {
        let z = (z ^ z >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d049bb133111eb);
        z ^ z >> 31
    };
    let keys: Vec<u64> = bytemuck::pod_collect_to_vec(&words(n * 8));
    let absorb = |hash: u64, &part: &u64| scramble(hash.rotate_left(23).wrapping_add(part));
    let hashes: Vec<u64> = (0..).zip(keys.chunks(4)).map(|(index, key)| key.iter().fold(index, absorb)).collect();
    data(&keys, UNUSED, Expected::Bits(cast_slice(&hashes).to_vec()))
}

pub fn scatter_add(n: usize) -> Data {
    let mut sums = vec![0.0; n / 16];
    let places: Vec<u32> = words(n).iter().map(|word| word % sums.len() as u32).collect();
    let values = sixteenths(2, n);
    places.iter().zip(&values).for_each(|(&place, value)| sums[place as usize] += value);
    data(&places, &values, bits(&sums))
}

pub fn dot_half(n: usize) -> Data {
    let matrix = sixteenths(1, n * n);
    let vector = sixteenths(2, n);
    let sums = matrix.chunks(n).map(|row| row.iter().zip(&vector).map(|(x, y)| x * y).sum());
    data(&halves(&matrix), &halves(&vector), Expected::Floats(sums.collect()))
}

pub fn blend_half(n: usize) -> Data {
    let above = sixteenths(1, n * 4);
    let below = sixteenths(2, n * 4);
    let channel = |i: usize| {
        let opacity = above[i | 3];
        ((above[i] * opacity + below[i] * (1.0 - opacity)) * 1.5 - 0.25).clamp(0.0, 1.0)
    };
    let blended: Vec<f32> = (0..n * 4).map(channel).collect();
    data(&halves(&above), &halves(&below), Expected::Bits(halves(&blended)))
}

pub fn cosine_double(n: usize) -> Data {
    let x = doubles(1, n);
    let y = doubles(2, n);
    data(&x, &y, Expected::Doubles(x.iter().zip(&y).map(|(x, &y)| x / x.hypot(y)).collect()))
}

pub fn scan_double(n: usize) -> Data {
    let values = doubles(1, n);
    let mut sums = values.clone();
    (0..n).filter(|i| i % 256 != 0).for_each(|i| sums[i] += sums[i - 1]);
    data(&values, UNUSED, Expected::Doubles(sums))
}

pub fn dot_bytes(n: usize) -> Data {
    let matrix = words(n * n / 4);
    let vector: Vec<u32> = words(n / 4).iter().map(|word| word.reverse_bits()).collect();
    let sum = |row: &[i8]| -> i32 {
        row.iter().zip(cast_slice::<_, i8>(&vector)).map(|(&x, &y)| i32::from(x) * i32::from(y)).sum()
    };
    data(&matrix, &vector, Expected::Bits(cast_slice(&matrix).chunks(n).map(|row| sum(row) as u32).collect()))
}

pub fn bin_weights(n: usize) -> Data {
    let samples = words(n);
    let weights = sixteenths(2, n);
    let work_items = n / 32;
    let mut sums = vec![0.0; work_items];
    (0..n).for_each(|i| sums[i % work_items / 256 * 256 + (samples[i] >> 24) as usize] += weights[i]);
    data(&samples, &weights, Expected::Floats(sums))
}

pub fn compact(n: usize) -> Data {
    let values = words(n);
    let parts = values.chunks(256).flat_map(|part| {
        let odd = part.iter().copied().filter(|value| value % 2 == 1);
        odd.chain(std::iter::repeat(0)).take(part.len())
    });
    data(&values, UNUSED, Expected::Bits(parts.collect()))
}
