/*!
[config]
name: barrier-after-uneven-passes

[test]
kernel_name: exchange
global_size: 8 0 0
local_size: 8 0 0
arg_out: 0 buffer int[8] 4 2 8 6 12 10 16 14
!*/

/* Odd work-items go round the loop once more than even ones on their way to each pair of barriers. */

kernel void exchange(global int *out)
{
    local int tile[8];
    int id = get_local_id(0), waited = 0, rounds = 0, sum = 0;
    while (rounds < 2) {
        if (waited < (id & 1)) {
            waited++;
            continue;
        }
        tile[id] = id + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[id ^ 1];
        barrier(CLK_LOCAL_MEM_FENCE);
        waited = 0;
        rounds++;
    }
    out[id] = sum;
}
