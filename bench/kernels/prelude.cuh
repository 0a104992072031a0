// As much of OpenCL C as the benchmark's kernels use, in CUDA. src/engines/cuda/source.rs rewrites the keywords.

#define BUILT_IN static __device__ __forceinline__

typedef unsigned char uchar;
typedef unsigned int uint;

// No launch has more than two dimensions or 2^32 work-items, so IDs are computed in 32 bits, as CUDA programs do.
BUILT_IN size_t get_local_id(int axis) { return axis ? threadIdx.y : threadIdx.x; }
BUILT_IN size_t get_group_id(int axis) { return axis ? blockIdx.y : blockIdx.x; }
BUILT_IN size_t get_global_size(int axis) { return axis ? gridDim.y * blockDim.y : gridDim.x * blockDim.x; }
BUILT_IN size_t get_global_id(int axis)
{
    return axis ? blockIdx.y * blockDim.y + threadIdx.y : blockIdx.x * blockDim.x + threadIdx.x;
}

#define barrier(fences) __syncthreads()

BUILT_IN uint atomic_add(uint *place, uint value) { return atomicAdd(place, value); }
BUILT_IN uint atomic_inc(uint *place) { return atomicAdd(place, 1u); }
BUILT_IN float as_float(uint bits) { return __uint_as_float(bits); }
BUILT_IN int clamp(int x, int low, int high) { return min(max(x, low), high); }
BUILT_IN uchar convert_uchar_sat(int x) { return clamp(x, 0, 255); }
BUILT_IN uint rotate(uint x, uint count) { return __funnelshift_l(x, x, count); }

// CUDA's own vectors have no operators or constructors. The alignments let a vector move in one access.
struct __align__(8) Float2 {
    float x, y;
    __device__ Float2(float x, float y) : x(x), y(y) {}
};

struct Float3 {
    float x, y, z;
    __device__ Float3(float all) : x(all), y(all), z(all) {}
    __device__ Float3(float x, float y, float z) : x(x), y(y), z(z) {}
    __device__ Float3 operator-(Float3 other) const { return Float3(x - other.x, y - other.y, z - other.z); }
    __device__ Float3 operator*(float factor) const { return Float3(x * factor, y * factor, z * factor); }
    __device__ Float3 operator/(float divisor) const { return Float3(x / divisor, y / divisor, z / divisor); }
    __device__ void operator+=(Float3 other) { *this = Float3(x + other.x, y + other.y, z + other.z); }
};

struct __align__(16) Float4 {
    float x, y, z, w;
    __device__ Float4(Float3 first, float w) : x(first.x), y(first.y), z(first.z), w(w) {}
    __device__ Float3 xyz() const { return Float3(x, y, z); }
};

BUILT_IN float dot(Float3 a, Float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

#define float2 Float2
#define float3 Float3
#define float4 Float4

