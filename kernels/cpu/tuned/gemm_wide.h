// Products of matrices whose sums are wider than a float.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/isa.h"

namespace edgekern::cpu {

// c[m, n] = alpha * a[m, k] b[k, n] + beta * c. A is dense; the others' rows are `stride` apart.
template <typename Factor>
struct WideGemm {
  ptrdiff_t m, n, k, stride;
  const void *a, *b;
  void* c;
  Factor alpha, beta;
};

// The elements are doubles, pairs of them, and 64-bit integers that wrap.
EDGEKERN_FOR_EACH_ISA(void gemm_doubles(const WideGemm<double>& problem);
                      void gemm_complexes(const WideGemm<double>& problem);
                      void gemm_integers(const WideGemm<uint64_t>& problem);)

}  // namespace edgekern::cpu
