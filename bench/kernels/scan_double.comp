ARGUMENTS(double, double, double)
const uint GROUP = 256;
layout(local_size_x = GROUP) in;
shared double sums[GROUP];

void main()
{
    uint id = gl_LocalInvocationID.x;
    sums[id] = a.at[gl_GlobalInvocationID.x];
    for (uint step = 1; step < GROUP; step *= 2) {
        barrier();
        double before = id >= step ? sums[id - step] : 0;
        barrier();
        sums[id] += before;
    }
    result.at[gl_GlobalInvocationID.x] = sums[id];
}
