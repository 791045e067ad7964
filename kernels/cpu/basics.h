// Plain data and index arithmetic that baseline and tuned code share.
#pragma once

#include <cstddef>

// For a small function that both kinds of code call. It leaves no copy behind, so one that was
// compiled for one instruction set never serves another.
#define EDGEKERN_SHARED __attribute__((always_inline)) static constexpr

namespace edgekern::cpu {

// Whether the project optimises for size. A path that only adds speed may then be left out.
// The entry points in cpu/ops/ get the project's own flags, and must not ask.
#ifdef EDGEKERN_FOR_SIZE
inline constexpr bool kForSize = true;
#else
inline constexpr bool kForSize = false;
#endif

inline constexpr float kInfinity = __builtin_inff();

// [first, last)
struct Range {
  ptrdiff_t first, last;
};

// Strides count elements. A stride of 0 broadcasts.
template <typename T>
struct Matrix {
  T* data = nullptr;
  ptrdiff_t row_stride = 0;
  ptrdiff_t column_stride = 0;
};

// Clamps to [low, high], then applies `curve` in place if there is one. The default does nothing.
struct Activation {
  float low = -kInfinity;
  float high = kInfinity;
  void (*curve)(float* values, ptrdiff_t count) = nullptr;
};

EDGEKERN_SHARED ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
EDGEKERN_SHARED ptrdiff_t greater(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
EDGEKERN_SHARED ptrdiff_t divide_up(ptrdiff_t a, ptrdiff_t b) { return a / b + (a % b > 0); }
EDGEKERN_SHARED ptrdiff_t round_up(ptrdiff_t a, ptrdiff_t b) { return divide_up(a, b) * b; }
EDGEKERN_SHARED ptrdiff_t length(Range range) { return range.last - range.first; }

// The part of `matrix` that starts at this row and column.
template <typename T>
EDGEKERN_SHARED Matrix<T> corner(Matrix<T> matrix, ptrdiff_t row, ptrdiff_t column) {
  matrix.data += row * matrix.row_stride + column * matrix.column_stride;
  return matrix;
}

template <typename T>
EDGEKERN_SHARED Matrix<T> transposed(Matrix<T> matrix) {
  return {matrix.data, matrix.column_stride, matrix.row_stride};
}

}  // namespace edgekern::cpu
