#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
ARGUMENTS(uint64_t, u64vec4, uint)
layout(local_size_x = 256) in;

uint64_t scramble(uint64_t z)
{
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ul;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebul;
    return z ^ (z >> 31);
}

void main()
{
    uint i = gl_GlobalInvocationID.x;
    u64vec4 key = a.at[i];
    uint64_t hash = i;
    for (int k = 0; k < 4; k++)
        hash = scramble((hash << 23 | hash >> 41) + key[k]);
    result.at[i] = hash;
}
