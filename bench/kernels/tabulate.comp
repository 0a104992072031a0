ARGUMENTS(float, float, float)
layout(local_size_x = 256) in;

void main()
{
    float x = (gl_GlobalInvocationID.x + 0.5) / n;
    result.at[gl_GlobalInvocationID.x] = 4 / (1 + x * x);
}
