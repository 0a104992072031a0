kernel void empty(global uint *out, global const uint *a, global const uint *b, int n) {}
