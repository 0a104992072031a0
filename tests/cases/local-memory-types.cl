/*!
[config]
name: local-memory-types
clc_version_min: 12
dimensions: 1
global_size: 4 0 0
local_size: 4 0 0

[test]
name: each array has a type of its own
kernel_name: apart
arg_out: 0 buffer long[4] 12884905059 8589936868 4294968421 1099511627750
arg_in: 1 buffer short[4] NULL

[test]
name: bytes are read as words, and vectors as their lanes
kernel_name: reinterpreted
arg_out: 0 buffer uint[4] 0x0403020d 0x04030209 0x04030205 0x04030201

[test]
name: a pointer leads to either of two arrays
kernel_name: either
arg_out: 0 buffer int[4] 13 2 11 0

[test]
name: an array ends inside an element of the arguments' type
kernel_name: before_argument
arg_out: 0 buffer int[4] 47 46 45 44
arg_in: 1 buffer long[4] NULL

[test]
name: bytes are stored into shorts
kernel_name: bytes_in_shorts
arg_out: 0 buffer int[4] 4 3 0x0707 0x0707
!*/

kernel void apart(global long *out, local short *shorts)
{
    local uchar bytes[5];
    local float4 vectors[4];
    local long longs[4];
    local int count;
    int id = get_local_id(0), other = 3 - id;
    if (id == 0) count = 0;
    bytes[id] = 100 * id;
    shorts[id] = 40 * id - 30;
    vectors[id] = (float4)(1, 10, 1000, 0) * id;
    longs[id] = id ? (long)id << 32 : 1L << 40;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 vector = vectors[other];
    out[id] = longs[other] + (long)(vector.x + vector.y + vector.z) + bytes[other] + shorts[other] + count;
}

kernel void reinterpreted(global uint *out)
{
    local uint word;
    local uint4 rows[4];
    int id = get_local_id(0);
    ((local uchar *)&word)[id] = id + 1;
    rows[id] = (uint4)(4 * id);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = word + ((local uint *)rows)[4 * (3 - id) + id];
}

kernel void either(global int *out)
{
    local int words[4];
    local float floats[4];
    int id = get_local_id(0);
    words[id] = id;
    floats[id] = as_float(10 + id);
    barrier(CLK_LOCAL_MEM_FENCE);
    local int *chosen = id & 1 ? words : (local int *)floats;
    out[id] = chosen[3 - id];
}

kernel void before_argument(global int *out, local long *longs)
{
    local char bytes[7];
    local int words[4];
    int id = get_local_id(0);
    bytes[id + 3] = id + 4;
    barrier(CLK_LOCAL_MEM_FENCE);
    words[id] = 10;
    longs[id] = 30;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = bytes[6 - id] + words[3 - id] + longs[3 - id];
}

kernel void bytes_in_shorts(global int *out)
{
    local short shorts[4];
    int id = get_local_id(0);
    shorts[id] = id + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    ((local char *)shorts)[id] = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = shorts[3 - id];
}
