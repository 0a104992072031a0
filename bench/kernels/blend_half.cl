#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Lays one picture over another, and then raises the contrast.
kernel void blend_half(global half4 *out, global const half4 *above, global const half4 *below, int n)
{
    size_t i = get_global_id(0);
    half4 top = above[i];
    half4 mixed = top * top.w + below[i] * ((half)1 - top.w);
    out[i] = fmin(fmax(mixed * (half)1.5f - (half)0.25f, (half)0), (half)1);
}
