/*!
[config]
name: integers of widths that OpenCL C has no name for, and checked arithmetic
global_size: 1 0 0

[test]
name: an integer of 12 bits wraps at its own width
kernel_name: bit_precise
arg_in: 0 buffer int[1] 63
arg_out: 0 buffer int[1] 191

[test]
name: constants that end in ULL have 128 bits
kernel_name: hash
arg_in: 0 buffer int[4] 1 2 3 4
arg_out: 0 buffer int[4] -1392603661 -899351899 3 4

[test]
name: such a product converts to a float, and a float to such a number
kernel_name: conversions
arg_in: 0 buffer float[3] 0 0 0x1.8p70
arg_out: 0 buffer float[3] 0x1.000002p80 -0x1p80 96
arg_in: 1 buffer long[2] 1099511693313 -1099511693312

[test]
name: sums and products overflow by the signed range
kernel_name: checked
arg_in: 0 buffer int[8] 2 3 1 0 0 0 0 0
arg_out: 0 buffer int[8] 1 -2 0 -6 1 -2147483647 0 -1
!*/

kernel void bit_precise(global int *out)
{
    unsigned _BitInt(12) x = out[0];
    x = x * x * x;
    out[0] = x;
}

kernel void hash(global int *out)
{
    ulong h = 0x0123456789abcdefULL;
    for (int i = 0; i < 4; i++)
        h = (h ^ out[i]) * 0x9fb21c651e98df25ULL;
    out[0] = h;
    out[1] = h >> 32;
}

kernel void conversions(global float *out, global const long *in)
{
    /* The first is just past half-way between two floats, and the second exactly there. */
    out[0] = in[0] * (1ULL << 40);
    out[1] = in[1] * (1LL << 40);
    out[2] = (int)((__typeof__(1LL))out[2] >> 64);
}

kernel void checked(global int *out)
{
    int two = out[0], three = out[1], one = out[2], result;
    out[0] = __builtin_mul_overflow(two, INT_MAX, &result);
    out[1] = result;
    out[2] = __builtin_mul_overflow(-two, three, &result);
    out[3] = result;
    out[4] = __builtin_add_overflow(two, INT_MAX, &result);
    out[5] = result;
    out[6] = __builtin_add_overflow(-two, one, &result);
    out[7] = result;
}
