ARGUMENTS(uint, uint, uint)
const uint BINS = 256;
layout(local_size_x = BINS) in;
shared uint counts[BINS];

void main()
{
    uint id = gl_LocalInvocationID.x;
    counts[id] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_NumWorkGroups.x * BINS)
        atomicAdd(counts[a.at[i] >> 24], 1);
    barrier();
    atomicAdd(result.at[id], counts[id]);
}
