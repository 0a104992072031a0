/*!
[config]
name: pointers-in-constant-initializers

[test]
kernel_name: follow
arg_out: 0 buffer int[7] 20 7 44 8 102 100 2
!*/

/* Addresses inside constants. clang 22 writes their byte offsets as if they were indices. */

typedef struct { char a; int b; char c; char text[5]; } record;

constant int row[3] = { 10, 20, 30 };
constant int grid[2][2] = { { 11, 22 }, { 33, 44 } };
constant record records[2] = { { 6, 7, 8, "abcd" }, { 3, 4, 5, "efgh" } };
constant char words[2][3] = { "ab", "cd" };
constant int4 vector = (int4)(1, 2, 3, 4);

constant int *constant ints[3] = { row + 1, &records[0].b, &grid[1][1] };
constant char *constant chars[4] = { &records[0].c, &records[1].text[1], &words[1][1], (constant char *)&vector + 4 };

kernel void follow(global int *out)
{
    for (int i = 0; i < 3; i++)
        out[i] = *ints[i];
    for (int i = 0; i < 4; i++)
        out[3 + i] = *chars[i];
}
