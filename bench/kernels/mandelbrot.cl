#define STEPS 48

kernel void mandelbrot(global uint *out, global const uint *unused, global const uint *also_unused, int n)
{
    float pixel = 3.0f / n;
    float cx = get_global_id(0) * pixel - 2.25f, cy = get_global_id(1) * pixel - 1.5f, x = 0, y = 0;
    uint steps = 0;
    for (; steps < STEPS && x * x + y * y <= 4; steps++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[get_global_id(1) * n + get_global_id(0)] = steps;
}
