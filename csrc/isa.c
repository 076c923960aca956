/* Picks the kernels at run time, so that one build runs on every processor of its family. */
#include "index.h"

extern const Kernels portable_kernels, neon_kernels, avx2_kernels, avx512_kernels;

const Kernels *kernels_for(int cap) {
#if defined(__x86_64__)
    /* These checks include the operating system's support for the wider registers. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                __builtin_cpu_supports("popcnt");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512vnni");
    if (cap >= ODD_AVX512 && avx512) return &avx512_kernels;
    if (cap >= ODD_AVX2 && avx2) return &avx2_kernels;
#elif defined(__aarch64__)
    if (cap >= ODD_NEON) return &neon_kernels;
#else
    (void)cap;
#endif
    return &portable_kernels;
}

int odd_isa(int cap) { return kernels_for(cap)->isa; }
