// Group and sub-group algorithms, and a required sub-group size.
#include "expect.hpp"

constexpr int N = 128;
constexpr int GROUP = 32;

struct Pair {
    int first;
    short second;
};

enum Row { Sum, Product, Xor, Any, Scan, Broadcast, Joint, Left, Right, Permuted, Selected, SubSum, Wide, Loaded, ROWS };

int main() {
    sycl::queue queue;
    long *out = sycl::malloc_shared<long>(ROWS * N, queue);
    int *numbers = sycl::malloc_shared<int>(N, queue);
    std::iota(numbers, numbers + N, 0);
    queue.parallel_for(sycl::nd_range<1>(N, GROUP), [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(8)]] {
        const int i = item.get_global_id(0);
        const auto group = item.get_group();
        const auto sub_group = item.get_sub_group();
        long *own = out + i * ROWS;
        own[Sum] = sycl::reduce_over_group(group, i * 0.5f, sycl::plus<>()) * 2;
        own[Product] = sycl::reduce_over_group(group, i % 8 == 0 ? 3L : 1L, sycl::multiplies<>());
        own[Xor] = sycl::inclusive_scan_over_group(group, i, sycl::bit_xor<>());
        own[Any] = sycl::any_of_group(group, i == 40) + 2 * sycl::reduce_over_group(group, i != 70, sycl::logical_and<>());
        own[Scan] = sycl::exclusive_scan_over_group(group, i, 100, sycl::plus<>());
        own[Broadcast] = sycl::group_broadcast(group, Pair{i, short(-i)}, 5).second;
        own[Joint] = sycl::joint_reduce(group, numbers, numbers + N, sycl::maximum<>());
        own[Left] = sycl::shift_group_left(sub_group, i, 2);
        own[Right] = sycl::shift_group_right(sub_group, i * 1.0, 1);
        own[Permuted] = sycl::permute_group_by_xor(sub_group, sycl::int2(i, -i), 3).y();
        own[Selected] = sycl::select_from_group(sub_group, Pair{i, 0}, 7).first;
        own[SubSum] = sycl::reduce_over_group(sub_group, i, sycl::bit_or<>());
        own[Wide] = sub_group.get_max_local_range()[0];
        int loaded;
        sycl::ext::oneapi::experimental::group_load(sub_group, numbers + i / 8 * 8, loaded);
        own[Loaded] = loaded;
    }).wait();
    for (int i = 0; i < N; i++) {
        const long *own = out + i * ROWS;
        const int first = i / GROUP * GROUP;
        int before = 0;
        int bits = i;
        for (int j = first; j < i; j++) before += j, bits ^= j;
        EXPECT(own[Sum] == first * GROUP + GROUP * (GROUP - 1) / 2);
        EXPECT(own[Product] == 81);
        EXPECT(own[Xor] == bits);
        EXPECT(own[Any] == (first == 32) + 2 * (first != 64));
        EXPECT(own[Scan] == 100 + before);
        EXPECT(own[Broadcast] == -(first + 5));
        EXPECT(own[Joint] == N - 1);
        EXPECT(i % 8 >= 6 || own[Left] == i + 2);
        EXPECT(i % 8 == 0 || own[Right] == i - 1);
        EXPECT(own[Permuted] == -(i ^ 3));
        EXPECT(own[Selected] == (i | 7));
        EXPECT(own[SubSum] == (i | 7));
        EXPECT(own[Wide] == 8);
        EXPECT(own[Loaded] == i);
    }
    return verdict();
}
