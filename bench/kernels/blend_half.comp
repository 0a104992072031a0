#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
ARGUMENTS(f16vec4, f16vec4, f16vec4)
layout(local_size_x = 256) in;

void main()
{
    uint i = gl_GlobalInvocationID.x;
    f16vec4 top = a.at[i];
    f16vec4 mixed = top * top.w + b.at[i] * (1.0hf - top.w);
    result.at[i] = min(max(mixed * 1.5hf - 0.25hf, 0.0hf), 1.0hf);
}
