#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_8bit_storage : require

// A GLSL version names the types of its buffers with this, and gets the same arguments as its kernel.
#define ARGUMENTS(Result, A, B) \
    layout(buffer_reference, std430, buffer_reference_align = 16) restrict buffer Output { Result at[]; }; \
    layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer First { A at[]; }; \
    layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer Second { B at[]; }; \
    layout(push_constant) uniform Arguments { Output result; First a; Second b; int n; };

