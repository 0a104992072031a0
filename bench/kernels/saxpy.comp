ARGUMENTS(float, float, float)
layout(local_size_x = 256) in;

void main()
{
    uint i = gl_GlobalInvocationID.x;
    result.at[i] = 2.5 * a.at[i] + b.at[i];
}
