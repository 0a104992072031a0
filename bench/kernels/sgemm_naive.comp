ARGUMENTS(float, float, float)
layout(local_size_x = 16, local_size_y = 16) in;

void main()
{
    int column = int(gl_GlobalInvocationID.x), row = int(gl_GlobalInvocationID.y);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a.at[row * n + k] * b.at[k * n + column];
    result.at[row * n + column] = sum;
}
