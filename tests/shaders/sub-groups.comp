/*!
[config]
[test]
name: in ways that hold for any sub-group of four or more
group_count: 1
arg_out: 0:0 buffer uint[19] 120 16 1 30201 30300 30003 30102 70605 70704 70407 70506 111009 111108 110811 \
    110910 151413 151512 151215 151314
arg_out: 0:1 buffer float[1] 60
!*/
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 16) in;
layout(binding = 0) buffer Out { uint sum; uint voters; uint covers; uint swapped[]; };
layout(binding = 1) buffer Halves { float halves; };

void main() {
    uint own = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    uint total = subgroupAdd(own), votes = subgroupBallotBitCount(subgroupBallot(true));
    swapped[own] = subgroupShuffleXor(own, 1) + 100 * subgroupQuadSwapVertical(own) + 10000 * subgroupQuadBroadcast(own, 3);
    if (subgroupElect()) { atomicAdd(sum, total); atomicAdd(voters, votes); }
    if (own == 0) covers = uint(gl_NumSubgroups * gl_SubgroupSize >= 16);
    atomicAdd(halves, float(own) / 2);
}
