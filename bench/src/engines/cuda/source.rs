//! Turns the benchmark's OpenCL C into CUDA, so that both sides run the same text.

const PRELUDE: &str = include_str!("../../../kernels/prelude.cuh");

/// The OpenCL extensions that the prelude stands in for. Arithmetic on halves needs a header that NVRTC does not have.
pub const EXTENSIONS: [&str; 6] = [
    "cl_ext_float_atomics",
    "cl_khr_fp64",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

/// What the prelude cannot do. A macro named `global` would break CUDA's own `__global__`, and C++ reads a vector
/// literal as a cast of a comma expression.
const REWRITES: [(&str, &str); 10] = [
    ("kernel void ", "extern \"C\" __global__ void "),
    ("\nfloat ", "\nstatic __device__ float "),
    ("\nfloat2 ", "\nstatic __device__ float2 "),
    ("\nulong ", "\nstatic __device__ ulong "),
    ("\nvoid ", "\nstatic __device__ void "),
    ("global ", ""),
    ("local ", "__shared__ "),
    ("(float2)(", "float2("),
    ("(float4)(", "float4("),
    (".xyz", ".xyz()"),
];

fn rewritten(opencl: &str) -> String {
    REWRITES.iter().fold(opencl.to_owned(), |text, (from, to)| text.replace(from, to))
}

pub fn from_opencl(opencl: &str) -> String {
    PRELUDE.to_owned() + &rewritten(&format!("\n{opencl}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workloads::WORKLOADS;

    #[test]
    fn keywords_are_rewritten_and_names_that_hold_them_are_not() {
        assert_eq!(
            rewritten("kernel void k(global const float4 *p) { local int a[2]; a[get_local_id(0)] = p[0].xyz; }"),
            "extern \"C\" __global__ void k(const float4 *p) { __shared__ int a[2]; a[get_local_id(0)] = p[0].xyz(); }"
        );
    }

    /// Such a literal may well compile, and then give every lane its last value.
    #[test]
    fn no_kernel_keeps_a_vector_literal() {
        for workload in &WORKLOADS {
            let cuda = rewritten(workload.source);
            assert!(cuda.contains(&format!("__global__ void {}(", workload.name)), "{cuda}");
            assert!(["2)(", "3)(", "4)(", "8)(", "16)("].iter().all(|literal| !cuda.contains(literal)), "{cuda}");
        }
    }
}
