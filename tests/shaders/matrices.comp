/*!
[config]
[test]
group_count: 1
arg_in: 0:0 buffer float[16] 2 1 0 3 -1 4 2 0 5 0 1 -2 1 1 -3 2
arg_out: 0:1 buffer float[68] 9 19 -245 0.44444444 -0.11111111 0.11111111 0.22222222 0.21052632 -0.052631579 \
    0.10526316 0.57894737 0.10526316 -0.21052632 -1.0526316 0.26315789 0.47368421 \
    0.081632653 -0.028571429 0.15510204 0.032653061 -0.081632653 0.22857143 \
    0.044897959 0.16734694 0.20408163 0.028571429 -0.012244898 -0.31836735 \
    0.30612245 -0.057142857 -0.11836735 -0.07755102 3 6 4 15 3 6 2 -6 15 8 10 5 0 2 \
    -1 5 1 4 0 -14 5 3 3 5 -2 -1 8 4 4 2 6 3 -3 12 15 0 tolerance 1e-6
!*/
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform In { mat4 m; };
layout(binding = 1) buffer Out { float o[]; };

int next = 0;
#define PUT(TYPE, COLUMNS, ROWS, VALUE) \
    { TYPE value = VALUE; for (int c = 0; c < COLUMNS; c++) for (int r = 0; r < ROWS; r++) o[next++] = value[c][r]; }

void main() {
    mat3x2 wide = mat3x2(m);
    mat2x3 tall = mat2x3(m);
    o[next++] = determinant(mat2(m)); o[next++] = determinant(mat3(m)); o[next++] = determinant(m);
    PUT(mat2, 2, 2, inverse(mat2(m)))
    PUT(mat3, 3, 3, inverse(mat3(m)))
    PUT(mat4, 4, 4, inverse(m))
    PUT(mat2, 2, 2, wide * tall)
    PUT(mat3, 3, 3, tall * wide)
    PUT(mat2x3, 2, 3, transpose(wide))
    PUT(vec2[1], 1, 2, vec2[](wide * m[3].xyz))
    PUT(vec3[1], 1, 3, vec3[](m[3].xy * wide))
    PUT(mat3x2, 3, 2, outerProduct(m[0].xy, m[1].xyz))
    PUT(mat3x2, 3, 2, wide * m[0].w)
}
