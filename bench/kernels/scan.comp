ARGUMENTS(uint, uint, uint)
const uint GROUP = 256;
layout(local_size_x = GROUP) in;
shared uint sums[2][GROUP];

void main()
{
    uint id = gl_LocalInvocationID.x, side = 0;
    sums[0][id] = a.at[gl_GlobalInvocationID.x];
    for (uint step = 1; step < GROUP; step *= 2, side ^= 1) {
        barrier();
        sums[side ^ 1][id] = sums[side][id] + (id >= step ? sums[side][id - step] : 0);
    }
    result.at[gl_GlobalInvocationID.x] = sums[side][id];
}
