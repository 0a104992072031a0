// Specialization constants, and the maths of SYCL and of the C++ library.
#include <complex>
#include <cstring>

#include "expect.hpp"

struct Filter {
    float weights[3];
    bool negates;
};

constexpr sycl::specialization_id<int> rounds(1);
constexpr sycl::specialization_id<Filter> filter(Filter{{0, 1, 0}, false});

float apply(sycl::queue &queue, bool specializes) {
    sycl::buffer<float> result(1);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(result, handler, sycl::write_only);
        if (specializes) {
            handler.set_specialization_constant<rounds>(3);
            handler.set_specialization_constant<filter>(Filter{{1, 2, 4}, true});
        }
        handler.single_task([=](sycl::kernel_handler kernel) {
            const Filter own = kernel.get_specialization_constant<filter>();
            float sum = 0;
            for (int i = 0; i < kernel.get_specialization_constant<rounds>(); i++) {
                sum += own.weights[0] + own.weights[1] * 10 + own.weights[2] * 100;
            }
            out[0] = own.negates ? -sum : sum;
        });
    });
    return sycl::host_accessor(result)[0];
}

template <class T> void compute(T x, T *out) {
    int exponent;
    out[0] = std::sin(x) + std::exp(x) + std::log1p(x);
    out[1] = std::pow(x, T(2.5)) + std::cbrt(x) + std::erf(x);
    out[2] = std::frexp(x, &exponent) + exponent + std::fmod(x, T(0.25));
    out[3] = std::abs(std::complex<T>(x, 2) * std::complex<T>(1, x) / std::complex<T>(3, 1));
    out[4] = std::exp(std::complex<T>(x, 1)).imag();
    out[5] = sycl::length(sycl::vec<T, 3>(x, 2, 3)) + sycl::clamp(x, T(0), T(1)) + sycl::rsqrt(x);
    out[6] = sycl::half(x) * sycl::half(2) + float(sycl::ext::oneapi::bfloat16(float(x)));
    std::memcpy(out + 7, &x, sizeof x);
}

template <class T> void compare_maths(sycl::queue &queue) {
    T *found = sycl::malloc_shared<T>(8, queue);
    T wanted[8];
    const T x = 1.375 + failures;
    queue.single_task([=] { compute(x, found); }).wait();
    compute(x, wanted);
    for (int i = 0; i < 8; i++) EXPECT(std::abs(found[i] - wanted[i]) <= 32 * std::numeric_limits<T>::epsilon() * std::abs(wanted[i]));
}

int main() {
    sycl::queue queue;
    EXPECT(apply(queue, false) == 10);
    EXPECT(apply(queue, true) == -3 * 421);
    compare_maths<float>(queue);
    compare_maths<double>(queue);
    return verdict();
}
