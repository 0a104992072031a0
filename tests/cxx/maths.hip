/*!
[config]

[test]
kernel_name: of_floats
group_count: 1
local_size: 1
arg_out: 0 buffer float[16] 1.41332763 1.18470663 0.48713929 0.421875 1.15470054 0.35877067 0.711155634 \
    0.635148952 1.5625 2.75 2.25 1.41421356 0.773372648 1.0 0.498747493 1.5 tolerance 16 ulp
arg_in: 1 float 0.75

[test]
kernel_name: fast_forms
group_count: 1
local_size: 1
arg_out: 0 buffer float[5] 0.6816388 2.117 -0.2876821 0.25 0.6495191 tolerance 0.001
arg_in: 1 float 0.75

[test]
kernel_name: of_bits
group_count: 1
local_size: 1
arg_out: 0 buffer int[15] 4 20 5 15728640 225 1061158912 2 3 2147483647 -1 15728810 3850 0 240 -720
arg_in: 1 uint 240

[test]
kernel_name: mandelbrot
dimensions: 2
group_count: 2 2
local_size: 2 2
arg_out: 0 buffer int[16] 20 20 20 20 1 14 20 20 1 3 6 5 1 3 3 3

[test]
kernel_name: softmax
group_count: 1
local_size: 8
arg_in: 0 buffer float[8] repeat 3 1 4 1 5 9 2
arg_out: 0 buffer float[8] 0.00240283719 0.000325188651 0.00653158866 0.000325188651 0.0177546988 0.969373707 \
    0.000883954401 0.00240283719 tolerance 16 ulp
!*/
#include <cmath>
#include <hip/hip_fp16.h>

// OpenCL C has built-in functions of these names, and HIP leaves them to the program.
__device__ float clamp(float x, float low, float high) { return fminf(fmaxf(x, low), high); }
__device__ unsigned popcount(unsigned x) { return __popc(x); }

__global__ void of_floats(float *out, float x) {
    int exponent;
    float whole, sine, cosine;
    *out++ = sinf(x) + std::cos(x);
    *out++ = expf(x) * log1pf(x);
    *out++ = powf(x, 2.5f);
    *out++ = pow(x, 3);
    *out++ = rsqrtf(x);
    *out++ = atan2(x, 2);
    *out++ = erff(x);
    *out++ = tanhf(x);
    *out++ = fmaf(x, x, 1);
    const float fraction = frexpf(4 * x, &exponent);
    *out++ = fraction + exponent;
    const float rest = modff(3 * x, &whole);
    *out++ = rest + whole;
    *out++ = sqrt(2);
    *out++ = normcdff(x);
    *out++ = clamp(4 * x, 0, 1) + isnan(x) + isinf(x) + signbit(x);
    sincosf(x, &sine, &cosine);
    *out++ = sine * cosine;
    *out++ = __half2float(__hadd(__float2half(x), __float2half(x)));
}

__global__ void fast_forms(float *out, float x) {
    *out++ = __sinf(x);
    *out++ = __expf(x);
    *out++ = __logf(x);
    *out++ = __fdividef(x, 3);
    *out++ = __powf(x, 1.5f);
}

__global__ void of_bits(int *out, unsigned x) {
    *out++ = popcount(x);
    *out++ = __clz(x << 4);
    *out++ = __ffs(x);
    *out++ = __brev(x) >> 4;
    *out++ = __umulhi(x << 24, x);
    *out++ = __float_as_int(0.75f * __saturatef(x));
    *out++ = __float2int_rn(x - 237.5f);
    *out++ = __float2int_ru(x * 0.01f);
    *out++ = __float2int_rz(x * 1e30f);
    *out++ = __float2int_rd(x * -1e-3f);
    *out++ = __byte_perm(x, 0xaa, 0x1014);
    *out++ = __funnelshift_l(0xa0000000, x, 4);
    *out++ = min(0, x);
    *out++ = abs(-int(x));
    *out++ = __mul24(-int(x), 0x7f000003);
}

__global__ void mandelbrot(int *counts) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const float2 c = make_float2(-2 + 0.75f * column, 0.375f * row);
    float2 z = {0, 0};
    int count = 0;
    for (; count < 20 && z.x * z.x + z.y * z.y <= 4; count++) z = make_float2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    counts[row * 4 + column] = count;
}

__global__ void softmax(float *values) {
    __shared__ float shared[8];
    shared[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    float largest = -INFINITY;
    for (float value : shared) largest = fmaxf(largest, value);
    float sum = 0;
    for (float value : shared) sum += expf(value - largest);
    values[threadIdx.x] = expf(shared[threadIdx.x] - largest) / sum;
}
