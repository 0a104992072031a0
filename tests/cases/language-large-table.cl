/*!
[config]
name: a table has more entries than an instruction of SPIR-V has words
kernel_name: k
global_size: 1 0 0

[test]
name: its last entries are there
arg_in: 0 buffer int[2] 63000 65535
arg_out: 0 buffer int[2] 250 24
!*/

#define X4(n) (n) % 251, (n + 1) % 251, (n + 2) % 251, (n + 3) % 251
#define X16(n) X4(n), X4(n + 4), X4(n + 8), X4(n + 12)
#define X64(n) X16(n), X16(n + 16), X16(n + 32), X16(n + 48)
#define X256(n) X64(n), X64(n + 64), X64(n + 128), X64(n + 192)
#define X1024(n) X256(n), X256(n + 256), X256(n + 512), X256(n + 768)
#define X4096(n) X1024(n), X1024(n + 1024), X1024(n + 2048), X1024(n + 3072)
#define X16384(n) X4096(n), X4096(n + 4096), X4096(n + 8192), X4096(n + 12288)

constant uchar residues[65536] = {X16384(0), X16384(16384), X16384(32768), X16384(49152)};

kernel void k(global int *out)
{
    out[0] = residues[out[0]];
    out[1] = residues[out[1]];
}
