/*!
[config]
name: work-group-functions
clc_version_min: 30
require_device_extensions: cl_khr_fp64

[test]
kernel_name: of_int
dimensions: 3
global_size: 3 3 2
local_size: 3 3 2
arg_out: 0 buffer int[20] \
  20971520 -4194304 0 -4194304 -4194304 2147483647 6291456 -4194304 -2147483648 -2097152 20971520 20971520 \
  15728640 -4194304 -4194304 -4194304 6291456 6291456 6291456 -2097152
arg_in: 1 int 1048576

[test]
kernel_name: of_uint
dimensions: 3
global_size: 3 3 2
local_size: 3 3 2
arg_out: 0 buffer uint[20] \
  20971520 4290772992 0 0 4290772992 4294967295 4293918720 4290772992 0 4292870144 20971520 20971520 15728640 0 0 \
  0 4293918720 4293918720 4293918720 4292870144
arg_in: 1 uint 1048576

[test]
kernel_name: of_long
dimensions: 3
global_size: 3 3 2
local_size: 3 3 2
arg_out: 0 buffer long[20] \
  90071992547409920 -18014398509481984 0 -18014398509481984 -18014398509481984 9223372036854775807 \
  27021597764222976 -18014398509481984 -9223372036854775808 -9007199254740992 90071992547409920 90071992547409920 \
  67553994410557440 -18014398509481984 -18014398509481984 -18014398509481984 27021597764222976 27021597764222976 \
  27021597764222976 -9007199254740992
arg_in: 1 long 4503599627370496

[test]
kernel_name: of_ulong
dimensions: 3
global_size: 3 3 2
local_size: 3 3 2
arg_out: 0 buffer ulong[20] \
  90071992547409920 18428729675200069632 0 0 18428729675200069632 18446744073709551615 18442240474082181120 \
  18428729675200069632 0 18437736874454810624 90071992547409920 90071992547409920 67553994410557440 0 0 0 \
  18442240474082181120 18442240474082181120 18442240474082181120 18437736874454810624
arg_in: 1 ulong 4503599627370496

[test]
kernel_name: of_half
dimensions: 3
global_size: 3 3 2
local_size: 3 3 2
arg_out: 0 buffer half[20] \
  5.0 -1.0 0 -1.0 -1.0 inf 1.5 -1.0 -inf -0.5 5.0 5.0 3.75 -1.0 -1.0 -1.0 1.5 1.5 1.5 -0.5
arg_in: 1 half 0.25

[test]
kernel_name: of_float
dimensions: 3
global_size: 3 3 2
local_size: 3 3 2
arg_out: 0 buffer float[20] \
  5.0 -1.0 0 -1.0 -1.0 inf 1.5 -1.0 -inf -0.5 5.0 5.0 3.75 -1.0 -1.0 -1.0 1.5 1.5 1.5 -0.5
arg_in: 1 float 0.25

[test]
kernel_name: of_double
dimensions: 3
global_size: 3 3 2
local_size: 3 3 2
arg_out: 0 buffer double[20] \
  5.0 -1.0 0 -1.0 -1.0 inf 1.5 -1.0 -inf -0.5 5.0 5.0 3.75 -1.0 -1.0 -1.0 1.5 1.5 1.5 -0.5
arg_in: 1 double 0.25

[test]
name: in a loop, with a last group of one
kernel_name: in_a_loop
global_size: 23 0 0
local_size: 11 0 0
arg_out: 0 buffer int[23] 1 82 56 17 82 44 22 13 37 93 1 12 61 22 48 17 84 28 6 1 71 100 23
arg_in: 1 int 3
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define THREE(op) work_group_reduce_##op(v), work_group_scan_inclusive_##op(v), work_group_scan_exclusive_##op(v)

/* The first and the last work-item report. */
#define KERNEL(T)                                                                                 \
    kernel void of_##T(global T *out, T scale)                                                    \
    {                                                                                             \
        int id = get_local_linear_id();                                                           \
        T v = (T)(id * 7 % 11 - 4) * scale;                                                       \
        T found[10] = { THREE(add), THREE(min), THREE(max), work_group_broadcast(v, 1, 2, 1) };   \
        if (id % 17 == 0)                                                                         \
            for (int i = 0; i < 10; i++)                                                          \
                out[id / 17 * 10 + i] = found[i];                                                 \
    }

KERNEL(int)
KERNEL(uint)
KERNEL(long)
KERNEL(ulong)
KERNEL(half)
KERNEL(float)
KERNEL(double)

kernel void in_a_loop(global int *out, int rounds)
{
    int x = get_global_id(0) + 1;
    while (work_group_any(rounds-- > 0))
        x = (work_group_scan_inclusive_add(x) + work_group_reduce_add(x) * (get_local_id(0) & 1)) % 101;
    out[get_global_id(0)] = x;
}
