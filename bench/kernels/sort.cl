#define LENGTH 32

kernel void sort(global float *out, global const float *in, global const float *unused, int n)
{
    int first = get_global_id(0) * LENGTH;
    float sorted[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        float next = in[first + i];
        int j = i;
        for (; j > 0 && sorted[j - 1] > next; j--)
            sorted[j] = sorted[j - 1];
        sorted[j] = next;
    }
    for (int i = 0; i < LENGTH; i++)
        out[first + i] = sorted[i];
}
