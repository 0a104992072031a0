/*!
[config]
[test]
group_count: 1
arg_in: 0:0 struct uint:0xf00d1230,int:-1000,float4:-0.3,0.2,7,0.75
arg_out: 0:1 buffer uint[30] 291 4294967171 4027389232 206090255 11 4 31 9 9 4294967295 4294967295 1000 \
    4294967289 9 4294966296 4027388464 4294967154 1 3759809632 1 267578833 1 \
    3776479940 3221172992 1602165210 3221173043 2147473818 973124813 2 5
!*/
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform In { uint u; int i; vec4 v; };
layout(binding = 1) buffer Out { uint o[]; };

const uint PRIMES[4] = uint[](2u, 3u, 5u, 7u);
int next = 0;
void put(uint x) { o[next++] = x; }
uint product(uint x, uint y) { uint high, low; umulExtended(x, y, high, low); return high; }

void main() {
    uint high;
    put(uint(bitfieldExtract(u, 4, 12)));
    put(uint(bitfieldExtract(i, 3, 8)));
    put(uint(bitfieldInsert(u, 5u, 8, 4)));
    put(uint(bitfieldReverse(u)));
    put(uint(bitCount(u)));
    put(uint(findLSB(u)));
    put(uint(findMSB(u)));
    put(uint(findMSB(i)));
    put(uint(findMSB(-i)));
    put(uint(findMSB(i >> 20)));
    put(uint(sign(i)));
    put(uint(abs(i)));
    put(uint(clamp(i, -7, 9)));
    put(uint(clamp(u, 7u, 9u)));
    put(uint(min(i, 1)));
    put(uint(max(u, 1u)));
    put(uint(i / 7));
    put(uint(u % 7u));
    put(uint(uaddCarry(u, u, high)));
    put(uint(high));
    put(uint(usubBorrow(1u, u, high)));
    put(uint(high));
    put(uint(product(u, u)));
    put(uint(packUnorm4x8(v)));
    put(uint(packSnorm4x8(v)));
    put(uint(packUnorm2x16(v.yw)));
    put(uint(packSnorm2x16(v.xz)));
    put(uint(packHalf2x16(v.xw)));
    put(uint(u < 5u && o[u] == 0u ? 1 : 2));
    put(uint(PRIMES[u & 3u | 2u]));
}
