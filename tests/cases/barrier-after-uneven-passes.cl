/*!
[config]
name: barrier-after-uneven-passes

[test]
kernel_name: exchange
global_size: 8 0 0
local_size: 8 0 0
arg_out: 0 buffer int[8] 4 2 8 6 12 10 16 14

[test]
name: the ways join at the loop's step
kernel_name: with_a_step
global_size: 20 0 0
local_size: 20 0 0
arg_out: 0 buffer int[20] 3015 6006 9015 3024 6033 9024 3033 6024 9033 3042 6051 9042 3051 6042 9051 3060 6069 9060 3069 6060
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

kernel void with_a_step(global int *out)
{
    local int tile[20];
    int id = get_local_id(0), period = id % 3 + 1, sum = 0;
    for (int pass = 0; pass < 3 * period; pass++, sum += 1000) {
        if (pass % period != period - 1)
            continue;
        tile[id] = id + 1 + pass;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[id ^ 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[id] = sum;
}
