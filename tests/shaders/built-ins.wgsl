/*!
[config]
[test]
group_count: 2 2 2
arg_out: 0:0 buffer uint[48] 0 100001 100 100101 200010 300011 200110 300111 400020 500021 400120 500121 1000 \
    101001 1100 101101 201010 301011 201110 301111 401020 501021 401120 501121 10000 \
    110001 10100 110101 210010 310011 210110 310111 410020 510021 410120 510121 \
    11000 111001 11100 111101 211010 311011 211110 311111 411020 511021 411120 \
    511121
!*/
@group(0) @binding(0) var<storage, read_write> o: array<u32>;

struct Place { @builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u }

@compute @workgroup_size(2, 3)
fn main(
    place: Place,
    @builtin(global_invocation_id) id: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let size = groups * vec3u(2, 3, 1);
    o[(id.z * size.y + id.y) * size.x + id.x] =
        dot(place.local.xy, vec2u(1, 10)) + dot(place.group, vec3u(100, 1000, 10000)) + 100000 * index;
}
