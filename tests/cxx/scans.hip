/*!
[config]

[test]
kernel_name: scan_by_doubling
group_count: 1
local_size: 32
arg_in: 0 buffer int[32] repeat 3 1 4 1 5 9 2
arg_out: 0 buffer int[32] 3 4 8 9 14 23 25 28 29 33 34 39 48 50 53 54 58 59 64 73 75 78 79 83 84 89 98 100 103 \
    104 108 109

[test]
kernel_name: scan_by_sweeps
group_count: 1
local_size: 16
arg_in: 0 buffer int[32] repeat 3 1 4 1 5 9 2
arg_out: 0 buffer int[32] 0 3 4 8 9 14 23 25 28 29 33 34 39 48 50 53 54 58 59 64 73 75 78 79 83 84 89 98 100 103 \
    104 108
arg_in: 1 buffer int[32] NULL

[test]
kernel_name: scan_by_shuffles
group_count: 1
local_size: 32
arg_in: 0 buffer int[32] repeat 3 1 4 1 5 9 2
arg_out: 0 buffer int[32] 3 4 8 9 14 23 25 28 29 33 34 39 48 50 53 54 58 59 64 73 75 78 79 83 84 89 98 100 103 \
    104 108 109

[test]
kernel_name: bitonic_sort
group_count: 1
local_size: 32
arg_in: 0 buffer int[32] 0 11 22 1 12 23 2 13 24 3 14 25 4 15 26 5 16 27 6 17 28 7 18 29 8 19 30 9 20 31 10 21
arg_out: 0 buffer int[32] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
!*/
__global__ void scan_by_doubling(int *values) {
    __shared__ int sums[2][32];
    const int own = threadIdx.x;
    int side = 0;
    sums[side][own] = values[own];
    __syncthreads();
    for (int distance = 1; distance < 32; distance *= 2, side ^= 1) {
        sums[side ^ 1][own] = sums[side][own] + (own >= distance ? sums[side][own - distance] : 0);
        __syncthreads();
    }
    values[own] = sums[side][own];
}

// Two arrays of no stated size are the same memory.
extern __shared__ int tree[];

__device__ void clear_root(int count) {
    extern __shared__ float as_floats[];
    as_floats[count - 1] = 0;
}

__global__ void scan_by_sweeps(int *values) {
    const int own = threadIdx.x;
    const int count = 2 * blockDim.x;
    tree[2 * own] = values[2 * own];
    tree[2 * own + 1] = values[2 * own + 1];
    for (int step = 1; step < count; step *= 2) {
        __syncthreads();
        const int right = 2 * step * (own + 1) - 1;
        if (right < count) tree[right] += tree[right - step];
    }
    if (own == 0) clear_root(count);
    for (int step = count / 2; step > 0; step /= 2) {
        __syncthreads();
        const int right = 2 * step * (own + 1) - 1;
        if (right < count) {
            const int left = tree[right - step];
            tree[right - step] = tree[right];
            tree[right] += left;
        }
    }
    __syncthreads();
    values[2 * own] = tree[2 * own];
    values[2 * own + 1] = tree[2 * own + 1];
}

__global__ void scan_by_shuffles(int *values) {
    __shared__ int of_warps[32];
    const int lane = threadIdx.x % warpSize;
    const int warp = threadIdx.x / warpSize;
    int sum = values[threadIdx.x];
    for (int distance = 1; distance < warpSize; distance *= 2) {
        const int before = __shfl_up(sum, distance);
        if (lane >= distance) sum += before;
    }
    if (lane == warpSize - 1) of_warps[warp] = sum;
    __syncthreads();
    for (int earlier = 0; earlier < warp; earlier++) sum += of_warps[earlier];
    values[threadIdx.x] = sum;
}

__global__ void bitonic_sort(int *values) {
    const unsigned own = threadIdx.x;
    for (unsigned size = 2; size <= blockDim.x; size *= 2) {
        for (unsigned distance = size / 2; distance > 0; distance /= 2) {
            const unsigned other = own ^ distance;
            if (other > own && (values[own] > values[other]) == !(own & size)) {
                const int kept = values[own];
                values[own] = values[other];
                values[other] = kept;
            }
            __syncthreads();
        }
    }
}
