#version 460
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, std430, buffer_reference_align = 4) restrict writeonly buffer Output { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) restrict readonly buffer Input { float at[]; };
layout(push_constant) uniform Arguments { Output result; Input a; Input b; int n; };
