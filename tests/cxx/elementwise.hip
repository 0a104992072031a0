/*!
[config]

[test]
kernel_name: vector_add
group_count: 2
local_size: 8
arg_out: 0 buffer float[13] 3.5 1.5 4.5 1.5 5.5 9.5 2.5 3.5 1.5 4.5 1.5 5.5 9.5
arg_in: 1 buffer float[13] repeat 3 1 4 1 5 9 2
arg_in: 2 buffer float[13] repeat 0.5
arg_in: 3 int 13

[test]
kernel_name: saxpy
group_count: 2
local_size: 4
arg_in: 0 ulong 21
arg_in: 1 float 2
arg_in: 2 buffer float[21] repeat 3 1 4 1 5 9 2
arg_in: 3 buffer float[21] repeat 1
arg_out: 3 buffer float[21] repeat 7 3 9 3 11 19 5

[test]
kernel_name: relu<float>
group_count: 1
local_size: 4
arg_in: 0 buffer float[4] -1 2 -3 4
arg_out: 0 buffer float[4] 0 2 0 4
arg_in: 1 uchar 0

[test]
kernel_name: relu<int>
group_count: 1
local_size: 4
arg_in: 0 buffer int[4] -8 2 -16 4
arg_out: 0 buffer int[4] -1 2 -2 4
arg_in: 1 uchar 1

[test]
kernel_name: grayscale
dimensions: 2
group_count: 2 1
local_size: 2 2
arg_out: 0 buffer uchar[6] 76 123 255 76 123 255
arg_in: 1 buffer uchar[18] repeat 255 0 0 10 200 30 255 255 255
arg_in: 2 int 3
arg_in: 3 int 2

[test]
kernel_name: scale_by_fours
group_count: 1
local_size: 2
arg_in: 0 buffer float[8] 0 1 2 3 4 5 6 7
arg_out: 0 buffer float[8] 1 4 7 10 9 12 15 18
arg_in: 1 float 2

[test]
kernel_name: coordinates
dimensions: 3
group_count: 2 1 2
local_size: 1 2 1
arg_out: 0 buffer uint[8] 4 14 104 114 1004 1014 1104 1114
!*/
#include <hip/hip_runtime.h>

__global__ void vector_add(float *sum, const float *a, const float *b, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) sum[i] = a[i] + b[i];
}

extern "C" __global__ void __launch_bounds__(256) saxpy(size_t count, float a, const float *__restrict__ x, float *y) {
    for (size_t i = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x; i < count; i += blockDim.x * gridDim.x) {
        y[i] = a * __ldg(x + i) + y[i];
    }
}

template <class T> __global__ void relu(T *values, bool is_leaky) {
    T &own = values[threadIdx.x];
    own = max(own, is_leaky ? own / 8 : T(0));
}
template __global__ void relu<float>(float *, bool);
template __global__ void relu<int>(int *, bool);

__global__ void grayscale(unsigned char *gray, const uchar3 *pixels, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const uchar3 pixel = pixels[y * width + x];
    gray[y * width + x] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
}

__global__ void scale_by_fours(float4 *values, float factor) {
    values[threadIdx.x] = factor * values[threadIdx.x] + make_float4(1, 2, 3, 4);
}

__global__ void coordinates(unsigned *out) {
    const dim3 grid = gridDim;
    const uint3 block = blockIdx;
    const unsigned place = (block.z * grid.x + block.x) * blockDim.y + threadIdx.y;
    out[place] = 1000 * block.z + 100 * block.x + 10 * threadIdx.y + grid.x * grid.y * grid.z;
}
