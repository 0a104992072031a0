ARGUMENTS(vec2, float, float)
layout(local_size_x = 256) in;

void main()
{
    uint i = gl_GlobalInvocationID.x;
    float p = a.at[i], q = b.at[i];
    float larger = -0.5 * (p + sqrt(p * p + 4 * q));
    result.at[i] = vec2(larger, -q / larger);
}
