// Buffers, accessors of one to three dimensions, ranged accessors, local accessors and hierarchical kernels.
#include "expect.hpp"

constexpr int N = 256;

void add_vectors(sycl::queue &queue) {
    std::vector<float> a(1001), b(1001, 2.5f), sum(1001);
    std::iota(a.begin(), a.end(), 0.0f);
    {
        sycl::buffer first(a), second(b), result(sum);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor x(first, handler, sycl::read_only);
            sycl::accessor y(second, handler, sycl::read_only);
            sycl::accessor z(result, handler, sycl::write_only, sycl::no_init);
            handler.parallel_for(sum.size(), [=](sycl::id<1> i) { z[i] = x[i] + y[i]; });
        });
    }
    for (int i = 0; i < 1001; i++) EXPECT(sum[i] == i + 2.5f);
}

void write_part_of_a_box(sycl::queue &queue) {
    sycl::buffer<int, 3> box(sycl::range(4, 5, 6));
    queue.submit([&](sycl::handler &handler) { handler.fill(sycl::accessor(box, handler, sycl::write_only), -1); });
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor part(box, handler, sycl::range(2, 3, 4), sycl::id(1, 1, 2));
        handler.parallel_for(part.get_range(), [=](sycl::item<3> item) { part[item] = item.get_linear_id(); });
    });
    sycl::host_accessor all(box);
    EXPECT(all[0][0][0] == -1 && all[1][1][1] == -1 && all[1][1][2] == 0 && all[2][3][5] == 23 && all[3][3][5] == -1);
}

void transpose_by_tiles(sycl::queue &queue) {
    std::vector<int> in(N), out(N);
    std::iota(in.begin(), in.end(), 0);
    {
        sycl::buffer<int, 2> from(in.data(), {16, 16}), to(out.data(), {16, 16});
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor source(from, handler, sycl::read_only);
            sycl::accessor target(to, handler, sycl::write_only);
            sycl::local_accessor<int, 2> tile({8, 9}, handler);
            handler.parallel_for(sycl::nd_range<2>({16, 16}, {8, 8}), [=](sycl::nd_item<2> item) {
                const size_t row = item.get_local_id(0);
                const size_t column = item.get_local_id(1);
                tile[row][column] = source[item.get_global_id()];
                sycl::group_barrier(item.get_group());
                target[item.get_group(1) * 8 + row][item.get_group(0) * 8 + column] = tile[column][row];
            });
        });
    }
    for (int i = 0; i < N; i++) EXPECT(out[i] == i % 16 * 16 + i / 16);
}

void reverse_hierarchically(sycl::queue &queue) {
    sycl::buffer<int> numbers(N);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(numbers, handler, sycl::write_only);
        handler.parallel_for_work_group(sycl::range(N / 16), sycl::range(16), [=](sycl::group<1> group) {
            int own[16];
            group.parallel_for_work_item([&](sycl::h_item<1> item) { own[item.get_local_id(0)] = item.get_global_id(0); });
            group.parallel_for_work_item([&](sycl::h_item<1> item) { out[item.get_global_id()] = own[15 - item.get_local_id(0)]; });
        });
    });
    sycl::host_accessor result(numbers);
    for (int i = 0; i < N; i++) EXPECT(result[i] == (i ^ 15));
}

int main() {
    sycl::queue queue;
    add_vectors(queue);
    write_part_of_a_box(queue);
    transpose_by_tiles(queue);
    reverse_hierarchically(queue);
    return verdict();
}
