/*!
[config]
[test]
name: structs, arrays and matrices as parameters and results, with their padding left alone
group_count: 2
arg_in: 0:0 buffer float[32] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 \
    30 31
arg_in: 0:1 buffer float[32] repeat -1
arg_in: 1:0 buffer float[4] 9 9 1 2
arg_out: 0:1 buffer float[32] 3 4 5 3 8 10 12 14 10 9 8 -1 16 19 -1 -1 35 36 37 19 40 42 44 46 26 25 24 -1 64 \
    67 -1 -1
!*/
struct Body { position: vec3f, mass: f32, turn: mat2x2f, history: array<f32, 3>, @align(16) @size(16) extra: vec2f }
@group(0) @binding(0) var<storage> before: array<Body>;
@group(0) @binding(1) var<storage, read_write> after: array<Body>;
@group(1) @binding(0) var<uniform> directions: mat2x2f;

fn reversed(values: array<f32, 3>) -> array<f32, 3> {
    var result: array<f32, 3>;
    for (var i = 0; i < 3; i++) { result[i] += values[2 - i]; }
    return result;
}

fn double(m: ptr<function, mat2x2f>) { *m *= 2.0; }

fn moved(body: Body) -> Body {
    var turn = body.turn;
    double(&turn);
    return Body(body.position + body.mass, body.mass, turn, reversed(body.history), body.turn * directions[1]);
}

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&after) { after[id.x] = moved(before[id.x]); }
}
