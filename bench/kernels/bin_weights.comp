#extension GL_EXT_shader_atomic_float : require
ARGUMENTS(float, uint, float)
const uint BINS = 256;
layout(local_size_x = BINS) in;
shared float sums[BINS];

void main()
{
    uint id = gl_LocalInvocationID.x;
    sums[id] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_NumWorkGroups.x * BINS)
        atomicAdd(sums[a.at[i] >> 24], b.at[i]);
    barrier();
    result.at[gl_GlobalInvocationID.x] = sums[id];
}
