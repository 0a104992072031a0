// Each kernel has the fault that it is named after, unless MENDED is 1. It runs as 2 groups of 4, on 16 integers.

#define FOR_ALL(name) kernel __attribute__((reqd_work_group_size(4, 1, 1))) void name(global int *data)
#define I ((int)get_global_id(0))
#define L ((int)get_local_id(0))

FOR_ALL(out_of_bounds) {
    data[I + 9 - MENDED] = 1;
}

FOR_ALL(array_index) {
    struct { int row[3 + MENDED], next; } own = {{0}, 0};
    own.row[L] = 1;
    data[I] = own.next + own.row[data[I]];
}

FOR_ALL(misaligned) {
    if (I == 0) *(global int4 *)(data + 1 + 3 * MENDED + data[15]) = 1;
}

FOR_ALL(uninitialised) {
    local int tile[4];
    if (L > 0 || MENDED) tile[L] = L;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[I] = tile[3 - L];
}

FOR_ALL(race) {
    if (MENDED) atomic_inc(data); else data[0]++;
}

FOR_ALL(race_through_volatile) {
    volatile local int sums[4];
    sums[L] = I + 1;
    if (MENDED) barrier(CLK_LOCAL_MEM_FENCE);
    data[I] = sums[3 - L];
}

FOR_ALL(divergent_barrier_by_its_flags) {
    barrier(L < 2 || MENDED ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
}

FOR_ALL(async_copy_that_gave_no_event) {
    local int tile[4];
    event_t copied = 0;
    if (MENDED) copied = async_work_group_copy(tile, data, 4, 0);
    wait_group_events(1, &copied);
}

FOR_ALL(divergent_barrier) {
    if (L < 2 || MENDED) barrier(CLK_LOCAL_MEM_FENCE);
}

FOR_ALL(async_copy_used_early) {
    local int tile[4];
    event_t copied = async_work_group_copy(tile, data + 8, 4, 0);
    if (!MENDED) data[I] = tile[L];
    wait_group_events(1, &copied);
    if (MENDED) data[I] = tile[L];
}

FOR_ALL(async_copy_of_another_event) {
    local int first[4], second[4];
    event_t copied[2] = {async_work_group_copy(first, data + 8, 4, 0), async_work_group_copy(second, data + 12, 4, 0)};
    wait_group_events(1, copied + MENDED);
    data[I] = second[L];
    wait_group_events(1, copied + 1 - MENDED);
}

FOR_ALL(async_copy_with_its_source_changed) {
    local int tile[4];
    tile[L] = L;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_copy(data + I - L, tile, 4, 0);
    if (!MENDED) tile[L] = 5;
    wait_group_events(1, &copied);
}

FOR_ALL(async_copy_with_no_wait) {
    local int tile[4];
    event_t copied = async_work_group_copy(tile, data, 4, 0);
    if (MENDED) wait_group_events(1, &copied);
}

FOR_ALL(async_copy_with_differing_arguments) {
    local int tile[4];
    event_t copied = async_work_group_copy(tile, data + (MENDED ? 0 : L), 4, 0);
    wait_group_events(1, &copied);
}

FOR_ALL(async_copy_by_one_work_item) {
    local int tile[4];
    event_t copied = 0;
    if (L == 0 || MENDED) copied = async_work_group_copy(tile, data, 4, 0);
    wait_group_events(1, &copied);
}

// The host makes the faults of these.

#define COPY(name) kernel void name(global int *to, global const int *from) { to[I] = from[I] + 1; }

COPY(buffer_flags_read_only)
COPY(buffer_flags_write_only)
COPY(unwritten)
COPY(unwritten_after_a_kernel)
COPY(unwritten_after_a_copy)
COPY(mapped_for_reading)
COPY(mapped_for_writing)
COPY(unordered_queues)
COPY(unordered_in_one_queue)
COPY(out_of_bounds_of_a_sub_buffer)
COPY(innocent)

kernel void buffer_flags_atomic(global int *counter) {
    atomic_inc(counter);
}

// clang reads the whole vector to set one component.
kernel void unwritten_component(global int2 *pairs) {
    pairs[I].x = 1;
    if (MENDED) pairs[I].y = 2; else pairs[I].y++;
}

kernel void innocent_components(global int2 *pairs) {
    pairs[I].x = 1;
    pairs[I].y = 2;
}

kernel void race_on_an_image(write_only image2d_t image) {
    write_imagei(image, (int2)(MENDED ? I : 0, 0), (int4)(I + 1));
}

kernel void unwritten_counter(global int *to, global const int *from) {
    atomic_add(to, from[I]);
}
