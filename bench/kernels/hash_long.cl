ulong scramble(ulong z)
{
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9UL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebUL;
    return z ^ (z >> 31);
}

// Hashes keys of 32 bytes, with the mixing function of SplitMix64.
kernel void hash_long(global ulong *out, global const ulong *keys, global const ulong *unused, int n)
{
    size_t i = get_global_id(0);
    ulong hash = i;
    for (int k = 0; k < 4; k++)
        hash = scramble(rotate(hash, 23UL) + keys[i * 4 + k]);
    out[i] = hash;
}
