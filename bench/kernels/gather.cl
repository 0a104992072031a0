// A sparse matrix times a vector. `matrix` has where each row starts, and then pairs of a column and a weight.
kernel void gather(global float *out, global const uint *matrix, global const float *vector, int n)
{
    size_t row = get_global_id(0);
    float sum = 0;
    for (uint at = matrix[row]; at < matrix[row + 1]; at += 2)
        sum += vector[matrix[at]] * as_float(matrix[at + 1]);
    out[row] = sum;
}
