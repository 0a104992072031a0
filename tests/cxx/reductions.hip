/*!
[config]

[test]
kernel_name: sum_in_shared_memory
group_count: 4
local_size: 64
arg_out: 0 buffer int[4] 228 226 229 226
arg_in: 1 buffer int[256] repeat 3 1 4 1 5 9 2
arg_in: 2 buffer int[64] NULL

[test]
kernel_name: sum_by_shuffles
group_count: 2
local_size: 64
arg_in: 0 buffer float[1] 0
arg_out: 0 buffer float[1] 889
arg_in: 1 buffer float[250] repeat 3 1 4 1 5 9 2
arg_in: 2 int 250

[test]
kernel_name: largest_by_butterfly
group_count: 1
local_size: 64
arg_out: 0 buffer double[64] repeat 9.0
arg_in: 1 buffer double[64] repeat 1 9 4 -2

[test]
kernel_name: dot_product
group_count: 2
local_size: 32
arg_in: 0 buffer ulong[1] 0
arg_out: 0 buffer ulong[1] 1958505086976
arg_in: 1 buffer uint[64] repeat 3 1 4 1 5 9 2
arg_in: 2 buffer ulong[64] repeat 8589934592

[test]
kernel_name: sum_in_one_launch
group_count: 4
local_size: 32
arg_out: 0 buffer int[1] 454
arg_in: 1 buffer int[4] repeat 0
arg_in: 2 buffer int[128] repeat 3 1 4 1 5 9 2

[test]
kernel_name: count_by_votes
group_count: 1
local_size: 64
arg_in: 0 buffer int[4] repeat 0
arg_out: 0 buffer int[4] 27 27 64 1
arg_in: 1 buffer int[64] repeat 3 1 4 1 5 9 2
!*/
__global__ void sum_in_shared_memory(int *sums, const int *values) {
    extern __shared__ int partial[];
    const unsigned own = threadIdx.x;
    partial[own] = values[blockIdx.x * blockDim.x + own];
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (own < stride) partial[own] += partial[own + stride];
        __syncthreads();
    }
    if (own == 0) sums[blockIdx.x] = partial[0];
}

template <class T> __device__ T warp_sum(T value) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_down(value, distance);
    return value;
}

__global__ void sum_by_shuffles(float *total, const float *values, int count) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x) sum += values[i];
    sum = warp_sum(sum);
    if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

__global__ void largest_by_butterfly(double *largest, const double *values) {
    double own = values[threadIdx.x];
    for (int mask = 1; mask < warpSize; mask *= 2) own = fmax(own, __shfl_xor(own, mask));
    largest[threadIdx.x] = own;
}

__global__ void dot_product(unsigned long long *total, const unsigned *a, const unsigned long long *b) {
    __shared__ unsigned long long of_warps[32];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned long long sum = warp_sum(a[i] * b[i]);
    if (__lane_id() == 0) of_warps[threadIdx.x / warpSize] = sum;
    __syncthreads();
    if (threadIdx.x * warpSize < blockDim.x) atomicAdd(total, of_warps[threadIdx.x]);
}

__device__ unsigned finished_blocks = 0;

// The block that finishes last adds up what all have found.
__global__ void sum_in_one_launch(int *total, int *sums, const int *values) {
    atomicAdd(&sums[blockIdx.x], values[blockIdx.x * blockDim.x + threadIdx.x]);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        int sum = 0;
        for (unsigned block = 0; block < gridDim.x; block++) sum += atomicOr(&sums[block], 0);
        *total = sum;
    }
}

__global__ void count_by_votes(int *counts, const int *values) {
    const int own = values[threadIdx.x];
    const unsigned long long ballot = __ballot(own > 3);
    if (__lane_id() == 0) atomicAdd(&counts[0], __popcll(ballot));
    const int in_block = __syncthreads_count(own > 3);
    atomicAdd(&counts[2], __all(own > 0) && !__any(own > 9));
    const bool has_nine = __syncthreads_or(own == 9);
    if (threadIdx.x == 0) counts[1] = in_block, counts[3] = has_nine;
}
