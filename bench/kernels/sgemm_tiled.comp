ARGUMENTS(float, float, float)
const int TILE = 16;
layout(local_size_x = TILE, local_size_y = TILE) in;
shared float tile_a[TILE][TILE], tile_b[TILE][TILE];

void main()
{
    ivec2 own = ivec2(gl_LocalInvocationID.xy), place = ivec2(gl_GlobalInvocationID.xy);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        tile_a[own.y][own.x] = a.at[place.y * n + start + own.x];
        tile_b[own.y][own.x] = b.at[(start + own.y) * n + place.x];
        barrier();
        for (int k = 0; k < TILE; k++)
            sum += tile_a[own.y][k] * tile_b[k][own.x];
        barrier();
    }
    result.at[place.y * n + place.x] = sum;
}
