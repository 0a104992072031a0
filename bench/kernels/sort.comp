ARGUMENTS(float, float, float)
const int LENGTH = 32;
layout(local_size_x = 64) in;

void main()
{
    int first = int(gl_GlobalInvocationID.x) * LENGTH;
    float sorted[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        float next = a.at[first + i];
        int j = i;
        for (; j > 0 && sorted[j - 1] > next; j--)
            sorted[j] = sorted[j - 1];
        sorted[j] = next;
    }
    for (int i = 0; i < LENGTH; i++)
        result.at[first + i] = sorted[i];
}
