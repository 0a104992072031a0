#extension GL_KHR_shader_subgroup_ballot : require
ARGUMENTS(uint, uint, uint)
const uint GROUP = 256;
layout(local_size_x = GROUP) in;
shared uint counts[GROUP];

void main()
{
    uint value = a.at[gl_GlobalInvocationID.x];
    bool is_odd = (value & 1) != 0;
    uvec4 votes = subgroupBallot(is_odd);
    if (gl_SubgroupInvocationID == 0)
        counts[gl_SubgroupID] = subgroupBallotBitCount(votes);
    barrier();
    uint place = subgroupBallotExclusiveBitCount(votes);
    for (uint i = 0; i < gl_SubgroupID; i++)
        place += counts[i];
    if (is_odd)
        result.at[gl_WorkGroupID.x * GROUP + place] = value;
}
