/*!
[config]
name: program-scope-variables
clc_version_min: 30

[test]
name: initial values
kernel_name: report
arg_out: 0 buffer int[3] 5 0 30

[test]
name: another kernel changes them
kernel_name: change

[test]
name: the change lasts
kernel_name: report
arg_out: 0 buffer int[3] 6 7 20
!*/

constant int table[3] = { 10, 20, 30 };
global int counter = 5;
global short zeros[4];
global short *global chosen = &zeros[2];
constant int *global entry = table + 2;

kernel void change(void)
{
    counter++;
    zeros[2] = 7;
    entry--;
}

kernel void report(global int *out)
{
    vstore3((int3)(counter, *chosen, *entry), 0, out);
}
