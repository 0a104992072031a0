// As much of OpenCL C as the benchmark's kernels use, in CUDA or HIP. src/engines/cuda/source.rs rewrites the keywords.

#define BUILT_IN static __device__ __forceinline__

typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef float atomic_float;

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
BUILT_IN uint atomic_cmpxchg(volatile uint *place, uint old, uint value) { return atomicCAS((uint *)place, old, value); }
BUILT_IN uint as_uint(float x) { return __float_as_uint(x); }
BUILT_IN float as_float(uint bits) { return __uint_as_float(bits); }
BUILT_IN int clamp(int x, int low, int high) { return min(max(x, low), high); }
BUILT_IN uchar convert_uchar_sat(int x) { return clamp(x, 0, 255); }
BUILT_IN uint rotate(uint x, uint count) { return __funnelshift_l(x, x, count); }
BUILT_IN ulong rotate(ulong x, ulong count) { return x << (count & 63) | x >> (-count & 63); }
BUILT_IN int dot_4x8packed_ss_int(uint x, uint y) { return __dp4a((int)x, (int)y, 0); }

// The kernels' atomics are relaxed, and the plain accesses are kept apart from them by barriers.
#define atomic_init(place, value) (*(place) = (value))
#define atomic_load_explicit(place, order, scope) (*(place))
#define atomic_fetch_add_explicit(place, value, order, scope) atomicAdd(place, value)

// A sub-group is a warp. The kernels that use them have work-groups of one row of whole warps.
#ifdef __VULCLAN_HIP__
#define WARP uint(warpSize)
#else
#define WARP 32u
#endif
#define ALL_LANES 0xffffffffu

BUILT_IN uint get_sub_group_size() { return WARP; }
BUILT_IN uint get_num_sub_groups() { return blockDim.x / WARP; }
BUILT_IN uint get_sub_group_id() { return threadIdx.x / WARP; }
BUILT_IN uint get_sub_group_local_id() { return threadIdx.x % WARP; }
BUILT_IN uint sub_group_shuffle_up(uint x, uint distance) { return __shfl_up_sync(ALL_LANES, x, distance); }
BUILT_IN uint4 sub_group_ballot(int vote) { return make_uint4(__ballot_sync(ALL_LANES, vote), 0, 0, 0); }
BUILT_IN uint sub_group_ballot_bit_count(uint4 votes) { return __popc(votes.x); }
BUILT_IN uint sub_group_ballot_exclusive_scan(uint4 votes)
{
    return __popc(votes.x & ((1u << get_sub_group_local_id()) - 1));
}
BUILT_IN float sub_group_reduce_add(float x)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        x += __shfl_xor_sync(ALL_LANES, x, distance);
    return x;
}

// CUDA's own vectors have no operators or constructors. The alignments let a vector move in one access.
struct __align__(8) Float2 {
    float x, y;
    Float2() = default;
    __device__ Float2(float x, float y) : x(x), y(y) {}
    __device__ Float2 operator+(Float2 other) const { return Float2(x + other.x, y + other.y); }
    __device__ Float2 operator-(Float2 other) const { return Float2(x - other.x, y - other.y); }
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
BUILT_IN float dot(Float4 a, Float4 b) { return dot(a.xyz(), b.xyz()) + a.w * b.w; }

// Halves are only stored.
struct half {
    unsigned short bits;
};

BUILT_IN float widened(unsigned short bits)
{
#ifdef __VULCLAN_HIP__
    return __builtin_bit_cast(_Float16, bits);
#else
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
#endif
}

// The kernel's rows start at multiples of eight bytes, which a CUDA program would make use of.
BUILT_IN Float4 vload_half4(size_t index, const half *start)
{
    ushort4 bits = ((const ushort4 *)start)[index];
    return Float4(Float3(widened(bits.x), widened(bits.y), widened(bits.z)), widened(bits.w));
}

#define float2 Float2
#define float3 Float3
#define float4 Float4

