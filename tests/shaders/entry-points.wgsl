/*!
[config]
build_options: -D WIDTH=4
specialize: 7=float:0.5

[test]
name: overrides, immediates, and a length that the groups overshoot
kernel_name: scale
group_count: 2
arg_in: 0:0 buffer float[6] 1 2 3 4 5 6
arg_in: 0:1 buffer uint[1] 0
arg_in: push float 10
arg_out: 0:0 buffer float[6] 10.5 11 11.5 12 12.5 13

[test]
name: work-group and private memory start as zeros in each group
kernel_name: count
global_size: 12
arg_out: counts buffer uint[12] repeat 45

[test]
kernel_name: exchange
group_count: 1
arg_in: 0:2 buffer int[3] 5 0 0
arg_out: 0:2 buffer int[3] -9 10 5
!*/
override WIDTH: u32;
@id(7) override FACTOR = 1.0;
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> counts: array<u32>;
@group(0) @binding(2) var<storage, read_write> cells: array<atomic<i32>, 3>;
var<immediate> bias: f32;

@compute @workgroup_size(WIDTH)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] = values[id.x] * FACTOR + bias; }
}

var<workgroup> arrived: atomic<u32>;
var<workgroup> seen: array<u32, WIDTH * 5 + 1>;
var<workgroup> flags: vec2<bool>;
var<private> large: array<u32, 300>;
var<private> forty = 40u;

@compute @workgroup_size(WIDTH)
fn count(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) own: u32) {
    atomicAdd(&arrived, 1u);
    seen[own * 5 + 5] += 1;
    large[299 - own] += forty;
    let is_set = any(workgroupUniformLoad(&flags));
    counts[id.x] = atomicLoad(&arrived) + seen[20 - own * 5] + large[299 - own] + large[own] + u32(is_set);
}

@compute @workgroup_size(1)
fn exchange() {
    let missed = atomicCompareExchangeWeak(&cells[0], 4, 1);
    let hit = atomicCompareExchangeWeak(&cells[0], 5, -9);
    atomicStore(&cells[1], i32(missed.exchanged) + 10 * i32(hit.exchanged));
    atomicMax(&cells[2], missed.old_value);
    atomicMin(&cells[0], 3);
}

@vertex
fn ignored() -> @builtin(position) vec4f { return vec4f(); }
