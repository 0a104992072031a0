global int calls = 0;

kernel void k(global int *whole, global int *part, global int *global *pointer) {
    *part = whole[0] + **pointer + calls++;
    *pointer = whole + 1;
}

/*!
[config]
build_options: -cl-std=CL2.0
check: true

[test]
kernel_name: k
arg_in: 0 buffer int[4] 1 2 0 0
arg_out: 0 buffer int[4] 1 2 121 0
restrict: 0 unwritten 8 8
arg_in: 1 within 0 8
arg_in: 2 buffer ulong[1] 0x7f0000002004
arg_out: 2 buffer ulong[1] 0x7f0000001004
arg_in: @1 buffer int[2] 10 20
restrict: @1 read_only 0 8
arg_in: @variables buffer int[1] 100
arg_out: @variables buffer int[1] 101
address: 0 0x7f0000001000
address: @1 0x7f0000002000
!*/
