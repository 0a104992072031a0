ARGUMENTS(float, float, float)
layout(local_size_x = 16, local_size_y = 16) in;

void main()
{
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y), i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1)
        result.at[i] = a.at[i];
    else
        result.at[i] = 0.2 * (a.at[i] + a.at[i - 1] + a.at[i + 1] + a.at[i - n] + a.at[i + n]);
}
