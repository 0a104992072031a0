//! The kernels of the benchmark. Each takes an output, two inputs and a size `n`.

use anyhow::{Context, Result, bail};

use crate::models::{self, Data, Expected};

/// The sums of the kernels and of the models are taken in different orders.
const TOLERANCE: f32 = 1e-5;
const DOUBLE_TOLERANCE: f64 = 1e-13;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Scale {
    Interpreter,
    Cpu,
    Gpu,
}

pub struct Workload {
    pub name: &'static str,
    pub source: &'static str,
    pub glsl: &'static str,
    /// `n` at each scale.
    sizes: [usize; 3],
    /// How many of `n` one work-item takes, along each side.
    share: usize,
    /// With several rows, the launch is a square.
    pub local: [usize; 2],
    model: fn(usize) -> Data,
    /// The OpenCL extensions that it uses.
    needs: &'static [&'static str],
    pub build_options: &'static str,
}

impl Workload {
    const fn needing(self, needs: &'static [&'static str]) -> Workload {
        Workload { needs, ..self }
    }

    /// For extensions that OpenCL C 1.2 does not have.
    const fn needing_in_3_0(self, needs: &'static [&'static str]) -> Workload {
        Workload { needs, build_options: "-cl-std=CL3.0", ..self }
    }

    /// What it needs beyond these extensions, if anything.
    pub fn lacking(&self, offered: &[&str]) -> Option<String> {
        self.needs.iter().find(|needed| !offered.contains(needed)).map(|&needed| needed.into())
    }
}

macro_rules! workload {
    ($name:ident, $model:ident, $sizes:expr, $share:expr, $local:expr) => {
        Workload {
            name: stringify!($name),
            source: include_str!(concat!("../kernels/", stringify!($name), ".cl")),
            glsl: concat!(
                include_str!("../kernels/prelude.glsl"),
                include_str!(concat!("../kernels/", stringify!($name), ".comp"))
            ),
            sizes: $sizes,
            share: $share,
            local: $local,
            model: models::$model,
            needs: &[],
            build_options: "",
        }
    };
}

pub static WORKLOADS: [Workload; 31] = [
    workload!(saxpy, saxpy, [1 << 16, 1 << 22, 65535 * 256], 1, [256, 1]),
    workload!(stencil, stencil, [256, 1536, 8192], 1, [16, 16]),
    workload!(sgemm_tiled, sgemm, [48, 192, 1024], 1, [16, 16]),
    workload!(sgemm_naive, sgemm, [48, 192, 1024], 1, [16, 16]),
    workload!(reduction, reduction, [1 << 14, 1 << 19, 65535 * 256], 1, [256, 1]),
    workload!(scan, scan, [1 << 13, 1 << 18, 65535 * 256], 1, [256, 1]),
    workload!(histogram, histogram, [1 << 17, 1 << 22, 1 << 26], 32, [256, 1]),
    workload!(nbody, nbody, [256, 3072, 1 << 14], 1, [64, 1]),
    workload!(options, options, [1 << 14, 1 << 21, 65535 * 256], 1, [256, 1]),
    workload!(sha1, sha1, [1 << 10, 1 << 18, 65535 * 64], 1, [64, 1]),
    workload!(sort, sort, [1 << 14, 1 << 19, 1 << 24], 32, [64, 1]),
    workload!(blur, blur, [128, 1024, 8192], 1, [16, 16]),
    workload!(gather, gather, [1 << 13, 1 << 17, 65535 * 64], 1, [64, 1]),
    workload!(sgemm_blocked, sgemm, [64, 256, 2048], 4, [16, 16]),
    workload!(transpose, transpose, [128, 1024, 8192], 1, [16, 16]),
    workload!(fft, fft, [1 << 11, 1 << 18, 1 << 22], 4, [64, 1]),
    workload!(mandelbrot, mandelbrot, [48, 768, 4096], 1, [16, 16]),
    workload!(tabulate, tabulate, [1 << 14, 1 << 22, 65535 * 256], 1, [256, 1]),
    workload!(roots, roots, [1 << 14, 1 << 21, 65535 * 256], 1, [256, 1]),
    workload!(life, life, [128, 1024, 8192], 1, [16, 16]),
    workload!(hash_long, hash_long, [1 << 13, 1 << 19, 1 << 23], 1, [256, 1]),
    workload!(scatter_add, scatter_add, [1 << 13, 1 << 19, 65535 * 256], 1, [256, 1]),
    workload!(dot_half, dot_half, [256, 2048, 8192], 1, [64, 1]),
    workload!(blend_half, blend_half, [1 << 13, 1 << 20, 1 << 22], 1, [256, 1]).needing(&["cl_khr_fp16"]),
    workload!(cosine_double, cosine_double, [1 << 14, 1 << 21, 65535 * 256], 1, [256, 1]).needing(&["cl_khr_fp64"]),
    workload!(scan_double, scan_double, [1 << 13, 1 << 18, 65535 * 256], 1, [256, 1]).needing(&["cl_khr_fp64"]),
    workload!(dot_bytes, dot_bytes, [256, 2048, 16384], 1, [64, 1]).needing_in_3_0(&["cl_khr_integer_dot_product"]),
    workload!(bin_weights, bin_weights, [1 << 15, 1 << 20, 1 << 26], 32, [256, 1])
        .needing_in_3_0(&["cl_ext_float_atomics"]),
    workload!(reduce_subgroup, reduction, [1 << 14, 1 << 20, 65535 * 256], 1, [256, 1])
        .needing_in_3_0(&["cl_khr_subgroups"]),
    workload!(scan_shuffle, scan, [1 << 13, 1 << 19, 65535 * 256], 1, [256, 1])
        .needing_in_3_0(&["cl_khr_subgroups", "cl_khr_subgroup_shuffle_relative"]),
    workload!(compact, compact, [1 << 13, 1 << 19, 65535 * 256], 1, [256, 1])
        .needing_in_3_0(&["cl_khr_subgroups", "cl_khr_subgroup_ballot"]),
];

pub static EMPTY: Workload = workload!(empty, empty, [1; 3], 1, [1, 1]);

/// A workload at one size, with its data.
pub struct Task {
    pub workload: &'static Workload,
    pub n: i32,
    pub global: [usize; 2],
    pub data: Data,
}

impl Task {
    pub fn new(name: &str, scale: Scale) -> Result<Task> {
        let workload = WORKLOADS.iter().chain([&EMPTY]).find(|workload| workload.name == name);
        let workload = workload.with_context(|| format!("there is no kernel `{name}`"))?;
        let n = workload.sizes[scale as usize];
        let side = n / workload.share;
        let global = [side, if workload.local[1] > 1 { side } else { 1 }];
        Ok(Task { workload, n: n as i32, global, data: (workload.model)(n) })
    }

    /// What the output holds before a launch.
    pub fn blank(&self) -> Vec<u32> {
        match &self.data.expected {
            Expected::Bits(words) => vec![0; words.len()],
            Expected::Floats(values) => vec![f32::NAN.to_bits(); values.len()],
            Expected::Doubles(values) => vec![u32::MAX; values.len() * 2],
            Expected::WhereKnown(words) => vec![u32::MAX; words.len()],
        }
    }

    pub fn check(&self, output: &[u32]) -> Result<()> {
        let is_right = |index: usize| match &self.data.expected {
            Expected::Bits(words) => output[index] == words[index],
            Expected::Floats(values) => {
                (f32::from_bits(output[index]) - values[index]).abs() <= values[index].abs().max(1.0) * TOLERANCE
            }
            Expected::Doubles(values) => {
                let found: f64 = bytemuck::cast([output[index & !1], output[index | 1]]);
                (found - values[index / 2]).abs() <= values[index / 2].abs().max(1.0) * DOUBLE_TOLERANCE
            }
            Expected::WhereKnown(words) => words[index].is_none_or(|word| output[index] == word),
        };
        match (0..self.blank().len()).find(|&index| !is_right(index)) {
            Some(index) => bail!("word {index} of the result is wrong"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Write, stderr};

    use super::*;
    use crate::engines::{Engine, Glsl, Library};
    use crate::kit::Kit;

    #[test]
    fn each_kernel_and_its_glsl_version_give_the_models_result_and_a_blank_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let kit = Kit::make(folder.path(), &WORKLOADS.each_ref()).unwrap();
        let engines: [Box<dyn Engine>; 2] =
            [Box::new(Library::open(vulclan_runtime::Device::open().unwrap())), Box::new(Glsl::open().unwrap())];
        for workload in &WORKLOADS {
            let task = Task::new(workload.name, Scale::Interpreter).unwrap();
            assert!(task.check(&task.blank()).is_err(), "{}", workload.name);
            for engine in &engines {
                match engine.lacking(workload) {
                    // The test harness hides what `eprintln!` prints.
                    Some(lacking) => _ = writeln!(stderr(), "NOT RUN: {}, for want of {lacking}", workload.name),
                    None => engine.load(&task, &kit).unwrap().check(&task).expect(workload.name),
                }
            }
        }
    }
}
