// Products of matrices whose sums are not floats.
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

// The elements are doubles, pairs of them, and integers that wrap.
EDGEKERN_FOR_EACH_ISA(void gemm_doubles(const WideGemm<double>& problem);
                      void gemm_complexes(const WideGemm<double>& problem);
                      void gemm_ints(const WideGemm<uint32_t>& problem);
                      void gemm_longs(const WideGemm<uint64_t>& problem);)

}  // namespace edgekern::cpu
