#define GROUP 16
#define BLOCK 4
#define TILE (GROUP * BLOCK)

// Each work-item keeps 4 by 4 sums in registers.
kernel void sgemm_blocked(global float *out, global const float *a, global const float *b, int n)
{
    local float tile_a[GROUP][TILE], tile_b[GROUP][TILE];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    float sums[BLOCK][BLOCK] = {{0}};
    for (int start = 0; start < n; start += GROUP) {
#pragma unroll
        for (int i = 0; i < BLOCK; i++) {
            tile_a[x][y + i * GROUP] = a[(top + y + i * GROUP) * n + start + x];
            tile_b[y][x + i * GROUP] = b[(start + y) * n + left + x + i * GROUP];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < GROUP; k++) {
            float row[BLOCK];
#pragma unroll
            for (int j = 0; j < BLOCK; j++)
                row[j] = tile_b[k][x + j * GROUP];
#pragma unroll
            for (int i = 0; i < BLOCK; i++) {
                float factor = tile_a[k][y + i * GROUP];
#pragma unroll
                for (int j = 0; j < BLOCK; j++)
                    sums[i][j] += factor * row[j];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int i = 0; i < BLOCK; i++)
#pragma unroll
        for (int j = 0; j < BLOCK; j++)
            out[(top + y + i * GROUP) * n + left + x + j * GROUP] = sums[i][j];
}
