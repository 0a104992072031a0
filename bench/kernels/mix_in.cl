// For the host measures. The result depends on every launch, and on their order.
kernel void mix_in(global uint *state, global const uint *term)
{
    size_t i = get_global_id(0);
    state[i] = state[i] * 3 + term[i];
}
