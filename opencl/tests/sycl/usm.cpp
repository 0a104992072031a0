// Device, host and shared allocations, with pointers stored inside them, and device_global.
#include "expect.hpp"

namespace oneapi = sycl::ext::oneapi::experimental;

struct Node {
    Node *next;
    int value;
};

oneapi::device_global<int[4]> table;
oneapi::device_global<int, decltype(oneapi::properties(oneapi::device_image_scope))> counter;

constexpr int N = 5000;

void each_kind(sycl::queue &queue) {
    int *device = sycl::malloc_device<int>(N, queue);
    int *host = sycl::malloc_host<int>(N, queue);
    int *shared = sycl::aligned_alloc_shared<int>(4096, N, queue);
    EXPECT(reinterpret_cast<size_t>(shared) % 4096 == 0);
    EXPECT(sycl::get_pointer_type(device + 7, queue.get_context()) == sycl::usm::alloc::device);
    EXPECT(sycl::get_pointer_type(host, queue.get_context()) == sycl::usm::alloc::host);
    EXPECT(sycl::get_pointer_type(shared + N - 1, queue.get_context()) == sycl::usm::alloc::shared);
    EXPECT(sycl::get_pointer_type(&failures, queue.get_context()) == sycl::usm::alloc::unknown);

    std::iota(host, host + N, 0);
    queue.fill(device, 3, N);
    for (int round = 0; round < 3; round++) {
        std::fill(shared, shared + N, round);
        queue.parallel_for(N, [=](sycl::id<1> i) { shared[i] += host[i] * device[i]; });
        queue.parallel_for(N, [=](sycl::id<1> i) { host[i] += 1; }).wait();
        for (int i = 0; i < N; i++) EXPECT(shared[i] == round + (i + round) * 3 && host[i] == i + round + 1);
    }
    queue.memcpy(device, shared, N * sizeof(int));
    queue.memset(shared, 0, 8);
    queue.prefetch(shared, N * sizeof(int));
    std::vector<int> plain(N);
    queue.copy(device, plain.data(), N).wait();
    EXPECT(plain[1] == 11 && plain[N - 1] == shared[N - 1] && shared[1] == 0 && shared[2] == 14);
    for (int *pointer : {device, host, shared}) sycl::free(pointer, queue);
}

void walk_a_list(sycl::queue &queue) {
    Node *head = nullptr;
    for (int i = 1; i <= 20; i++) {
        Node *node = i % 2 ? sycl::malloc_shared<Node>(1, queue) : sycl::malloc_host<Node>(1, queue);
        *node = {head, i};
        head = node;
    }
    Node **reversed = sycl::malloc_shared<Node *>(1, queue);
    queue.single_task([=] {
        Node *done = nullptr;
        for (Node *node = head; node;) {
            Node *next = node->next;
            *node = {done, node->value * 2};
            done = node;
            node = next;
        }
        *reversed = done;
    }).wait();
    int count = 0;
    for (Node *node = *reversed; node; node = node->next) EXPECT(node->value == 2 * ++count);
    EXPECT(count == 20);
}

void device_globals(sycl::queue &queue) {
    int values[4] = {1, 2, 3, 4};
    int count = 40;
    queue.copy(values, table);
    queue.copy(&count, counter);
    queue.single_task([] {
        table[3] += table[0] * 10;
        counter.get() += table[1];
    });
    queue.copy(table, values);
    queue.copy(counter, &count).wait();
    EXPECT(values[0] == 1 && values[3] == 14 && count == 42);
}

int main() {
    sycl::queue queue(sycl::property::queue::in_order{});
    each_kind(queue);
    walk_a_list(queue);
    device_globals(queue);
    return verdict();
}
