kernel void blur(global uchar *out, global const uchar *in, global const uchar *unused, int n)
{
    int x = get_global_id(0), y = get_global_id(1), sum = 8;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += in[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)] << (2 - dx * dx - dy * dy);
    out[y * n + x] = convert_uchar_sat(sum >> 4);
}
