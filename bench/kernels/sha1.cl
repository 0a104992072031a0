// The first word of SHA-1's state after one block.
kernel void sha1(global uint *out, global const uint *blocks, global const uint *unused, int n)
{
    uint w[16], a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476, e = 0xc3d2e1f0;
    for (int i = 0; i < 16; i++)
        w[i] = blocks[get_global_id(0) * 16 + i];
    for (int i = 0; i < 80; i++) {
        if (i >= 16)
            w[i & 15] = rotate(w[(i - 3) & 15] ^ w[(i - 8) & 15] ^ w[(i - 14) & 15] ^ w[i & 15], 1u);
        uint mixed = i < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999
                     : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                     : i < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdc
                              : (b ^ c ^ d) + 0xca62c1d6;
        uint next = rotate(a, 5u) + mixed + e + w[i & 15];
        e = d, d = c, c = rotate(b, 30u), b = a, a = next;
    }
    out[get_global_id(0)] = a + 0x67452301;
}
