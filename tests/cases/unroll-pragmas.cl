/*!
[config]
name: unroll-pragmas
clc_version_min: 12

[test]
name: each form of the pragma keeps the result
kernel_name: unrolled
dimensions: 1
global_size: 6 0 0
arg_out: 0 buffer uint[6] 4202281673 1962316025 1817688310 3221860685 116551501 2674284301
!*/

constant uint factors[4] = { 3, 5, 7, 9 };

kernel void unrolled(global uint *out)
{
    uint n = get_global_id(0), x = n;
#pragma unroll
    for (uint i = 0; i < 6; i++) x = x * factors[0] + i;
#pragma unroll 4
    for (uint i = 0; i < 10; i++) x = x * factors[1] + i;
#pragma unroll 2
    for (uint i = 0; i < n; i++) x = x * factors[2] + i;
#pragma unroll
    for (uint i = 0; i < 3; i++) {
#pragma unroll
        for (uint j = 0; j <= i; j++) {
            if (j == n) break;
            x = x * 2 + j;
        }
    }
#pragma nounroll
    for (uint i = 0; i < 2; i++) x = x * factors[3] + i;
    out[n] = x;
}
