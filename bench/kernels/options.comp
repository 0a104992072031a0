ARGUMENTS(vec2, float, float)
layout(local_size_x = 256) in;
const float RATE = 0.02, VOLATILITY = 0.3, LN2_HIGH = 0.693359375, LN2_LOW = -2.12194440e-4;

// GLSL's own exp and log are far from OpenCL's 3 ULP.
float accurate_exp(float x)
{
    float held = clamp(x, -104.0, 89.0), whole = roundEven(held * 1.44269504);
    precise float r = held - whole * LN2_HIGH - whole * LN2_LOW;
    float series = 0.49999994 + r * (0.166665196 + r * (0.0416684039 + r * (0.00836889911 + r * 0.00138142216)));
    int first = int(whole) >> 1, second = int(whole) - first;
    precise float scaled = (1 + (r + r * r * series)) * intBitsToFloat(first + 127 << 23) * intBitsToFloat(second + 127 << 23);
    return isnan(x) ? x : scaled;
}

float accurate_log(float x)
{
    bool is_tiny = x < 1.17549435e-38;
    int bits = floatBitsToInt(is_tiny ? x * 8388608.0 : x), power = bits - 0x3f3504f3 >> 23;
    float f = intBitsToFloat(bits - (power << 23)) - 1, s = f / (2 + f), z = s * s, whole = power - (is_tiny ? 23 : 0);
    float series = z * (2 / 3.0 + z * (2 / 5.0 + z * (2 / 7.0 + z * (2 / 9.0))));
    precise float sum = whole * LN2_HIGH + (f - (s * (f - series) - whole * LN2_LOW));
    return x > 0 && !isinf(x) ? sum : x == 0 ? uintBitsToFloat(0xff800000) : x < 0 ? uintBitsToFloat(0x7fc00000) : x;
}

float normal_below(float d)
{
    float k = 1 / (1 + 0.2316419 * abs(d));
    float series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
    float tail = 0.39894228 * accurate_exp(-0.5 * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

void main()
{
    uint i = gl_GlobalInvocationID.x;
    float price = 0.5 + a.at[i], years = 0.25 + b.at[i], spread = VOLATILITY * sqrt(years);
    float d = (accurate_log(price) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
    float strike = accurate_exp(-RATE * years), call = price * normal_below(d) - strike * normal_below(d - spread);
    result.at[i] = vec2(call, call + strike - price);
}
