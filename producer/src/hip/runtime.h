// What HIP and CUDA give to device code, on top of OpenCL C's built-in functions. Those are declared with `__cl_` in
// front of their names, so that a program may have functions of its own called `clamp` or `barrier`.
#ifndef __VULCLAN_HIP__
#define __VULCLAN_HIP__ 1

#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// With no lines of its own, a function of this header counts as part of the line that calls it.
#define __VULCLAN_FUNCTION __device__ inline __attribute__((nodebug))
#define __VULCLAN_ANYWHERE __host__ __VULCLAN_FUNCTION

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#include <vulclan/vectors.h>

// Threads and blocks

struct dim3 {
    uint x, y, z;
    __VULCLAN_ANYWHERE constexpr dim3(uint x = 1, uint y = 1, uint z = 1) : x(x), y(y), z(z) {}
    __VULCLAN_ANYWHERE constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
    __VULCLAN_ANYWHERE constexpr operator uint3() const { return {x, y, z}; }
};

#define __VULCLAN_COORDINATES(name, query)                                                  \
    __device__ size_t __cl_##query(uint);                                                   \
    struct __vulclan_##name {                                                               \
        __VULCLAN_FUNCTION static uint get_x() { return __cl_##query(0); }                  \
        __VULCLAN_FUNCTION static uint get_y() { return __cl_##query(1); }                  \
        __VULCLAN_FUNCTION static uint get_z() { return __cl_##query(2); }                  \
        __declspec(property(get = get_x)) uint x;                                           \
        __declspec(property(get = get_y)) uint y;                                           \
        __declspec(property(get = get_z)) uint z;                                           \
        __VULCLAN_FUNCTION operator dim3() const { return {get_x(), get_y(), get_z()}; }    \
        __VULCLAN_FUNCTION operator uint3() const { return {get_x(), get_y(), get_z()}; }   \
    };                                                                                      \
    static constexpr __vulclan_##name name{};

__VULCLAN_COORDINATES(threadIdx, get_local_id)
__VULCLAN_COORDINATES(blockIdx, get_group_id)
__VULCLAN_COORDINATES(blockDim, get_local_size)
__VULCLAN_COORDINATES(gridDim, get_num_groups)

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

// Barriers. They are macros, so that each one in the source is a barrier of its own to the checker.

__device__ void __cl_barrier(uint);
__device__ void __cl_sub_group_barrier(uint);
__device__ void __cl_mem_fence(uint);
__device__ int __cl_work_group_reduce_add(int);
__device__ int __cl_work_group_all(int);
__device__ int __cl_work_group_any(int);

// It names local and global memory.
#define __VULCLAN_ALL_MEMORY 3u
#define __syncthreads() __cl_barrier(__VULCLAN_ALL_MEMORY)
#define __syncwarp(...) __cl_sub_group_barrier(__VULCLAN_ALL_MEMORY)

__VULCLAN_FUNCTION void __threadfence() { __cl_mem_fence(__VULCLAN_ALL_MEMORY); }
__VULCLAN_FUNCTION void __threadfence_block() { __threadfence(); }
__VULCLAN_FUNCTION void __threadfence_system() { __threadfence(); }
__VULCLAN_FUNCTION int __syncthreads_count(int holds) { return __syncthreads(), __cl_work_group_reduce_add(holds != 0); }
__VULCLAN_FUNCTION int __syncthreads_and(int holds) { return __syncthreads(), __cl_work_group_all(holds) != 0; }
__VULCLAN_FUNCTION int __syncthreads_or(int holds) { return __syncthreads(), __cl_work_group_any(holds) != 0; }

// The C library

extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ void __assert_fail(const char *, const char *, uint, const char *);

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__))
#endif

__VULCLAN_FUNCTION void __trap() { __builtin_trap(); }
__VULCLAN_FUNCTION void abort() { __builtin_trap(); }
__VULCLAN_FUNCTION void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
__VULCLAN_FUNCTION void *memset(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }
__VULCLAN_FUNCTION void *operator new(size_t, void *place) noexcept { return place; }
// A virtual destructor needs these, though nothing is ever allocated.
__VULCLAN_FUNCTION void operator delete(void *) noexcept {}
__VULCLAN_FUNCTION void operator delete(void *, size_t) noexcept {}

template <class T> __VULCLAN_FUNCTION T __ldg(const T *address) { return *address; }

#include <vulclan/maths.h>

#include <vulclan/atomics.h>
#include <vulclan/warps.h>

namespace std {
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;
using ::memcpy, ::memset, ::printf, ::ptrdiff_t, ::size_t, ::uintptr_t;
}

#endif
