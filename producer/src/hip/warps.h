// Shuffles and votes. A warp is one of the device's sub-groups, and has its width. CUDA's masks have only 32 bits, so
// there a wider sub-group is several warps.

typedef uint __vulclan_ballot __attribute__((ext_vector_type(4)));

__device__ uint __cl_get_max_sub_group_size();
__device__ uint __cl_get_sub_group_size();
__device__ uint __cl_get_sub_group_id();
__device__ uint __cl_get_sub_group_local_id();
__device__ uint __cl_sub_group_broadcast_first(uint);
__device__ uint __cl_sub_group_ballot_bit_count(__vulclan_ballot);
__device__ uint __cl_sub_group_shuffle(uint, uint);
__device__ __vulclan_ballot __cl_sub_group_ballot(int);

#ifdef __CUDACC__
typedef uint __vulclan_mask;
#else
typedef unsigned long long __vulclan_mask;
#endif

static constexpr uint __vulclan_widest_warp = 8 * sizeof(__vulclan_mask);

struct __vulclan_warpSize {
    constexpr __vulclan_warpSize() = default;
    // With this, clang refuses to give it to `printf`, which would print the object in place of its value.
    __VULCLAN_ANYWHERE constexpr __vulclan_warpSize(const __vulclan_warpSize &) {}
    __VULCLAN_FUNCTION operator int() const { return min(__cl_get_max_sub_group_size(), __vulclan_widest_warp); }
};
static constexpr __vulclan_warpSize warpSize{};

__VULCLAN_FUNCTION uint __lane_id() { return __cl_get_sub_group_local_id() & (warpSize - 1); }
// Where in its sub-group the warp starts.
__VULCLAN_FUNCTION uint __vulclan_first_lane() { return __cl_get_sub_group_local_id() & -warpSize; }

// Code that counts on 32 or 64 lanes would give wrong results in a narrower warp, with nothing to show for it.
__VULCLAN_FUNCTION bool __vulclan_is_in_wider_warp(uint lane) { return lane >= uint(warpSize) && lane < __vulclan_widest_warp; }

__VULCLAN_FUNCTION void __vulclan_require_reach(uint distance, uint width) {
    if (width > uint(warpSize) || __vulclan_is_in_wider_warp(distance)) __builtin_trap();
}

// A source lane wraps around, so `lane + 1` and a thread's index are fine. One that all lanes name, such as 31, is not.
__VULCLAN_FUNCTION void __vulclan_require_source(uint lane) {
    if (!__vulclan_is_in_wider_warp(lane) || lane / warpSize == __cl_get_sub_group_id()) return;
    const __vulclan_ballot agreeing = __cl_sub_group_ballot(lane == __cl_sub_group_broadcast_first(lane));
    if (__cl_sub_group_ballot_bit_count(agreeing) == __cl_get_sub_group_size()) __builtin_trap();
}

template <class T> __VULCLAN_FUNCTION T __vulclan_shuffle(T value, uint lane) {
    uint words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
    for (uint &word : words) word = __cl_sub_group_shuffle(word, __vulclan_first_lane() + lane);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}

// A warp is cut into parts of `width` lanes. A lane that would reach past its own part keeps its value.

template <class T> __VULCLAN_FUNCTION T __shfl(T value, int lane, int width = warpSize) {
    __vulclan_require_reach(0, width);
    if (width == warpSize) __vulclan_require_source(lane);
    return __vulclan_shuffle(value, (__lane_id() & -width) | (lane & (width - 1)));
}

template <class T> __VULCLAN_FUNCTION T __shfl_up(T value, uint distance, int width = warpSize) {
    __vulclan_require_reach(distance, width);
    const uint own = __lane_id();
    return __vulclan_shuffle(value, distance <= (own & (width - 1)) ? own - distance : own);
}

template <class T> __VULCLAN_FUNCTION T __shfl_down(T value, uint distance, int width = warpSize) {
    __vulclan_require_reach(distance, width);
    const uint own = __lane_id();
    return __vulclan_shuffle(value, distance <= (~own & (width - 1)) ? own + distance : own);
}

// It may reach an earlier part, but no later one.
template <class T> __VULCLAN_FUNCTION T __shfl_xor(T value, int mask, int width = warpSize) {
    __vulclan_require_reach(mask, width);
    const uint own = __lane_id();
    return __vulclan_shuffle(value, (own ^ mask) <= (own | (width - 1)) ? own ^ mask : own);
}

__VULCLAN_FUNCTION __vulclan_mask __ballot(int holds) {
    const __vulclan_ballot words = __cl_sub_group_ballot(holds);
    const uint first = __vulclan_first_lane();
    return (first < 64 ? ulong(words.y) << 32 | words.x : ulong(words.w) << 32 | words.z) >> first % 64;
}

__VULCLAN_FUNCTION __vulclan_mask __activemask() { return __ballot(1); }
__VULCLAN_FUNCTION int __all(int holds) { return __ballot(!holds) == 0; }
__VULCLAN_FUNCTION int __any(int holds) { return __ballot(holds) != 0; }

// A mask of 32 ones leaves out half of a warp of 64.
__VULCLAN_FUNCTION void __vulclan_require_mask(__vulclan_mask mask) {
    if (mask != ~__vulclan_mask(0) && !(mask >> __lane_id() & 1)) __builtin_trap();
}

__VULCLAN_FUNCTION __vulclan_mask __ballot_sync(__vulclan_mask mask, int holds) {
    __vulclan_require_mask(mask);
    return __ballot(holds) & mask;
}

__VULCLAN_FUNCTION int __all_sync(__vulclan_mask mask, int holds) { return __ballot_sync(mask, !holds) == 0; }
__VULCLAN_FUNCTION int __any_sync(__vulclan_mask mask, int holds) { return __ballot_sync(mask, holds) != 0; }

#define __VULCLAN_SYNCHRONIZED(name)                                                                                  \
    template <class T> __VULCLAN_FUNCTION T name##_sync(__vulclan_mask mask, T value, int which, int width = warpSize) { \
        __vulclan_require_mask(mask);                                                                                 \
        return name(value, which, width);                                                                             \
    }

__VULCLAN_SYNCHRONIZED(__shfl)
__VULCLAN_SYNCHRONIZED(__shfl_up)
__VULCLAN_SYNCHRONIZED(__shfl_down)
__VULCLAN_SYNCHRONIZED(__shfl_xor)
