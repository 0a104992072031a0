// A matrix of signed bytes times a vector of them, four to a word.
kernel void dot_bytes(global int *out, global const uint *matrix, global const uint *vector, int n)
{
    int row = get_global_id(0), words = n / 4, sum = 0;
    for (int k = 0; k < words; k++)
        sum += dot_4x8packed_ss_int(matrix[row * words + k], vector[k]);
    out[row] = sum;
}
