ARGUMENTS(double, double, double)
layout(local_size_x = 256) in;

// A driver multiplies by the reciprocal, so the last bit takes one more step. Ordinary operands need no more than that.
double divide(double x, double y)
{
    double reciprocal = 1 / y;
    precise double rough = x * reciprocal;
    precise double quotient = fma(fma(-y, rough, x), reciprocal, rough);
    return quotient;
}

void main()
{
    uint i = gl_GlobalInvocationID.x;
    double x = a.at[i], y = b.at[i];
    result.at[i] = divide(x, sqrt(x * x + y * y));
}
