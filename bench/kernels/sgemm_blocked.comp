#extension GL_EXT_control_flow_attributes : require
ARGUMENTS(float, float, float)
const int GROUP = 16, BLOCK = 4, TILE = GROUP * BLOCK;
layout(local_size_x = GROUP, local_size_y = GROUP) in;
shared float tile_a[GROUP][TILE], tile_b[GROUP][TILE];

void main()
{
    int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);
    int left = int(gl_WorkGroupID.x) * TILE, top = int(gl_WorkGroupID.y) * TILE;
    vec4 sums[BLOCK] = vec4[](vec4(0), vec4(0), vec4(0), vec4(0));
    for (int start = 0; start < n; start += GROUP) {
        [[unroll]] for (int i = 0; i < BLOCK; i++) {
            tile_a[x][y + i * GROUP] = a.at[(top + y + i * GROUP) * n + start + x];
            tile_b[y][x + i * GROUP] = b.at[(start + y) * n + left + x + i * GROUP];
        }
        barrier();
        [[unroll]] for (int k = 0; k < GROUP; k++) {
            vec4 row;
            [[unroll]] for (int j = 0; j < BLOCK; j++)
                row[j] = tile_b[k][x + j * GROUP];
            [[unroll]] for (int i = 0; i < BLOCK; i++)
                sums[i] += tile_a[k][y + i * GROUP] * row;
        }
        barrier();
    }
    [[unroll]] for (int i = 0; i < BLOCK; i++)
        [[unroll]] for (int j = 0; j < BLOCK; j++)
            result.at[(top + y + i * GROUP) * n + left + x + j * GROUP] = sums[i][j];
}
