/*!
[config]

[test]
kernel_name: virtual_functions
group_count: 1
local_size: 4
arg_out: 0 buffer int[4] 22 16 1022 1016

[test]
kernel_name: second_base
group_count: 1
local_size: 2
arg_out: 0 buffer int[2] 57 58

[test]
kernel_name: function_pointers
group_count: 1
local_size: 6
arg_out: 0 buffer int[6] 8 4 12 16 2 6

[test]
kernel_name: lambdas_and_members
group_count: 1
local_size: 2
arg_out: 0 buffer int[2] 19 30
arg_in: 1 int 10

[test]
kernel_name: struct_by_value
group_count: 1
local_size: 2
arg_out: 0 buffer float[2] 8.5 10
arg_in: 1 float4 1.5 7 0 0

[test]
kernel_name: counter
group_count: 1
local_size: 1
arg_out: 0 buffer int[1] 41

[test]
kernel_name: counter
group_count: 1
local_size: 1
arg_out: 0 buffer int[1] 42
!*/
struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual int area() const = 0;
    __device__ virtual int corners() const { return 4; }
    // It has the same type as the two that it calls.
    __device__ virtual int score() const { return 2 * area() + corners(); }
};

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};

struct Oblong : Shape {
    int width = 2;
    int height = 3;
    __device__ int area() const override { return width * height; }
};

__global__ void virtual_functions(int *out) {
    alignas(8) char room[sizeof(Square)];
    Oblong oblong;
    Shape *shapes[2] = {new (room) Square(3), &oblong};
    out[threadIdx.x] = shapes[threadIdx.x % 2]->score() + threadIdx.x / 2 * 1000;
    shapes[0]->~Shape();
}

struct Named {
    int number = 7;
    __device__ virtual int name(int) const { return -1; }
};

struct NamedSquare : Square, Named {
    __device__ NamedSquare() : Square(5) {}
    __device__ int name(int extra) const override { return 10 * side + number + extra; }
};

__global__ void second_base(int *out) {
    const NamedSquare square;
    const Named &named = square;
    out[threadIdx.x] = named.name(threadIdx.x);
}

__device__ int add(int x, int y) { return x + y; }
__device__ int subtract(int x, int y) { return x - y; }
__device__ int multiply(int x, int y) { return x * y; }
__device__ int (*operations[3])(int, int) = {add, subtract, multiply};

__device__ int apply(int (*operation)(int, int), int x, int y) { return operation ? operation(x, y) : 6; }

__global__ void function_pointers(int *out) {
    const int own = threadIdx.x;
    int (*chosen)(int, int) = own < 3 ? operations[own] : nullptr;
    if (own == 3) chosen = [](int, int y) { return y << 3; };
    if (own == 4) chosen = operations[0] == add ? +[](int, int y) { return y; } : add;
    out[own] = apply(chosen, 6, 2);
}

struct Pair {
    int first;
    int second;
    __device__ int low() const { return first; }
    __device__ int high() const { return second; }
};

template <class Function> __device__ int sum_of_three(Function function) { return function(1) + function(2) + function(3); }

__global__ void lambdas_and_members(int *out, int step) {
    const Pair pair{3, 4};
    int (Pair::*member)() const = threadIdx.x == 0 ? &Pair::low : &Pair::high;
    int base = 0;
    [&] { base = step * (threadIdx.x + 1); }();
    out[threadIdx.x] = base + sum_of_three([](auto x) { return x; }) + (pair.*member)();
}

__global__ void struct_by_value(float *out, float4 line) { out[threadIdx.x] = line.x * (threadIdx.x + 1) + line.y; }

__device__ int launches = 40;

__global__ void counter(int *out) { *out = ++launches; }
