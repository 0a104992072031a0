// A race, an overrun or a failed assertion, as the argument chooses.
#include <cassert>
#include <string>

#include "expect.hpp"

int main(int, char **arguments) {
    const std::string fault = arguments[1];
    sycl::queue queue([](sycl::exception_list) {});
    int *numbers = sycl::malloc_shared<int>(64, queue);
    std::fill(numbers, numbers + 64, 1);
    if (fault == "race") {
        queue.parallel_for(64, [=](sycl::id<1> i) {
            numbers[0] += i; // race
        });
    } else if (fault == "overrun") {
        sycl::buffer<int> buffer(64);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor out(buffer, handler, sycl::write_only);
            handler.parallel_for(64, [=](sycl::id<1> i) {
                out[i + 1] = 2; // overrun
            });
        });
    } else {
        const int limit = fault == "assertion" ? 63 : 64;
        queue.parallel_for(64, [=](sycl::id<1> i) {
            assert(i[0] < limit); // assertion
            numbers[i] = 5;
        });
    }
    queue.wait();
    EXPECT(fault != "none" || numbers[63] == 5);
    return verdict();
}
