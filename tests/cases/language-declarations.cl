/*!
[config]
name: declarations and extensions of C that the other producers of SPIR-V get wrong
global_size: 1 0 0
build_options: -w

[test]
name: a struct ends in an array without a length
kernel_name: flexible
arg_out: 0 buffer int[1] 60
arg_in: 1 buffer int[4] 3 10 20 30

[test]
name: a private table of pointers keeps all its rows
kernel_name: pointer_table
arg_in: 0 buffer int[2] 1 1
arg_out: 0 buffer int[2] 40 1

[test]
name: pointer variables keep their eight bytes when their addresses are compared
kernel_name: compared_addresses
arg_in: 0 buffer int[4] 0 0 0 0
arg_out: 0 buffer int[4] 2 5 7 0

[test]
name: every kind of inline function has a body
kernel_name: linkage
arg_in: 0 buffer int[6] repeat 1
arg_out: 0 buffer int[6] 2 3 4 5 5 9

[test]
name: hints change nothing
kernel_name: hints
arg_in: 0 buffer int[3] 4 5 6
arg_out: 0 buffer int[3] 9 5 13
!*/

typedef struct {
    int count;
    int item[];
} list;

kernel void flexible(global int *out, global const list *items)
{
    out[0] = 0;
    for (int i = 0; i < items->count; i++)
        out[0] += items->item[i];
}

kernel void pointer_table(global int *out)
{
    int a = 10, b = 20, c = 30, d = 40;
    int *table[2][2] = {{&a, &b}, {&c, &d}};
    out[0] = *table[out[0]][out[1]];
}

kernel void compared_addresses(global int *out)
{
    char c[2] = {5, 7};
    char *p = c, *r = c + 1;
    char **first = out[3] ? &r : &p, **second = out[3] ? &p : &r;
    out[0] = (&p != 0) + (&r != 0);
    out[1] = **first;
    out[2] = **second;
}

inline int plain(int x) { return x + 1; }
extern inline int external(int x) { return x + 2; }
__attribute__((weak)) int replaceable(int x) { return x + 3; }
int original(int x) { return x + 4; }
int renamed(int x) __attribute__((alias("original")));
__attribute__((used)) constant int table[2] = {4, 5};

kernel void linkage(global int *out)
{
    const untyped = 8;
    out[0] = plain(out[0]);
    out[1] = external(out[1]);
    out[2] = replaceable(out[2]);
    out[3] = renamed(out[3]);
    out[4] = table[out[4]];
    out[5] += untyped;
}

kernel void hints(global int *out)
{
    __builtin_prefetch((const void *)(size_t)(out + 2));
    __builtin_assume(out[1] > 0);
    out[0] += out[1];
    __asm__ volatile("" ::: "memory");
    if (__builtin_expect(out[0] == 9, 1))
        out[2] += 7;
}
