/*!
[config]
name: generic-pointers-in-use
clc_version_min: 30

[test]
name: built-in functions take a pointer to any space
kernel_name: builtins
global_size: 3 0 0
local_size: 3 0 0
arg_out: 0 buffer float[24] \
  0.75 2 0.75 3 0.5 2.5 10 20 0.75 3 0.75 4 0.5 3.5 11 20 0.75 4 0.75 5 0.5 4.5 12 20
arg_in: 1 buffer float[12] repeat 0

[test]
name: a list that runs through three spaces
kernel_name: chain
global_size: 4 0 0
local_size: 4 0 0
arg_out: 0 buffer int[4] 11020 21121 31222 41323
arg_in: 1 buffer long[8] repeat 0

[test]
name: neighbouring bytes
kernel_name: bytes
global_size: 8 0 0
local_size: 8 0 0
arg_in: 0 buffer uchar[8] repeat 200
arg_out: 0 buffer uchar[8] 51 202 53 204 55 206 57 208

[test]
kernel_name: comparisons
global_size: 1 0 0
arg_out: 0 buffer int[8] 1 1 1 0 1 1 3 1
arg_in: 1 buffer int[1] NULL
!*/

kernel void builtins(global float *out, global float4 *room)
{
    local float4 shared[3];
    float4 own;
    int id = get_global_id(0);
    float *place = id == 0 ? (float *)&room[id] : id == 1 ? (float *)&shared[id] : (float *)&own;
    out += 8 * id;
    out[0] = fract(2.75f + id, place);
    out[1] = *place;
    out[2] = frexp(6.0f * (1 << id), (int *)place);
    out[3] = *(int *)place;
    out[4] = modf(1.5f, place + 1);
    vstore_half(2.5f + id, 1, (half *)place);
    out[5] = vload_half(1, (half *)place);
    vstore3((float3)(0, 10 + id, 20), 0, place + 1);
    vstore2(vload2(1, place), 3, out);
}

typedef struct node { struct node *next; short value; } node;

kernel void chain(global int *out, global long *room)
{
    local node shared[4];
    int id = get_global_id(0), digits = 0;
    node own, *nodes[3] = { &own, &shared[id], (global node *)room + id };
    for (int i = 0; i < 3; i++) {
        node made = { i < 2 ? nodes[i + 1] : NULL, (i ? 10 * i : 1) + id };
        *nodes[i] = made;
    }
    for (node *at = &own; at; at = at->next)
        digits = digits * 100 + at->value;
    out[id] = digits;
}

kernel void bytes(global uchar *data)
{
    local uchar shared[8];
    int id = get_global_id(0);
    shared[id] = 50;
    uchar *place = id & 1 ? (uchar *)data : (uchar *)shared;
    place[id] += id + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[id] = place[id];
}

kernel void comparisons(global int *out, global int *null)
{
    local int shared[4];
    int own, *in_global = out, *in_local = shared, *in_private = &own, *nowhere = null;
    out[0] = nowhere == NULL;
    out[1] = in_local != NULL && in_private != NULL;
    out[2] = in_local != in_private && in_local != in_global;
    out[3] = to_global(in_local) || to_local(in_private) || to_private(in_global) || to_local(nowhere);
    out[4] = to_local(in_local + 1) == shared + 1;
    out[5] = (global int *)in_global == out;
    out[6] = &shared[3] - in_local;
    out[7] = get_fence(in_local) == CLK_LOCAL_MEM_FENCE && get_fence(in_global) == CLK_GLOBAL_MEM_FENCE;
}
