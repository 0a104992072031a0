/*!
[config]
name: group-copies-and-geometry

[test]
name: strided copies
kernel_name: copies
global_size: 2 2 0
local_size: 2 2 0
dimensions: 2
arg_out: 0 buffer short2[10] 2 3 0 0 8 9 0 0 14 15 0 0 20 21 0 0 26 27 0 0
arg_in: 1 buffer short2[14] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28

[test]
name: lengths whose squares do not fit
kernel_name: geometry
arg_out: 0 buffer float[10] 5e30 5e-30 0.6 0.8 0.6 0.8 1 0 0 -24 tolerance 4 ulp
arg_in: 1 buffer float2[4] 3e30 4e30 3e-30 4e-30 inf 7 3 4
!*/

kernel void copies(global short2 *out, global const short2 *in)
{
    local short2 tile[5];
    event_t done = async_work_group_strided_copy(tile, in, 5, 3, 0);
    wait_group_events(1, &done);
    for (int i = get_local_id(1) * 2 + get_local_id(0); i < 5; i += 4)
        tile[i] += (short2)1;
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_strided_copy(out, tile, 5, 2, 0);
    wait_group_events(1, &done);
}

kernel void geometry(global float *out, global const float2 *in)
{
    out[0] = length(in[0]);
    out[1] = distance(in[1], 0.0f);
    vstore2(normalize(in[0]), 1, out);
    vstore2(normalize(in[1]), 2, out);
    vstore2(normalize(in[2]), 3, out);
    out[8] = normalize(in[3] * 0).x;
    out[9] = dot(cross((float3)(in[3], 0), (float3)(0, 0, 1)), (float3)(0, 8, 5));
}
