ARGUMENTS(float, float, float)
const uint GROUP = 256;
layout(local_size_x = GROUP) in;
shared float partial[GROUP];

void main()
{
    uint id = gl_LocalInvocationID.x;
    partial[id] = a.at[gl_GlobalInvocationID.x];
    for (uint width = GROUP / 2; width > 0; width /= 2) {
        barrier();
        if (id < width)
            partial[id] += partial[id + width];
    }
    if (id == 0)
        result.at[gl_WorkGroupID.x] = partial[0];
}
