/*!
[config]
# Each input word holds its own index, so a result shows where it was read.
[test]
group_count: 1
arg_in: 0:0 buffer float[48] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 \
    30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47
arg_in: 0:1 buffer float[23] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22
arg_in: 2:0 buffer float[8] 0 1 2 3 4 5 6 7
arg_in: push struct int:1,float2:0.5,0.25
arg_out: 1:0 buffer float[20] 0 5 7 12 24 20 21 25 29 37 44 4 6 14 9 3 4 5 0.25 2
arg_out: 1:1 buffer float[14] 16 20 24 0 17 21 25 0 -1 28 -2 32 29 33
!*/
#version 450
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 1) in;

struct Pair { vec3 v; float w; };
layout(std140, binding = 0) uniform Std140 {
    float first;
    Pair pair;
    float spread[2];
    mat3x2 columns;
    layout(row_major) mat3x2 rows;
    mat2 pairs[1];
    float last;
} u;
layout(std430, binding = 1) readonly buffer Std430 { float head; Pair pairs[]; } s;
layout(scalar, set = 2, binding = 0) readonly buffer Tight { vec3 tight[]; };
layout(push_constant) uniform Push { int one; vec2 scale; } push;
layout(set = 1, binding = 0) writeonly buffer Out { float o[]; };
layout(std430, set = 1, binding = 1) writeonly buffer Copies {
    layout(row_major) mat3x2 turned;
    layout(row_major) mat2 changed;
    vec2 column;
};
layout(set = 3, binding = 7) buffer Unused { float unused[]; };

int next = 0;
void put(float x) { o[next++] = x; }

void main() {
    int one = push.one;
    Pair pair = u.pair;
    put(u.first); put(pair.v.y); put(pair.w); put(u.spread[one]);
    put(u.columns[2][0]); put(u.columns[one].x); put(u.columns[1][one]); put(u.columns[one + 1].y);
    put(u.rows[one][0]); put(u.pairs[0][0][one]); put(u.last);
    put(float(s.pairs.length())); put(s.pairs[0].v.z); put(s.pairs[2].v[one + 1]); put(s.pairs[one].v.y);
    vec3 second = tight[one];
    put(second.x); put(second.y); put(second.z);
    put(push.scale.y); put(float(tight.length()));

    turned = u.columns;
    changed[0] = vec2(-1, -2);
    changed[one] = u.rows[0];
    column = u.rows[one];
}
