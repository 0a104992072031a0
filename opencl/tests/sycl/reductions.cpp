// Reductions, and atomic_ref on integers and floats.
#include "expect.hpp"

constexpr int N = 3000;

template <class T, sycl::access::address_space Space = sycl::access::address_space::global_space>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device, Space>;

struct Span {
    int least;
    int most;
};

void reduce(sycl::queue &queue) {
    double *sum = sycl::malloc_shared<double>(1, queue);
    int *largest = sycl::malloc_shared<int>(1, queue);
    Span *span = sycl::malloc_shared<Span>(1, queue);
    *sum = 1;
    *largest = 0;
    *span = {N, -N};
    queue.parallel_for(sycl::range(N), sycl::reduction(sum, sycl::plus<>()), sycl::reduction(largest, sycl::maximum<>()),
                       [=](sycl::id<1> i, auto &total, auto &most) {
                           total += double(i[0]);
                           most.combine(i[0] * 7 % 1001);
                       }).wait();
    const auto widen = [](Span a, Span b) { return Span{sycl::min(a.least, b.least), sycl::max(a.most, b.most)}; };
    queue.parallel_for(sycl::nd_range<1>(N, 50), sycl::reduction(span, Span{N, -N}, widen), [=](sycl::nd_item<1> item, auto &all) {
        const int value = int(item.get_global_id(0)) - 5;
        all.combine({value, value});
    }).wait();
    EXPECT(*sum == 1 + N * (N - 1) / 2 && *largest == 994 && span->least == -5 && span->most == N - 6);

    sycl::buffer<long> count(1);
    queue.submit([&](sycl::handler &handler) {
        auto counted = sycl::reduction(count, handler, sycl::plus<>(), sycl::property::reduction::initialize_to_identity());
        handler.parallel_for(sycl::range(N), counted, [=](sycl::id<1> i, auto &total) { total += i[0] % 3 == 0; });
    });
    EXPECT(sycl::host_accessor(count)[0] == N / 3);
}

template <class T> void update_atomically(sycl::queue &queue) {
    T *cells = sycl::malloc_shared<T>(5, queue);
    std::fill(cells, cells + 5, T(10));
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<T> partial(1, handler);
        handler.parallel_for(sycl::nd_range<1>(N, 50), [=](sycl::nd_item<1> item) {
            const T own = item.get_global_id(0);
            Atomic<T>(cells[0]) += T(2);
            Atomic<T>(cells[1]).fetch_max(own);
            Atomic<T, sycl::access::address_space::generic_space>(cells[2]).fetch_min(own);
            if (own == 77) {
                T expected = 10;
                Atomic<T>(cells[3]).compare_exchange_strong(expected, own);
            }
            if (item.get_group().leader()) partial[0] = 0;
            sycl::group_barrier(item.get_group());
            Atomic<T, sycl::access::address_space::local_space>(partial[0]).fetch_add(1);
            sycl::group_barrier(item.get_group());
            if (item.get_group().leader()) Atomic<T>(cells[4]).fetch_sub(partial[0]);
        });
    }).wait();
    EXPECT(cells[0] == 10 + 2 * N && cells[1] == N - 1 && cells[2] == 0 && cells[3] == 77 && cells[4] == T(10) - T(N));
}

int main() {
    sycl::queue queue;
    reduce(queue);
    update_atomically<int>(queue);
    update_atomically<float>(queue);
    if (queue.get_device().has(sycl::aspect::atomic64)) {
        update_atomically<unsigned long>(queue);
        update_atomically<double>(queue);
    }
    return verdict();
}
