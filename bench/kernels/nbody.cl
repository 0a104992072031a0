kernel void nbody(global float4 *out, global const float4 *bodies, global const float *unused, int n)
{
    float3 own = bodies[get_global_id(0)].xyz, pull = 0;
    for (int i = 0; i < n; i++) {
        float4 other = bodies[i];
        float3 way = other.xyz - own;
        float nearness = rsqrt(dot(way, way) + 0.01f);
        pull += way * (other.w * nearness * nearness * nearness);
    }
    out[get_global_id(0)] = (float4)(pull / n, 0);
}
