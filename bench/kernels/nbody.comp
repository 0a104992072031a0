ARGUMENTS(vec4, vec4, float)
layout(local_size_x = 64) in;

void main()
{
    vec3 own = a.at[gl_GlobalInvocationID.x].xyz, pull = vec3(0);
    for (int i = 0; i < n; i++) {
        vec4 other = a.at[i];
        vec3 way = other.xyz - own;
        float nearness = inversesqrt(dot(way, way) + 0.01);
        pull += way * (other.w * nearness * nearness * nearness);
    }
    result.at[gl_GlobalInvocationID.x] = vec4(pull / n, 0);
}
