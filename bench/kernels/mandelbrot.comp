ARGUMENTS(uint, uint, uint)
const uint STEPS = 48;
layout(local_size_x = 16, local_size_y = 16) in;

void main()
{
    float pixel = 3.0 / n;
    float cx = gl_GlobalInvocationID.x * pixel - 2.25, cy = gl_GlobalInvocationID.y * pixel - 1.5, x = 0, y = 0;
    uint steps = 0;
    for (; steps < STEPS && x * x + y * y <= 4; steps++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    result.at[gl_GlobalInvocationID.y * n + gl_GlobalInvocationID.x] = steps;
}
