/*!
[config]
specialize: 0=uint:8 1=int:3 2=uchar:1
[test]
group_count: 3
arg_in: 0:0 buffer uint[24] 3 10 8 20 0 17 2 1 14 18 13 22 22 13 18 14 1 2 17 0 20 8 10 3
arg_out: 0:1 buffer uint[3] 183 402 183
arg_out: 0:2 buffer uint[6] 256 22 6 6 10 2
arg_out: 0:3 buffer uint[24] 4 11 9 21 1 18 3 2 15 19 14 23 23 14 19 15 2 3 18 1 21 9 11 4
arg_out: 0:4 buffer uint[24] 2 3 18 1 21 9 11 4 15 19 14 23 23 14 19 15 4 11 9 21 1 18 3 2
!*/
#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int FACTOR = 1;
layout(constant_id = 2) const bool COUNTS = false;
layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) buffer Sums { uint sums[]; };
layout(binding = 2) buffer Totals { uint total; uint largest; uint bins[4]; };
layout(binding = 3) coherent buffer Passed { uint passed[]; };
layout(binding = 4) buffer Mirrored { uint mirrored[]; };

shared uint partial[gl_WorkGroupSize.x * 2];
shared bool is_ready;

uint sum_of_group(uint own) {
    uint at = gl_LocalInvocationIndex;
    partial[at] = own;
    for (uint width = gl_WorkGroupSize.x / 2; width > 0; width /= 2) {
        barrier();
        if (at < width) partial[at] += partial[at + width];
    }
    barrier();
    return partial[0];
}

void main() {
    uint id = gl_GlobalInvocationID.x, own = data[id];
    if (gl_LocalInvocationID.x == 1) is_ready = COUNTS;
    uint sum = sum_of_group(own);
    if (gl_LocalInvocationIndex == 0) { sums[gl_WorkGroupID.x] = sum * FACTOR; atomicAdd(total, sum); }
    atomicMax(largest, own);
    if (is_ready) atomicAdd(bins[own % 4], 1);

    passed[id] = own + 1;
    memoryBarrierBuffer();
    barrier();
    mirrored[id] = passed[id ^ (gl_WorkGroupSize.x - 1)];
}
