/*!
[config]
name: program-scope-initializers
clc_version_min: 30

[test]
kernel_name: initial
global_size: 1 0 0
arg_out: 0 buffer long[18] -3 7 9 1099511627776 3 108 1065353216 1 0 0 321 8 0 119 114 2 4 40

[test]
name: many work-items
kernel_name: count
global_size: 10 0 0
local_size: 5 0 0

[test]
name: first call
kernel_name: again
global_size: 1 0 0
arg_out: 0 buffer int[3] 110 55 4

[test]
name: second call
kernel_name: again
global_size: 1 0 0
arg_out: 0 buffer int[3] 110 55 5
!*/

typedef struct { char small; int3 lanes; long wide; float real; } mixed;
typedef struct link { global struct link *next; int digit; } link;

mixed record = { -3, (int3)(7, 8, 9), 1L << 40, 1.5f };
char text[] = "hello";
union { float real; int bits; } punned = { 1.0f };
bool truth = true;
short partly[300] = { 5 };
__attribute__((aligned(256))) char aligned = 1;
link ring[3] = { { &ring[2], 3 }, { &ring[0], 1 }, { &ring[1], 2 } };
typedef struct end { constant struct end *other; char name[8]; } end;
extern constant end right;
static constant end left = { &right, "@right" };
constant end right = { &left, "@left" };
int *anywhere = (global int *)&record.lanes + 1;
int numbers[12] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 };
int *third = &numbers[2];
long address = (long)&numbers[4], unread = (long)&numbers[5];
global int *nowhere;
constant char *global words[] = { "one", &"a two"[2], "getelementptr (i8, ptr addrspace(1) @text, i64 1)" };
atomic_int visits = ATOMIC_VAR_INIT(100);
uchar marks[10];

kernel void initial(global long *out)
{
    out[0] = record.small;
    out[1] = record.lanes.x;
    out[2] = record.lanes.z;
    out[3] = record.wide;
    out[4] = record.real * 2;
    out[5] = text[3];
    out[6] = punned.bits;
    out[7] = truth;
    out[8] = partly[299];
    out[9] = (size_t)&aligned % 256;
    out[10] = ring->digit * 100 + ring->next->digit * 10 + ring->next->next->digit;
    out[11] = *anywhere;
    out[12] = (long)nowhere;
    out[13] = words[1][1];
    out[14] = left.other->other->name[1];
    out[15] = *third;
    out[16] = *(global int *)address;
    out[17] = words[2][14];
}

kernel void count(void)
{
    atomic_fetch_add(&visits, 1);
    marks[get_global_id(0)] = get_global_id(0) + 1;
}

int ticket(void)
{
    static global int last = 3;
    return ++last;
}

kernel void again(global int *out)
{
    out[0] = atomic_load(&visits);
    out[1] = 0;
    for (int i = 0; i < 10; i++)
        out[1] += marks[i];
    out[2] = ticket();
}
