// Halves, for a source that includes their header.
#ifndef __VULCLAN_HALF__
#define __VULCLAN_HALF__ 1

typedef _Float16 __half;
typedef __half half;
__VULCLAN_FUNCTION __half __float2half(float x) { return x; }
__VULCLAN_FUNCTION __half __float2half_rn(float x) { return x; }
__VULCLAN_FUNCTION float __half2float(__half x) { return x; }
__VULCLAN_FUNCTION __half __hadd(__half x, __half y) { return x + y; }
__VULCLAN_FUNCTION __half __hsub(__half x, __half y) { return x - y; }
__VULCLAN_FUNCTION __half __hmul(__half x, __half y) { return x * y; }

#endif
