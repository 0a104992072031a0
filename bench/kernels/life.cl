#define TILE 16
#define SIDE (TILE + 2)

// One step of the Game of Life. The cells at the edges are repeated beyond them.
kernel void life(global uchar *out, global const uchar *in, global const uchar *unused, int n)
{
    local uchar tile[SIDE][SIDE];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE - 1, top = get_group_id(1) * TILE - 1;
    for (int row = y; row < SIDE; row += TILE)
        for (int column = x; column < SIDE; column += TILE)
            tile[row][column] = in[clamp(top + row, 0, n - 1) * n + clamp(left + column, 0, n - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int around = tile[y][x] + tile[y][x + 1] + tile[y][x + 2] + tile[y + 1][x] + tile[y + 1][x + 2] +
                 tile[y + 2][x] + tile[y + 2][x + 1] + tile[y + 2][x + 2];
    out[get_global_id(1) * n + get_global_id(0)] = (around | tile[y + 1][x + 1]) == 3;
}
