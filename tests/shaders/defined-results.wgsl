/*!
[config]
[test]
group_count: 1
arg_in: 0:0 struct int:7,0,-1,-2147483648,uint:33,float:1e20
arg_out: 0:1 buffer uint[28] 7 0 2147483648 0 7 0 4294967293 14 3221225472 2147483520 2147483648 4294967040 0 \
    2147483648 15 3221225472 32 32 4294967295 2 4294967293 3250700737 4294967263 \
    16842529 4294967168 2050 3 3
!*/
struct In { seven: i32, zero: i32, minus_one: i32, least: i32, far: u32, huge: f32 }
@group(0) @binding(0) var<uniform> given: In;
@group(0) @binding(1) var<storage, read_write> o: array<u32>;

var<private> next: u32;
fn put(x: u32) { o[next] = x; next++; }

@compute @workgroup_size(1)
fn main() {
    let seven = given.seven; let zero = given.zero; let minus_one = given.minus_one;
    let least = given.least; let far = given.far; let huge = given.huge;
    put(u32(seven / zero));
    put(u32(seven % zero));
    put(u32(least / minus_one));
    put(u32(least % minus_one));
    put(u32(seven) / u32(zero));
    put(u32(seven) % u32(zero));
    put(u32(-seven % 4));
    put(u32(seven << far));
    put(u32(least >> far));
    put(u32(i32(huge)));
    put(u32(i32(-huge)));
    put(u32(huge));
    put(u32(-huge));
    put(u32(abs(least)));
    put(extractBits(u32(minus_one), 28, far));
    put(insertBits(0u, u32(minus_one), 30, far));
    put(countLeadingZeros(u32(zero)));
    put(countTrailingZeros(u32(zero)));
    put(u32(firstLeadingBit(minus_one)));
    put(u32(round(f32(seven) - 4.5)));
    put(u32(i32(-f32(seven) % 4.0)));
    put(pack4x8snorm(vec4(f32(minus_one) / 2)));
    put(u32(dot4I8Packed(u32(minus_one), far)));
    put(pack4xU8Clamp(vec4(far, far * 100, 0, 1)));
    put(u32(unpack4xI8(u32(least)).w));
    put(u32(quantizeToF16(f32(seven) + 2042.5)));
    put(u32(frexp(f32(seven)).exp));
    put(u32(modf(f32(seven) / 2).whole));
}
