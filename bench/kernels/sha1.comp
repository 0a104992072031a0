#extension GL_EXT_control_flow_attributes : require
ARGUMENTS(uint, uint, uint)
layout(local_size_x = 64) in;

uint rotate(uint x, int count)
{
    return x << count | x >> 32 - count;
}

void main()
{
    uint w[16];
    for (int i = 0; i < 16; i++)
        w[i] = a.at[gl_GlobalInvocationID.x * 16 + i];
    uint a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476, e = 0xc3d2e1f0;
    [[unroll]] for (int i = 0; i < 80; i++) {
        if (i >= 16)
            w[i & 15] = rotate(w[(i - 3) & 15] ^ w[(i - 8) & 15] ^ w[(i - 14) & 15] ^ w[i & 15], 1);
        uint mixed = i < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999
                     : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                     : i < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdc
                              : (b ^ c ^ d) + 0xca62c1d6;
        uint next = rotate(a, 5) + mixed + e + w[i & 15];
        e = d, d = c, c = rotate(b, 30), b = a, a = next;
    }
    result.at[gl_GlobalInvocationID.x] = a + 0x67452301;
}
