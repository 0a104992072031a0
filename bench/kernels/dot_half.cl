// A matrix of halves times a vector of halves, summed as floats.
kernel void dot_half(global float *out, global const half *matrix, global const half *vector, int n)
{
    int row = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < n / 4; k++)
        sum += dot(vload_half4(k, matrix + row * n), vload_half4(k, vector));
    out[row] = sum;
}
