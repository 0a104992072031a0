// Colours each pixel by how soon its point escapes. Those of the set stay black.
kernel void mandelbrot(global uchar4 *pixels, float2 corner, float step) {
    size_t x = get_global_id(0), y = get_global_id(1);
    float2 c = corner + step * (float2)(x, y), z = 0;
    int count = 0;
    for (; count < 255 && dot(z, z) <= 4; count++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    float3 shade = count == 255 ? 0 : 0.5f + 0.5f * sin(0.2f * count + (float3)(0, 1, 2));
    pixels[y * get_global_size(0) + x] = (uchar4)(convert_uchar3_sat(255 * shade), 255);
}
