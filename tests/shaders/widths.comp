/*!
[config]
require_device_extensions: cl_khr_fp64
[test]
group_count: 1
arg_in: 0:0 buffer uchar[7] 250 1 2 3 4 5 6
arg_in: 0:1 struct half:1.5,short:-300,ulong:0x100000003,double:0.1
arg_out: 0:0 buffer uchar[7] 1 8 9 10 4 5 6
arg_out: 0:2 buffer half[2] 2.25 -300
arg_out: 0:3 buffer long[4] -1288490189700 3602879701896397 1069128089 3840
!*/
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_null_initializer : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Bytes { uint8_t bytes[]; };
layout(binding = 1) readonly buffer In { float16_t h; int16_t s; uint64_t l; double d; };
layout(binding = 2) buffer Halves { f16vec2 halves; };
layout(binding = 3) buffer Longs { int64_t longs[4]; };

shared uint8_t lengths[5] = {};

void main() {
    uint i = gl_LocalInvocationIndex;
    lengths[i + 1] += uint8_t(bytes.length());
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
    bytes[i] += lengths[4 - i] + lengths[0];
    if (i == 0) {
        halves = f16vec2(h * h, s);
        double joined = packDouble2x32(uvec2(0xf00d122d + uint(l), 0x41f00000u));
        longs = int64_t[](int64_t(l) * s, int64_t(ldexp(d, 55)), unpackDouble2x32(d).y, int64_t(joined - 4294967296.0lf));
    }
}
