// Each program compares what its kernels give with what the host computes, and fails if anything differs.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include <sycl/sycl.hpp>

inline int failures = 0;

#define EXPECT(condition) \
    if (!(condition) && failures++ < 20) std::printf("wrong at line %d: %s\n", __LINE__, #condition)

inline int verdict() {
    std::puts(failures == 0 ? "right" : "wrong");
    return failures != 0;
}
