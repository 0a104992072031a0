/*!
[config]
name: group-copies-of-every-shape

[test]
name: odd counts beside other bytes
kernel_name: bytes
dimensions: 3
global_size: 4 2 2
local_size: 2 2 2
arg_in: 0 buffer uchar[24] repeat 99
arg_out: 0 buffer uchar[24] 99 11 10 9 8 7 6 5 4 3 2 1 22 21 20 19 18 17 16 15 14 13 12 99
arg_in: 1 buffer uchar[22] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22

[test]
name: three lanes take the room of four
kernel_name: triples
global_size: 3 0 0
local_size: 3 0 0
arg_out: 0 buffer short[12] 1 2 3 7 8 9 13 14 15 19 20 21
arg_in: 1 buffer short3[7] 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21

[test]
name: two buffers in turn
kernel_name: pipeline
global_size: 5 0 0
local_size: 5 0 0
arg_out: 0 buffer long[5] 455 434 413 392 371
arg_in: 1 buffer long[30] \
  1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30
arg_in: 2 int 6

[test]
name: one event for several copies
kernel_name: shared_event
global_size: 7 0 0
local_size: 7 0 0
arg_out: 0 buffer float16[2] \
  17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
arg_in: 1 buffer float16[2] \
  1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
arg_in: 2 buffer float16[2] NULL
arg_in: 3 int 0
!*/

kernel void bytes(global uchar *out, global const uchar *in)
{
    local uchar there[11], back[11];
    size_t first = get_group_id(0) * 11;
    event_t done = async_work_group_copy(there, in + first, 11, 0);
    wait_group_events(1, &done);
    for (int i = get_local_id(0) + 2 * get_local_id(1) + 4 * get_local_id(2); i < 11; i += 8)
        back[i] = there[10 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_copy(out + 1 + first, back, 11, 0);
    wait_group_events(1, &done);
}

kernel void triples(global short *out, global const short3 *in)
{
    local short3 tile[4];
    prefetch(in, 7);
    event_t done = async_work_group_strided_copy(tile, in, 4, 2, 0);
    wait_group_events(1, &done);
    for (int i = get_local_id(0); i < 4; i += 3)
        vstore3(tile[i], i, out);
}

kernel void pipeline(global long *out, global const long *in, int passes)
{
    local long tiles[2][5];
    event_t events[2];
    long sum = 0;
    events[0] = async_work_group_copy(tiles[0], in, 5, 0);
    for (int pass = 0; pass < passes; pass++) {
        if (pass + 1 < passes)
            events[~pass & 1] = async_work_group_copy(tiles[~pass & 1], in + 5 * (pass + 1), 5, 0);
        wait_group_events(1, &events[pass & 1]);
        sum += (pass + 1) * tiles[pass & 1][4 - get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_local_id(0)] = sum;
}

kernel void shared_event(global float16 *out, global const float16 *in, local float16 *tile, int none)
{
    event_t events[2];
    events[0] = async_work_group_copy(tile + 1, in, 1, 0);
    async_work_group_copy(tile, in + 1, 1, events[0]);
    events[1] = async_work_group_copy(tile, in, none, 0);
    wait_group_events(2, events);
    events[0] = async_work_group_copy(out, tile, 2, 0);
    wait_group_events(1, events);
}
