#define RATE 0.02f
#define VOLATILITY 0.3f

float normal_below(float d)
{
    float k = 1 / (1 + 0.2316419f * fabs(d));
    float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

// The Black-Scholes prices of a call and a put.
kernel void options(global float2 *out, global const float *a, global const float *b, int n)
{
    size_t i = get_global_id(0);
    float price = 0.5f + a[i], years = 0.25f + b[i], spread = VOLATILITY * sqrt(years);
    float d = (log(price) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * years) / spread;
    float strike = exp(-RATE * years), call = price * normal_below(d) - strike * normal_below(d - spread);
    out[i] = (float2)(call, call + strike - price);
}
