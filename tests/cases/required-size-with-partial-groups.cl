/*!
[config]
name: A required size of work-group need not divide the global size
clc_version_min: 30

[test]
kernel_name: k
global_size: 6 0 0
arg_out: 0 buffer int[6] 440 441 442 443 420 421
!*/

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void k(global int *out)
{
    out[get_global_id(0)] = 100 * get_enqueued_local_size(0) + 10 * get_local_size(0) + get_local_id(0);
}
