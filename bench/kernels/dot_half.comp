#extension GL_EXT_shader_16bit_storage : require
ARGUMENTS(float, f16vec4, f16vec4)
layout(local_size_x = 64) in;

void main()
{
    int row = int(gl_GlobalInvocationID.x), quads = n / 4;
    float sum = 0;
    for (int k = 0; k < quads; k++)
        sum += dot(vec4(a.at[row * quads + k]), vec4(b.at[k]));
    result.at[row] = sum;
}
