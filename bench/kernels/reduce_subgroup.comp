#extension GL_KHR_shader_subgroup_arithmetic : require
ARGUMENTS(float, float, float)
const uint GROUP = 256;
layout(local_size_x = GROUP) in;
shared float partial[GROUP];

void main()
{
    float sum = subgroupAdd(a.at[gl_GlobalInvocationID.x]);
    if (gl_SubgroupInvocationID == 0)
        partial[gl_SubgroupID] = sum;
    barrier();
    if (gl_SubgroupID == 0) {
        sum = 0;
        for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize)
            sum += partial[i];
        sum = subgroupAdd(sum);
        if (gl_SubgroupInvocationID == 0)
            result.at[gl_WorkGroupID.x] = sum;
    }
}
