//! The kernels of the benchmark. Each takes an output, two inputs and a size, and has a model to check it by.

pub struct Workload {
    pub name: &'static str,
    pub global: [u64; 2],
    pub local: [u32; 2],
    pub size: usize,
    pub input_length: usize,
    pub model: fn(&[f32], &[f32], usize) -> Vec<f32>,
}

pub const WORKLOADS: [Workload; 5] = [
    Workload { name: "saxpy", global: [1 << 22, 1], local: [256, 1], size: 0, input_length: 1 << 22, model: saxpy },
    Workload { name: "stencil", global: [2048; 2], local: [16; 2], size: 2048, input_length: 1 << 22, model: stencil },
    Workload { name: "sgemm", global: [256; 2], local: [16; 2], size: 256, input_length: 1 << 16, model: sgemm },
    Workload {
        name: "reduction",
        global: [1 << 20, 1],
        local: [256, 1],
        size: 0,
        input_length: 1 << 20,
        model: reduction,
    },
    Workload { name: "sort", global: [1 << 15, 1], local: [64, 1], size: 0, input_length: 1 << 20, model: sort },
];

fn saxpy(x: &[f32], y: &[f32], _: usize) -> Vec<f32> {
    x.iter().zip(y).map(|(x, y)| 2.5 * x + y).collect()
}

fn stencil(grid: &[f32], _: &[f32], n: usize) -> Vec<f32> {
    let is_edge = |i: usize| [i % n, i / n].iter().any(|&place| place == 0 || place == n - 1);
    let smoothed = |i: usize| 0.2 * [i, i - 1, i + 1, i - n, i + n].map(|place| grid[place]).iter().sum::<f32>();
    (0..n * n).map(|i| if is_edge(i) { grid[i] } else { smoothed(i) }).collect()
}

fn sgemm(a: &[f32], b: &[f32], n: usize) -> Vec<f32> {
    (0..n * n).map(|i| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum()).collect()
}

fn reduction(values: &[f32], _: &[f32], _: usize) -> Vec<f32> {
    values.chunks(256).map(|group| group.iter().sum()).collect()
}

fn sort(values: &[f32], _: &[f32], _: usize) -> Vec<f32> {
    let mut sorted = values.to_vec();
    sorted.chunks_mut(32).for_each(|run| run.sort_by(f32::total_cmp));
    sorted
}
