// The walk over a matrix that baseline and tuned transposes share.
#pragma once

#include "cpu/basics.h"
#include "cpu/transpose.h"
#include "simd/transpose.h"

namespace edgekern::cpu {

// Both sides are at least `Side`. Squares at the edges overlap their neighbours.
// Vec moves bytes, so T can stand for any type of its size.
template <typename T, int Side>
static void transpose_squares(const Transposition& matrix) {
  // The rows of a band fill whole cache lines of the destination, one after the other.
  constexpr ptrdiff_t kBand = greater(Side, 64 / sizeof(T));
  using Row = simd::Vec<T, Side>;
  const auto [from, from_stride, to, to_stride, rows, columns] = matrix;
  for (ptrdiff_t band = 0; band < rows; band += kBand) {
    const ptrdiff_t band_end = lesser(band + kBand, rows);
    for (ptrdiff_t column = 0; column < columns; column += Side) {
      const ptrdiff_t j = lesser(column, columns - Side);
      for (ptrdiff_t row = band; row < band_end; row += Side) {
        const ptrdiff_t i = lesser(row, rows - Side);
        const T* const in = static_cast<const T*>(from) + i * from_stride + j;
        T* const out = static_cast<T*>(to) + j * to_stride + i;
        Row square[Side];
        EDGEKERN_UNROLL
        for (int k = 0; k < Side; ++k) square[k] = Row::load(in + k * from_stride);
        if constexpr (Side > 1) simd::transpose(square);
        EDGEKERN_UNROLL
        for (int k = 0; k < Side; ++k) square[k].store(out + k * to_stride);
      }
    }
  }
}

}  // namespace edgekern::cpu
