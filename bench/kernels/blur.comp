ARGUMENTS(uint8_t, uint8_t, uint8_t)
layout(local_size_x = 16, local_size_y = 16) in;

void main()
{
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y), sum = 8;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += int(uint(a.at[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)])) << (2 - dx * dx - dy * dy);
    result.at[y * n + x] = uint8_t(uint(clamp(sum >> 4, 0, 255)));
}
