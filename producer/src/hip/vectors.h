// The vector types. As in HIP, they have arithmetic. Its operators are templates, so a program's own ones win.

template <class V> struct __vulclan_vector {};

#define __VULCLAN_VECTOR(name, T, lanes, alignment, ...)         \
    struct alignas(alignment) name { T __VA_ARGS__; };           \
    template <> struct __vulclan_vector<name> {                  \
        typedef name type;                                       \
        typedef T lane;                                          \
        static constexpr int count = lanes;                      \
    };

#define __VULCLAN_VECTORS(name, T)                                                                   \
    __VULCLAN_VECTOR(name##1, T, 1, sizeof(T), x)                                                    \
    __VULCLAN_VECTOR(name##2, T, 2, 2 * sizeof(T), x, y)                                             \
    __VULCLAN_VECTOR(name##3, T, 3, sizeof(T), x, y, z)                                              \
    __VULCLAN_VECTOR(name##4, T, 4, sizeof(T) < 4 ? 4 * sizeof(T) : 16, x, y, z, w)                  \
    __VULCLAN_ANYWHERE constexpr name##1 make_##name##1(T x) { return {x}; }                         \
    __VULCLAN_ANYWHERE constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
    __VULCLAN_ANYWHERE constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
    __VULCLAN_ANYWHERE constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__VULCLAN_VECTORS(char, signed char)
__VULCLAN_VECTORS(uchar, uchar)
__VULCLAN_VECTORS(short, short)
__VULCLAN_VECTORS(ushort, ushort)
__VULCLAN_VECTORS(int, int)
__VULCLAN_VECTORS(uint, uint)
__VULCLAN_VECTORS(long, long)
__VULCLAN_VECTORS(ulong, ulong)
__VULCLAN_VECTORS(longlong, long long)
__VULCLAN_VECTORS(ulonglong, unsigned long long)
__VULCLAN_VECTORS(float, float)
__VULCLAN_VECTORS(double, double)

template <class V> using __vulclan_if_vector = typename __vulclan_vector<V>::type;
template <class V> using __vulclan_lane = typename __vulclan_vector<V>::lane;

template <class V> __VULCLAN_ANYWHERE V __vulclan_splat(__vulclan_lane<V> lane) {
    V all{lane};
    if constexpr (__vulclan_vector<V>::count > 1) all.y = lane;
    if constexpr (__vulclan_vector<V>::count > 2) all.z = lane;
    if constexpr (__vulclan_vector<V>::count > 3) all.w = lane;
    return all;
}

#define __VULCLAN_OPERATOR(op)                                                                                  \
    template <class V> __VULCLAN_ANYWHERE __vulclan_if_vector<V> &operator op##=(V &a, V b) {                   \
        a.x op##= b.x;                                                                                          \
        if constexpr (__vulclan_vector<V>::count > 1) a.y op##= b.y;                                            \
        if constexpr (__vulclan_vector<V>::count > 2) a.z op##= b.z;                                            \
        if constexpr (__vulclan_vector<V>::count > 3) a.w op##= b.w;                                            \
        return a;                                                                                               \
    }                                                                                                           \
    template <class V> __VULCLAN_ANYWHERE V &operator op##=(V &a, __vulclan_lane<V> b) {                        \
        return a op##= __vulclan_splat<V>(b);                                                                   \
    }                                                                                                           \
    template <class V> __VULCLAN_ANYWHERE __vulclan_if_vector<V> operator op(V a, V b) { return a op##= b; }    \
    template <class V> __VULCLAN_ANYWHERE V operator op(V a, __vulclan_lane<V> b) { return a op##= b; }         \
    template <class V> __VULCLAN_ANYWHERE V operator op(__vulclan_lane<V> a, V b) { return __vulclan_splat<V>(a) op b; }

__VULCLAN_OPERATOR(+)
__VULCLAN_OPERATOR(-)
__VULCLAN_OPERATOR(*)
__VULCLAN_OPERATOR(/)

template <class V> __VULCLAN_ANYWHERE __vulclan_if_vector<V> operator-(V a) { return a *= __vulclan_lane<V>(-1); }
