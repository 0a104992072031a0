/*!
[config]

[test]
kernel_name: transpose_naively
dimensions: 2
group_count: 2 2
local_size: 4 4
arg_out: 0 buffer float[64] 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 \
    3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3
arg_in: 1 buffer float[64] repeat 3 1 4 1 5 9 2
arg_in: 2 int 8

[test]
kernel_name: transpose_by_tiles
dimensions: 2
group_count: 2 2
local_size: 4 4
arg_out: 0 buffer float[64] 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 \
    3 1 4 1 5 9 2 3 1 4 1 5 9 2 3 1 4 1 5 9 2 3
arg_in: 1 buffer float[64] repeat 3 1 4 1 5 9 2
arg_in: 2 int 8

[test]
kernel_name: multiply_naively
dimensions: 2
group_count: 2 2
local_size: 4 4
arg_out: 0 buffer float[64] 104 139 91 142 84 104 139 91 95 119 86 100 120 95 119 86 113 96 150 101 120 113 96 \
    150 153 70 120 107 70 153 70 120 154 104 108 161 73 154 104 108 166 130 135 162 87 166 130 135 140 92 85 152 \
    71 140 92 85 104 139 91 142 84 104 139 91
arg_in: 1 buffer float[64] repeat 3 1 4 1 5 9 2
arg_in: 2 buffer float[64] repeat 2 7 1 8 2
arg_in: 3 int 8

[test]
kernel_name: multiply_by_tiles<4>
dimensions: 2
group_count: 2 2
local_size: 4 4
arg_out: 0 buffer float[64] 104 139 91 142 84 104 139 91 95 119 86 100 120 95 119 86 113 96 150 101 120 113 96 \
    150 153 70 120 107 70 153 70 120 154 104 108 161 73 154 104 108 166 130 135 162 87 166 130 135 140 92 85 152 \
    71 140 92 85 104 139 91 142 84 104 139 91
arg_in: 1 buffer float[64] repeat 3 1 4 1 5 9 2
arg_in: 2 buffer float[64] repeat 2 7 1 8 2
arg_in: 3 int 8

[test]
kernel_name: convolve
group_count: 2
local_size: 8
arg_out: 0 buffer float[16] 1.75 2.25 2.5 2.75 5.0 6.25 4.0 2.25 2.25 2.5 2.75 5.0 6.25 4.0 2.25 1.25
arg_in: 1 buffer float[16] repeat 3 1 4 1 5 9 2
arg_in: 2 int 16

[test]
kernel_name: multiply_sparse
group_count: 1
local_size: 3
arg_out: 0 buffer float[3] 70 0 60
arg_in: 1 buffer int[4] 0 2 2 3
arg_in: 2 buffer int[3] 0 2 1
arg_in: 3 buffer float[3] 1 2 3
arg_in: 4 buffer float[3] 10 20 30
!*/
constexpr int TILE = 4;

__global__ void transpose_naively(float *out, const float *in, int size) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    out[x * size + y] = in[y * size + x];
}

__global__ void transpose_by_tiles(float *out, const float *in, int size) {
    __shared__ float tile[TILE][TILE + 1];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * TILE + threadIdx.y) * size + blockIdx.x * TILE + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * TILE + threadIdx.y) * size + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void multiply_naively(float *c, const float *a, const float *b, int size) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < size; k++) sum += a[row * size + k] * b[k * size + column];
    c[row * size + column] = sum;
}

template <int Tile> __global__ void multiply_by_tiles(float *c, const float *a, const float *b, int size) {
    __shared__ float of_a[Tile][Tile];
    __shared__ float of_b[Tile][Tile];
    const int column = blockIdx.x * Tile + threadIdx.x;
    const int row = blockIdx.y * Tile + threadIdx.y;
    float sum = 0;
    for (int start = 0; start < size; start += Tile) {
        of_a[threadIdx.y][threadIdx.x] = a[row * size + start + threadIdx.x];
        of_b[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * size + column];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < Tile; k++) sum += of_a[threadIdx.y][k] * of_b[k][threadIdx.x];
        __syncthreads();
    }
    c[row * size + column] = sum;
}
template __global__ void multiply_by_tiles<TILE>(float *, const float *, const float *, int);

__constant__ float weights[3] = {0.25f, 0.5f, 0.25f};

__global__ void convolve(float *out, const float *in, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 3; k++) {
        const int source = i + k - 1;
        if (source >= 0 && source < count) sum += weights[k] * in[source];
    }
    out[i] = sum;
}

__global__ void multiply_sparse(float *y, const int *row_starts, const int *columns, const float *values, const float *x) {
    float sum = 0;
    for (int i = row_starts[threadIdx.x]; i < row_starts[threadIdx.x + 1]; i++) sum += values[i] * x[columns[i]];
    y[threadIdx.x] = sum;
}
