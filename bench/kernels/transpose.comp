ARGUMENTS(float, float, float)
const uint TILE = 16;
layout(local_size_x = TILE, local_size_y = TILE) in;
shared float tile[TILE][TILE + 1];

void main()
{
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    tile[y][x] = a.at[gl_GlobalInvocationID.y * n + gl_GlobalInvocationID.x];
    barrier();
    result.at[(gl_WorkGroupID.x * TILE + y) * n + gl_WorkGroupID.y * TILE + x] = tile[x][y];
}
