ARGUMENTS(vec2, vec2, vec2)
const uint POINTS = 256, QUARTER = POINTS / 4;
layout(local_size_x = QUARTER) in;
shared vec2 points[POINTS];

vec2 times(vec2 u, vec2 v)
{
    return vec2(u.x * v.x - u.y * v.y, u.x * v.y + u.y * v.x);
}

void main()
{
    uint id = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * POINTS;
    for (uint i = 0; i < 4; i++)
        points[id + i * QUARTER] = a.at[first + id + i * QUARTER];
    for (uint span = 1; span < POINTS; span *= 4) {
        barrier();
        uint k = id & (span - 1), turn = k * (QUARTER / span);
        vec2 p0 = points[id];
        vec2 p1 = times(points[id + QUARTER], b.at[turn]);
        vec2 p2 = times(points[id + 2 * QUARTER], b.at[2 * turn]);
        vec2 p3 = times(points[id + 3 * QUARTER], b.at[3 * turn]);
        vec2 turned = vec2(p1.y - p3.y, p3.x - p1.x);
        barrier();
        uint place = (id - k) * 4 + k;
        points[place] = (p0 + p2) + (p1 + p3);
        points[place + span] = (p0 - p2) + turned;
        points[place + 2 * span] = (p0 + p2) - (p1 + p3);
        points[place + 3 * span] = (p0 - p2) - turned;
    }
    barrier();
    for (uint i = 0; i < 4; i++)
        result.at[first + id + i * QUARTER] = points[id + i * QUARTER];
}
