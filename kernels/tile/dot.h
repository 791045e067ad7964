// The product of two tiles, by a register-blocked micro-kernel.
#pragma once

#include "tile/loops.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

// C[m, n] from A[m, k] and B[k, n]. B and C are row-major; A has any strides.
template <int m, int n, int k, int a_row_stride, int a_depth_stride, bool accumulates>
struct Product {
  static constexpr int kLanes = lanes_for(n);
  // AVX2 has 16 registers, which hold 6 x 2 sums, a row of B and one element of A. Helium has 8,
  // and the other vector units have 32.
  static constexpr int kMostVectors = simd::kHasFewRegisters                   ? 1
                                      : simd::kLanes == 8 || simd::kLanes == 1 ? 2
                                                                               : 4;
  static constexpr int kVectors = n / kLanes < kMostVectors ? n / kLanes : kMostVectors;
  static constexpr int kRows = kVectors == 1 && !simd::kHasFewRegisters ? 8 : 6;

  // Out of line: it needs every register, and one copy serves all products of a shape.
  template <typename T, typename Sum>
  static __attribute__((noinline)) void run(const T* a, const T* b, Sum* c) {
    // Two rows left over would hold too few sums to hide latency, so eight go as four and four.
    constexpr int kLeft = m % kRows == 2 && m > kRows ? 8 : m % kRows;
    constexpr int kShort = kLeft == 8 ? 4 : kLeft;
    for (int row = 0; row < m - kLeft; row += kRows) band<kRows>(a, b, c, row);
    if constexpr (kLeft > 0) {
      for (int row = m - kLeft; row < m; row += kShort) band<kShort>(a, b, c, row);
    }
  }

 private:
  template <int rows, typename T, typename Sum>
  static EDGEKERN_INLINE void band(const T* a, const T* b, Sum* c, int row) {
    _Pragma("GCC unroll 1") for (int column = 0; column < n; column += kVectors * kLanes) {
      block<rows>(a + row * a_row_stride, b + column, c + row * n + column);
    }
  }

  template <int rows, typename T, typename Sum>
  static EDGEKERN_INLINE void block(const T* a, const T* b, Sum* c) {
    using Sums = Vec<Sum, kLanes>;
    Sums sums[rows][kVectors];
    for_each_sum<rows>([&](int i, int j) EDGEKERN_INLINE_LAMBDA {
      sums[i][j] = accumulates ? Sums::load(c + i * n + j * kLanes) : Sums(Sum{});
    });
    _Pragma("GCC unroll 4") for (int depth = 0; depth < k; ++depth, a += a_depth_stride, b += n) {
      for_each_sum<rows>([&](int i, int j) EDGEKERN_INLINE_LAMBDA {
        const Sums left = static_cast<Sum>(a[i * a_row_stride]);
        const Sums right = convert<Sum>(Vec<T, kLanes>::load(b + j * kLanes));
        sums[i][j] = multiply_add(left, right, sums[i][j]);
      });
    }
    for_each_sum<rows>([&](int i, int j)
                           EDGEKERN_INLINE_LAMBDA { sums[i][j].store(c + i * n + j * kLanes); });
  }

  template <int rows, typename Visit>
  static EDGEKERN_INLINE void for_each_sum(const Visit& visit) {
    EDGEKERN_UNROLL
    for (int i = 0; i < rows; ++i) {
      EDGEKERN_UNROLL
      for (int j = 0; j < kVectors; ++j) visit(i, j);
    }
  }

  template <typename Sum>
  static EDGEKERN_INLINE Vec<Sum, kLanes> multiply_add(Vec<Sum, kLanes> a, Vec<Sum, kLanes> b,
                                                       Vec<Sum, kLanes> c) {
    if constexpr (std::is_same_v<Vec<Sum, kLanes>, simd::Floats>) {
      return simd::fma(a, b, c);
    } else if constexpr (std::is_integral_v<Sum>) {
      return add(mul(a, b), c);
    } else {
      return a * b + c;
    }
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
