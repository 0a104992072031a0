/*!
[config]
[test]
group_count: 1
arg_in: 0:0 struct float3:1,2,2,float:0.625,float3:0,0.6,-0.8,float:-2.5,3.0,uint:0xc0013380
arg_out: 0:1 buffer float[87] 0.58509727 0.81096312 0.72148444 0.67513153 0.89566479 0.55859932 0.66649226 \
    1.2017537 0.55459972 0.59014369 0.73316853 1.868246 -0.47000363 -0.67807191 \
    0.79056942 0.010908308 35.809862 1.7627472 -0.69473828 0.06415003 0.1767767 \
    0.57735027 -2 1 -2 -3 -2 0.125 2.5 -1 0.5 -2.5 0.625 0.625 0.9375 1 0 0.60163881 \
    1.4375 5 -0.5 -2 0.75 2 3 2.5 3.2863353 -0.4 0.33333333 0.66666667 0.66666667 \
    -2.8 0.8 0.6 1 2 2 -1 -2 -2 1 2.48 1.36 0.20833333 -0.0043694254 0.97804812 0 0 \
    0 1 0.6 -0.8 0.50196078 0.2 0.0039215686 -1 0.4015748 -0.50393701 0.20117494 \
    0.7500267 0 0.40235603 -0.49998474 0 0.234375 -2.0019531 0 tolerance 1e-5
!*/
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform In { vec3 a; float x; vec3 n; float y; float z; uint bits; };
layout(binding = 1) buffer Out { float o[]; };

int next = 0;
void put(float x) { o[next++] = x; }
void put(vec3 v) { put(v.x); put(v.y); put(v.z); }

void main() {
    float whole;
    int exponent;
    put(sin(x));
    put(cos(x));
    put(tan(x));
    put(asin(x));
    put(acos(x));
    put(atan(x));
    put(sinh(x));
    put(cosh(x));
    put(tanh(x));
    put(asinh(x));
    put(atanh(x));
    put(exp(x));
    put(log(x));
    put(log2(x));
    put(sqrt(x));
    put(radians(x));
    put(degrees(x));
    put(acosh(z));
    put(atan(y, z));
    put(pow(z, y));
    put(exp2(y));
    put(inversesqrt(z));
    put(roundEven(y));
    put(round(x));
    put(trunc(y));
    put(floor(y));
    put(ceil(y));
    put(fract(y + x));
    put(abs(y));
    put(sign(y));
    put(mod(y, z));
    put(min(x, y));
    put(max(x, y));
    put(clamp(z, y, x));
    put(mix(y, z, x));
    put(step(x, z));
    put(step(x, y));
    put(smoothstep(y, z, x));
    put(fma(x, y, z));
    put(ldexp(x, int(z)));
    put(modf(y, whole));
    put(whole);
    put(frexp(z, exponent));
    put(float(exponent));
    put(length(a));
    put(length(y));
    put(distance(a, n));
    put(dot(a, n));
    put(normalize(a));
    put(cross(a, n));
    put(faceforward(a, a, n));
    put(faceforward(a, n, n));
    put(reflect(a, n));
    put(refract(normalize(a), n, x));
    put(refract(normalize(a), n, z));
    put(mix(a, n, greaterThan(a, vec3(1.5))));
    put(unpackUnorm4x8(bits).xyz);
    put(unpackSnorm4x8(bits).xyw);
    put(vec3(unpackUnorm2x16(bits), 0));
    put(vec3(unpackSnorm2x16(bits), 0));
    put(vec3(unpackHalf2x16(bits), 0));
}
