/*!
[config]
name: generic-pointers
clc_version_min: 30

[test]
kernel_name: three_spaces
global_size: 6 0 0
local_size: 6 0 0
arg_in: 0 buffer int[6] 1 2 3 4 5 6
arg_out: 0 buffer int[6] 1011 2020 3300 1044 2050 3600
!*/

/* One pointer that leads to global, local or private memory, as only the running kernel knows. */

int bump(int *place, int by)
{
    return *place += by;
}

kernel void three_spaces(global int *data)
{
    local int shared[6];
    int id = get_global_id(0), own = data[id] * 100;
    shared[id] = data[id] * 10;
    data[id] *= 11;
    int *place = id % 3 == 0 ? (int *)&data[id] : id % 3 == 1 ? (int *)&shared[id] : (int *)&own;
    int space = to_global(place) ? 1 : to_local(place) ? 2 : to_private(place) ? 3 : 0;
    data[id] = bump(place, space * 1000);
}
