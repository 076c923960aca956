/* Picks the kernels at run time, so that one build runs on every processor of its family. */
#include "index.h"

extern const Kernels portable_kernels, neon_kernels, avx2_kernels, avx512_kernels;

const Kernels *kernels_for(int cap) {
    int isa = MIN(cap, widest_isa());
#if defined(__x86_64__)
    if (isa >= ODD_AVX512) return &avx512_kernels;
    if (isa >= ODD_AVX2) return &avx2_kernels;
#elif defined(__aarch64__)
    if (isa >= ODD_NEON) return &neon_kernels;
#else
    (void)isa;
#endif
    return &portable_kernels;
}

int odd_isa(int cap) { return kernels_for(cap)->isa; }
