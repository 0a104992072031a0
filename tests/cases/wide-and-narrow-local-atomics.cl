/*!
[config]
name: wide-and-narrow-local-atomics
require_device_extensions: cl_khr_int64_base_atomics

[test]
kernel_name: tally
global_size: 20 0 0
local_size: 20 0 0
arg_out: 0 buffer long[6] 816043786240 10 -19 190 13 7
arg_in: 1 buffer int[3] NULL
!*/

/* A 64-bit atomic makes all of local memory 64-bit words, which narrower atomics and stores must then share. */

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

kernel void tally(global long *out, local int *counts)
{
    local uchar bytes[20];
    local long total;
    int id = get_local_id(0);
    if (id < 3)
        counts[id] = 0;
    if (id == 0)
        total = 0;
    bytes[id] = 20 - id;
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(&total, (long)id << 32);
    if (id & 1)
        atomic_inc(&counts[0]);
    atomic_min(&counts[1], -id);
    atomic_add(&counts[2], id);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 3)
        out[1 + id] = counts[id];
    out[0] = total;
    out[4] = bytes[7];
    out[5] = bytes[13];
}
