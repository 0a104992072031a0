/*!
[config]
name: producer-faults

[test]
name: saturation takes the sign of its source
kernel_name: saturate
arg_out: 0 buffer long[6] -5 -2147483648 4294967295 4294967291 127 0
arg_in: 1 buffer long[2] -5 -9000000000

[test]
name: aligned halves of three have a stride of four
kernel_name: aligned_halves
arg_out: 0 buffer float[3] 5 6 7
arg_in: 1 buffer half[8] 1 2 3 4 5 6 7 8

[test]
name: a truncation and an extension
kernel_name: truncate
arg_out: 0 buffer uint[1] 0xcdef
arg_in: 1 ulong 0x0123456789abcdef

[test]
name: dimensions past the third
kernel_name: far_dimensions
global_size: 1 0 0
global_offset: 9 0 0
arg_out: 0 buffer ulong[6] 1 0 1 0 1 0
arg_in: 1 uint 7

[test]
name: large alignments
kernel_name: alignments
arg_out: 0 buffer ulong[3] 0 0 0

[test]
name: a copy from less aligned bytes
kernel_name: unaligned_copy
arg_out: 0 buffer uint[2] 0x05040302 0x09080706
arg_in: 1 buffer uchar[9] 1 2 3 4 5 6 7 8 9

[test]
name: null pointers in initializers
kernel_name: nulls
arg_out: 0 buffer int[3] 5 1 1

[test]
name: overloads of built-in names
kernel_name: overloads
arg_out: 0 buffer int[3] 103 9 3
arg_in: 1 int 3

[test]
name: copies that overlap
kernel_name: overlap
arg_in: 0 buffer int[8] 1 2 3 4 5 6 7 8
arg_out: 0 buffer int[8] 1 1 2 3 6 7 8 8

[test]
name: casts that change nothing
kernel_name: idle_casts
arg_in: 0 buffer uint[4] repeat 77
arg_out: 0 buffer uint[4] 200 77 4 77
arg_in: 1 uchar 200
!*/

/* What clang's SPIR-V back end, or llvm-spirv, translates wrongly unless it is helped. */

kernel void saturate(global long *out, global const long *in)
{
    out[0] = convert_int_sat(in[0]);
    out[1] = convert_int_sat(in[1]);
    out[2] = convert_uint_sat((ulong)in[0]);
    out[3] = convert_uint_sat((uint)in[0]);
    out[4] = convert_char2_sat((uint2)in[0]).y;
    out[5] = convert_ulong_sat((short)in[0]);
}

kernel void aligned_halves(global float *out, global const half *in)
{
    vstore3(vloada_half3(1, in), 0, out);
}

kernel void truncate(global uint *out, ulong wide)
{
    out[0] = (ushort)wide;
}

kernel void far_dimensions(global ulong *out, uint far)
{
    out[0] = get_global_size(5);
    out[1] = get_global_id(3);
    out[2] = get_local_size(far);
    out[3] = get_global_offset(far);
    out[4] = get_num_groups(far);
    out[5] = get_group_id(far);
}

kernel void alignments(global ulong *out)
{
    char first[3];
    int __attribute__((aligned(128))) a[4];
    int __attribute__((aligned(512))) b[4];
    long16 wide;
    out[0] = (ulong)a % 128 + ((ulong)first == 0);
    out[1] = (ulong)b % 512;
    out[2] = (ulong)&wide % 128;
}

typedef struct { uint low, high; } pair;
typedef struct __attribute__((packed)) { uchar tag; pair value; } tagged;

kernel void unaligned_copy(global pair *out, global const tagged *in)
{
    *out = in->value;
}

kernel void nulls(global int *out)
{
    struct { int value; global int *next; } node = { 5, 0 };
    local int *pointers[2] = { 0, 0 };
    out[0] = node.value;
    out[1] = !node.next;
    out[2] = !pointers[out[1]];
}

__attribute__((overloadable)) float abs(float x) { return x + 100; }
__attribute__((overloadable)) int max(int a, int b, int c) { return a + b + c; }

kernel void overloads(global int *out, int three)
{
    out[0] = abs((float)three);
    out[1] = max(three, three, three);
    out[2] = max(abs(-three), 1u);
}

kernel void overlap(global int *data)
{
    __builtin_memmove(data + 1, data, 12);
    __builtin_memmove(data + 4, data + 5, 12);
}

kernel void idle_casts(global uint *out, uchar byte)
{
    out[0] = (ushort)(ulong)byte;
    out[2] = (ushort)(ulong)byte % 7u;
}
