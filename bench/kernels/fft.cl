#define POINTS 256
#define QUARTER (POINTS / 4)

float2 times(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// Each work-group transforms 256 points, by Stockham's method with radix 4. `turns` has the 256 roots of unity.
kernel void fft(global float2 *out, global const float2 *in, global const float2 *turns, int n)
{
    local float2 points[POINTS];
    int id = get_local_id(0);
    size_t first = get_group_id(0) * POINTS;
    for (int i = 0; i < 4; i++)
        points[id + i * QUARTER] = in[first + id + i * QUARTER];
    for (int span = 1; span < POINTS; span *= 4) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int k = id & (span - 1), turn = k * (QUARTER / span);
        float2 p0 = points[id];
        float2 p1 = times(points[id + QUARTER], turns[turn]);
        float2 p2 = times(points[id + 2 * QUARTER], turns[2 * turn]);
        float2 p3 = times(points[id + 3 * QUARTER], turns[3 * turn]);
        float2 turned = (float2)(p1.y - p3.y, p3.x - p1.x);
        barrier(CLK_LOCAL_MEM_FENCE);
        int place = (id - k) * 4 + k;
        points[place] = (p0 + p2) + (p1 + p3);
        points[place + span] = (p0 - p2) + turned;
        points[place + 2 * span] = (p0 + p2) - (p1 + p3);
        points[place + 3 * span] = (p0 - p2) - turned;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 4; i++)
        out[first + id + i * QUARTER] = points[id + i * QUARTER];
}
