/*!
[config]

[test]
kernel_name: sum_with_masks
group_count: 1
local_size: 64
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 228
arg_in: 1 buffer int[64] repeat 3 1 4 1 5 9 2

[test]
kernel_name: parts_of_a_warp
group_count: 1
local_size: 8
arg_out: 0 buffer int[32] 2 0 2 1 2 0 3 0 2 1 2 3 2 2 3 2 6 4 6 5 6 4 7 4 6 5 6 7 6 6 7 6

[test]
kernel_name: compact
group_count: 1
local_size: 32
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 4
arg_in: 1 buffer int[5] repeat 0
arg_out: 1 buffer int[5] 9 9 9 9 0
arg_in: 2 buffer int[32] repeat 3 1 4 1 5 9 2
!*/
#include <cuda_runtime.h>
#include <stdio.h>

constexpr unsigned ALL = 0xffffffff;

// CUDA's programs define what HIP's header has.
__device__ int4 operator+(int4 a, int4 b) { return make_int4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w); }

__global__ void sum_with_masks(int *total, const int *values) {
    int sum = values[threadIdx.x];
    for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(ALL, sum, distance);
    __syncwarp();
    if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

__global__ void parts_of_a_warp(int4 *out) {
    const int own = threadIdx.x;
    const int4 first = make_int4(__shfl_sync(ALL, own, 6, 4), __shfl_up_sync(ALL, own, 1, 4), 0, 0);
    const int4 second = make_int4(0, 0, __shfl_down_sync(ALL, own, 2, 4), __shfl_xor_sync(ALL, own, 1, 4));
    out[own] = first + second;
}

// One lane reserves room for all of its warp.
__global__ void compact(int *count, int *kept, const int *values) {
    const int own = values[threadIdx.x];
    const unsigned lane = threadIdx.x % warpSize;
    const unsigned keepers = __ballot_sync(ALL, own == 9);
    int start = 0;
    if (lane == 0) start = atomicAdd(count, __popc(keepers));
    start = __shfl_sync(ALL, start, 0);
    if (own == 9) kept[start + __popc(keepers & ((1u << lane) - 1))] = own;
}
