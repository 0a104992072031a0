// The kernels of the random programs. `model.rs` has what each computes.

// After its memory arguments, each kernel is told at which element it starts in each.
#define COMMON uint4 at, uint items, uint salt
#define ITEM(i) uint i = get_global_id(0); if (i >= items) return

kernel void generate(global uint *out, COMMON) {
    ITEM(i);
    out[at.x + i] = i * 7 + salt;
}

kernel void combine(global uint *out, global const uint *a, global uint *b, COMMON) {
    ITEM(i);
    out[at.x + i] = a[at.y + i] * 3 + b[at.z + i] + salt;
}

kernel void add_bytes(global uchar *x, global const uchar *a, COMMON) {
    ITEM(i);
    x[at.x + i] += a[at.y + i] + salt;
}

kernel void cast_const_away(global const uint *x, COMMON) {
    ITEM(i);
    ((global uint *)x)[at.x + i] = x[at.x + i] * 5 + salt;
}

kernel void through_integer(global uint *x, COMMON) {
    ITEM(i);
    *(global uint *)((ulong)x + 4 * (at.x + i)) += salt;
}

kernel void choose(global uint *odd, global uint *even, global const uint *a, COMMON) {
    ITEM(i);
    uint value = a[at.z + i];
    global uint *chosen = value & 1 ? odd + at.x : even + at.y;
    chosen[i] += value + salt;
}

kernel void sum(global uint *total, global const uint *a, COMMON) {
    ITEM(i);
    atomic_add(total + at.x, a[at.y + i] ^ salt);
}

// Lets the host get ahead of the device.
kernel void slow(global uint *x, COMMON) {
    ITEM(i);
    uint value = x[at.x + i];
    for (uint pass = 0; pass < SLOW_PASSES; pass++)
        value = value * 3 + (pass ^ salt);
    x[at.x + i] = value;
}

kernel void large_private(global uint *x, COMMON) {
    ITEM(i);
    uint table[4200];
    uint value = x[at.x + i];
    for (uint entry = 0; entry < 8; entry++)
        table[(salt % 4200 + entry * 521) % 4200] = value * 3 + entry;
    x[at.x + i] = table[(salt % 4200 + value % 8 * 521) % 4200];
}

typedef struct { uint entries[TABLE_ENTRIES]; } table;

kernel void large_struct(global uint *x, COMMON, table given) {
    ITEM(i);
    x[at.x + i] += given.entries[x[at.x + i] % TABLE_ENTRIES];
}

#ifdef HAS_SVM
kernel void follow(global const ulong *links, COMMON) {
    ITEM(i);
    ((global uint *)links[0])[at.x + i] += ((global const uint *)links[1])[at.y + i] ^ salt;
}
#endif

#ifdef HAS_IMAGES
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

#define REGION int4 origin, int4 size, uint mask
#define PIXEL(i) (origin + (int4)(i % size.x, i / size.x % size.y, i / size.x / size.y, 0))

#define IMAGE_KERNELS(kind, coordinates) \
    kernel void load_##kind(global uint *out, read_only kind##_t image, COMMON, REGION) { \
        ITEM(i); \
        uint4 color = read_imageui(image, PIXEL(i).coordinates); \
        out[at.x + i] = color.x + color.y * 3 + color.z * 5 + color.w * 7 + salt; \
    } \
    kernel void store_##kind(write_only kind##_t image, global const uint *a, COMMON, REGION) { \
        ITEM(i); \
        write_imageui(image, PIXEL(i).coordinates, (a[at.y + i] + (uint4)(0, 1, 2, 3) * salt) & mask); \
    }

IMAGE_KERNELS(image1d, x)
IMAGE_KERNELS(image1d_buffer, x)
IMAGE_KERNELS(image1d_array, xy)
IMAGE_KERNELS(image2d, xy)
IMAGE_KERNELS(image2d_array, xyzw)
IMAGE_KERNELS(image3d, xyzw)
#endif
