/*!
[config]

[test]
kernel_name: histogram
group_count: 2
local_size: 32
arg_in: 0 buffer uint[10] repeat 0
arg_out: 0 buffer uint[10] 0 58 28 29 29 28 0 0 0 28
arg_in: 1 buffer uchar[200] repeat 3 1 4 1 5 9 2
arg_in: 2 int 200

[test]
kernel_name: each_update
group_count: 2
local_size: 8
arg_in: 0 buffer int[8] 100 100 5 5 -1 0 0 7
arg_out: 0 buffer int[8] 220 84 0 15 -65536 65535 0 3
arg_in: 1 buffer uint[2] 0 0
arg_out: 1 buffer uint[2] 1 4
arg_in: 2 buffer float[3] 0 0 0
arg_out: 2 buffer float[3] 8 -15 15
arg_in: 3 buffer double[1] 1
arg_out: 3 buffer double[1] 5
!*/
constexpr int BINS = 10;

__global__ void histogram(unsigned *bins, const unsigned char *values, int count) {
    __shared__ unsigned own_bins[BINS];
    if (threadIdx.x < BINS) own_bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x) {
        atomicAdd(&own_bins[values[i]], 1);
    }
    __syncthreads();
    if (threadIdx.x < BINS) atomicAdd(&bins[threadIdx.x], own_bins[threadIdx.x]);
}

__global__ void each_update(int *ints, unsigned *counters, float *floats, double *doubles) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&ints[0], i);
    atomicSub_system(&ints[1], 1);
    atomicMin(&ints[2], i);
    atomicMax(&ints[3], i);
    atomicAnd(&ints[4], ~(1 << i));
    atomicOr(&ints[5], 1 << i);
    atomicXor(&ints[6], i);
    atomicCAS(&ints[7], 7, 3);
    atomicInc(&counters[0], 4);
    atomicDec(&counters[1], 4);
    atomicAdd(&floats[0], 0.5f);
    atomicMin(&floats[1], -i);
    atomicMax(&floats[2], i);
    atomicAdd(doubles, 0.25);
}
