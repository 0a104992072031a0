/*!
[config]
name: Denormal doubles are kept, as operands and as results. The values are bits, from exact arithmetic
require_device_extensions: cl_khr_fp64

[test]
kernel_name: arithmetic
global_size: 7 0 0
arg_in: 0 buffer ulong[14] 0x3 0x4 0x8000000000000007 0x3fe0000000000000 0x18000000000000 \
    0x14000000000000 0x1e78000000000000 0x1e50000000000000 0x28000000000000 0x4330000000000000 \
    0x9 0x7e70000000000000 0x4000000000000000 0x4008000000000000
arg_out: 1 buffer ulong[84] 0x7 0x8000000000000001 0x0 0x3fe8000000000000 0x1 \
    0x3 0x4 0x1e6bb67ae8584caa 0x0 0x8000000000000000 \
    0x3ff0000000000000 0x0 0x3fe0000000000000 0xbfe0000000000000 0x8000000000000004 \
    0x800000000000000e 0x8000000000000002 0x8000000000000007 0x3fe0000000000000 0x1e752a7fa9d2f8ea \
    0xbff0000000000000 0x8000000000000000 0x3ff0000000000000 0x0 0x26000000000000 \
    0x4000000000000 0x0 0x3ff3333333333333 0x1 0x14000000000000 \
    0x18000000000000 0x2003988e1409212e 0x0 0x8000000000000000 0x0 \
    0x0 0x1e7c000000000000 0x1e74000000000000 0x2 0x4018000000000000 \
    0x2 0x1e50000000000000 0x1e78000000000000 0x2f33988e1409212e 0x0 \
    0x8000000000000000 0x0 0x0 0x4330000000000000 0xc330000000000000 \
    0x368000000000000 0x3 0x368000000000000 0x28000000000000 0x4330000000000000 \
    0x200bb67ae8584caa 0x0 0x8000000000000000 0x3ff0000000000000 0x0 \
    0x7e70000000000000 0xfe70000000000000 0x3b82000000000000 0x0 0x3b82000000000000 \
    0x9 0x7e70000000000000 0x1e78000000000000 0x0 0x8000000000000000 \
    0x3ff0000000000000 0x0 0x4014000000000000 0xbff0000000000000 0x4018000000000000 \
    0x3fe5555555555555 0x4018000000000000 0x4000000000000000 0x4008000000000000 0x3ff6a09e667f3bcd \
    0x4000000000000000 0xc000000000000000 0x3ff0000000000000 0x0

[test]
kernel_name: functions
global_size: 1 0 0
arg_in: 0 buffer ulong[2] 0x4000 0xc090900000000000
arg_out: 1 buffer ulong[7] 0x4000 0x4000 0xc090900000000000 0x4000 0x10 \
    0x1ed0000000000000 0x14000
!*/

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void arithmetic(global const double2 *pairs, global double *out)
{
    double a = pairs[get_global_id(0)].x;
    double b = pairs[get_global_id(0)].y;
    out += 12 * get_global_id(0);
    out[0] = a + b;
    out[1] = a - b;
    out[2] = a * b;
    out[3] = a / b;
    out[4] = fma(a, b, 0x1p-1074);
    out[5] = fmin(a, b);
    out[6] = fmax(a, b);
    out[7] = sqrt(fabs(a));
    out[8] = floor(a);
    out[9] = ceil(-fabs(a));
    out[10] = a < b;
    out[11] = a == 0;
}

kernel void functions(global const double *in, global double *out)
{
    double tiny = in[0];
    out[0] = sin(tiny);
    out[1] = exp2(in[1]);
    out[2] = logb(tiny);
    out[3] = fmod(tiny, 1.0);
    out[4] = ldexp(tiny, -10);
    out[5] = sqrt(tiny);
    out[6] = hypot(3 * tiny, 4 * tiny);
}
