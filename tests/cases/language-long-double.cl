/*!
[config]
name: a constant that ends in L is a double
kernel_name: k
global_size: 1 0 0
require_device_extensions: cl_khr_fp64

[test]
name: it multiplies an integer
arg_in: 0 buffer int[1] 3
arg_out: 0 buffer int[1] 6
!*/

kernel void k(global int *out)
{
    double x = out[0] * 0.5L;
    out[0] = x * 4;
}
