#include "cpu/tuned/gemm_wide.h"

#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// Even the baselines of x86-64 and AArch64 have 16 bytes.
constexpr int kVectorBytes = kLanes > 4 ? kLanes * sizeof(float) : 16;
using Doubles = double __attribute__((vector_size(kVectorBytes)));
using Ints = uint32_t __attribute__((vector_size(kVectorBytes)));
// Narrow vectors multiply these more slowly than scalar code does.
using Longs = uint64_t __attribute__((vector_size(kLanes > 4 ? kVectorBytes : 8)));

struct Pair {
  double real, imag;
};

Pair operator+(Pair a, Pair b) { return {a.real + b.real, a.imag + b.imag}; }
Pair operator*(double a, Pair b) { return {a * b.real, a * b.imag}; }
Pair operator*(Pair a, Pair b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

template <typename Lanes>
EDGEKERN_INLINE Lanes lanes_at(const void* from) {
  Lanes lanes;
  __builtin_memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

// Does one row from `column` on, Count times Lanes at a time, which share the loads from A. Returns
// the first column that is left.
template <typename T, typename Lanes, int Count, typename Factor>
EDGEKERN_INLINE ptrdiff_t multiply_row(const WideGemm<Factor>& problem, ptrdiff_t row,
                                       ptrdiff_t column) {
  constexpr ptrdiff_t kWidth = sizeof(Lanes) / sizeof(T);
  const T* const a = static_cast<const T*>(problem.a) + row * problem.k;
  for (; column + Count * kWidth <= problem.n; column += Count * kWidth) {
    const T* const b = static_cast<const T*>(problem.b) + column;
    Lanes sums[Count] = {};
    for (ptrdiff_t k = 0; k < problem.k; ++k) {
      EDGEKERN_UNROLL
      for (int j = 0; j < Count; ++j) {
        sums[j] =
            sums[j] + lanes_at<T>(a + k) * lanes_at<Lanes>(b + k * problem.stride + j * kWidth);
      }
    }
    T* const c = static_cast<T*>(problem.c) + row * problem.stride + column;
    EDGEKERN_UNROLL
    for (int j = 0; j < Count; ++j) {
      const Lanes result = problem.alpha * sums[j] + problem.beta * lanes_at<Lanes>(c + j * kWidth);
      __builtin_memcpy(c + j * kWidth, &result, sizeof result);
    }
  }
  return column;
}

template <typename T, typename Lanes, typename Factor>
void multiply(const WideGemm<Factor> problem) {
  for (ptrdiff_t row = 0; row < problem.m; ++row) {
    ptrdiff_t column = multiply_row<T, Lanes, 4>(problem, row, 0);
    if (sizeof(Lanes) > sizeof(T)) column = multiply_row<T, Lanes, 1>(problem, row, column);
    multiply_row<T, T, 1>(problem, row, column);
  }
}

}  // namespace

void gemm_doubles(const WideGemm<double>& problem) { multiply<double, Doubles>(problem); }
void gemm_complexes(const WideGemm<double>& problem) { multiply<Pair, Pair>(problem); }
void gemm_ints(const WideGemm<uint32_t>& problem) { multiply<uint32_t, Ints>(problem); }
void gemm_longs(const WideGemm<uint64_t>& problem) { multiply<uint64_t, Longs>(problem); }

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
