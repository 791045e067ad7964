// Turns rows into lanes: in registers, and on the way into a panel that a register tile can read.
#pragma once

#include "model/tile.h"
#include "simd/shuffle.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

struct Strides {
  ptrdiff_t row, column;
};

// Each round interleaves the first half of the vectors with the second.
EDGEKERN_INLINE void transpose_square(Floats (&square)[kLanes]) {
  EDGEKERN_UNROLL
  for (int round = 1; round < kLanes; round *= 2) {
    Floats next[kLanes];
    EDGEKERN_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      next[2 * i] = simd::interleave<0>(square[i], square[i + kLanes / 2]);
      next[2 * i + 1] = simd::interleave<1>(square[i], square[i + kLanes / 2]);
    }
    EDGEKERN_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

// Lane i is the sum of the lanes of square[i].
EDGEKERN_INLINE Floats sums_of_square(Floats (&square)[kLanes]) {
  EDGEKERN_UNROLL
  for (int half = kLanes / 2; half > 0; half /= 2) {
    EDGEKERN_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      if (i >= half) break;
      const Floats a = square[i], b = square[i + half];
      square[i] = simd::interleave<0>(a, b) + simd::interleave<1>(a, b);
    }
  }
  return square[0];
}

// panel[k * Width + j] = from[k * LineStride + j * ColumnStride], for k < lines and j < columns.
// Zeros, or copies, fill the last vector of each line.
template <ptrdiff_t LineStride, ptrdiff_t ColumnStride, int Width>
void copy_to_panel(const float* from, ptrdiff_t lines, ptrdiff_t columns, float* panel) {
  if constexpr (LineStride == 1 && ColumnStride > 1 && kLanes > 1) {
    for (ptrdiff_t j = 0; j < columns; j += kLanes) {
      simd::for_each_vector(lines, [&](ptrdiff_t k, ptrdiff_t count) EDGEKERN_INLINE_LAMBDA {
        Floats square[kLanes];
        EDGEKERN_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          square[i] = simd::load_some(from + lesser(j + i, columns - 1) * ColumnStride + k, count);
        }
        transpose_square(square);
        EDGEKERN_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          if (i < count) square[i].store(panel + (k + i) * Width + j);
        }
      });
    }
  } else {
    for (ptrdiff_t k = 0; k < lines; ++k) {
      simd::for_each_vector(columns, [&](ptrdiff_t j, ptrdiff_t count) EDGEKERN_INLINE_LAMBDA {
        simd::load_strided(from + k * LineStride + j * ColumnStride, ColumnStride, count)
            .store(panel + k * Width + j);
      });
    }
  }
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
