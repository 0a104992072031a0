ARGUMENTS(uint, uint, float)
layout(local_size_x = 256) in;

void main()
{
    uint i = gl_GlobalInvocationID.x, place = a.at[i];
    float value = b.at[i];
    uint expected, found = result.at[place];
    do {
        expected = found;
        found = atomicCompSwap(result.at[place], expected, floatBitsToUint(uintBitsToFloat(expected) + value));
    } while (found != expected);
}
