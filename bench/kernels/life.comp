#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
ARGUMENTS(uint8_t, uint8_t, uint8_t)
const int TILE = 16, SIDE = TILE + 2;
layout(local_size_x = TILE, local_size_y = TILE) in;
shared uint8_t tile[SIDE][SIDE];

uint cell(int row, int column)
{
    return uint(tile[row][column]);
}

void main()
{
    int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);
    int left = int(gl_WorkGroupID.x) * TILE - 1, top = int(gl_WorkGroupID.y) * TILE - 1;
    for (int row = y; row < SIDE; row += TILE)
        for (int column = x; column < SIDE; column += TILE)
            tile[row][column] = a.at[clamp(top + row, 0, n - 1) * n + clamp(left + column, 0, n - 1)];
    barrier();
    uint around = cell(y, x) + cell(y, x + 1) + cell(y, x + 2) + cell(y + 1, x) + cell(y + 1, x + 2) +
                  cell(y + 2, x) + cell(y + 2, x + 1) + cell(y + 2, x + 2);
    result.at[gl_GlobalInvocationID.y * n + gl_GlobalInvocationID.x] = uint8_t((around | cell(y + 1, x + 1)) == 3 ? 1 : 0);
}
