/*!
[config]
name: calls of printf that are never reached do not stop a kernel
kernel_name: k
global_size: 1 0 0
build_options: -w

[test]
name: one is given its format, and one has a float for an integer
arg_in: 0 buffer int[1] 1
arg_out: 0 buffer int[1] 2
!*/

void complain(bool is_bad, constant char *format, int value)
{
    if (is_bad)
        printf(format, value);
}

kernel void k(global int *out)
{
    complain(out[0] < 0, "negative: %d\n", out[0]);
    if (out[0] > 100)
        printf("bad weight %d\n", out[0] * 0.5f);
    out[0] += 1;
}
