ARGUMENTS(float, uint, float)
layout(local_size_x = 64) in;

void main()
{
    uint row = gl_GlobalInvocationID.x, end = a.at[row + 1];
    float sum = 0;
    for (uint at = a.at[row]; at < end; at += 2)
        sum += b.at[a.at[at]] * uintBitsToFloat(a.at[at + 1]);
    result.at[row] = sum;
}
