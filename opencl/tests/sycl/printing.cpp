// A stream and printf.
#include "expect.hpp"

int main() {
    sycl::queue queue;
    queue.submit([&](sycl::handler &handler) {
        sycl::stream out(1024, 256, handler);
        handler.parallel_for(sycl::range(4), [=](sycl::id<1> i) {
            if (i == 2) out << "stream " << i[0] << ' ' << 1.5f << ' ' << sycl::int2(3, -4) << sycl::endl;
        });
    }).wait();
    std::fflush(stdout);
    queue.single_task([] { sycl::ext::oneapi::experimental::printf("printf %d %.2f %s\n", 7, 0.25f, "text"); }).wait();
    return verdict();
}
