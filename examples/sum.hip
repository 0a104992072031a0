// Adds up a buffer: each warp by shuffles, and the warps by an atomic.
__global__ void sum(float *total, const float *values) {
    float own = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int distance = warpSize / 2; distance > 0; distance /= 2) own += __shfl_down(own, distance);
    if (threadIdx.x % warpSize == 0) atomicAdd(total, own);
}
