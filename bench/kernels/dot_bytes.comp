#extension GL_EXT_spirv_intrinsics : require
ARGUMENTS(int, uint, uint)
layout(local_size_x = 64) in;

// OpSDot, for which older releases of glslang have no function. The format 0 is four bytes in a word.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signed_dot(uint x, uint y, spirv_literal int format);

void main()
{
    int row = int(gl_GlobalInvocationID.x), words = n / 4, sum = 0;
    for (int k = 0; k < words; k++)
        sum += signed_dot(a.at[row * words + k], b.at[k], 0);
    result.at[row] = sum;
}
