#extension GL_KHR_shader_subgroup_shuffle_relative : require
ARGUMENTS(uint, uint, uint)
const uint GROUP = 256;
layout(local_size_x = GROUP) in;
shared uint totals[GROUP];

void main()
{
    uint lane = gl_SubgroupInvocationID, sum = a.at[gl_GlobalInvocationID.x];
    for (uint step = 1; step < gl_SubgroupSize; step *= 2) {
        uint before = subgroupShuffleUp(sum, step);
        if (lane >= step)
            sum += before;
    }
    if (lane == gl_SubgroupSize - 1)
        totals[gl_SubgroupID] = sum;
    barrier();
    for (uint i = 0; i < gl_SubgroupID; i++)
        sum += totals[i];
    result.at[gl_GlobalInvocationID.x] = sum;
}
