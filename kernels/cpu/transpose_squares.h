// The walk over a matrix that baseline and tuned transposes share.
#pragma once

#include "cpu/basics.h"
#include "cpu/transpose.h"
#include "simd/transpose.h"

namespace edgekern::cpu {

// Vec moves bytes, so T can stand for any type of its size.
template <typename T, int Side>
static EDGEKERN_INLINE void transpose_square(const T* from, ptrdiff_t from_stride, T* to,
                                             ptrdiff_t to_stride) {
  simd::Vec<T, Side> rows[Side];
  EDGEKERN_UNROLL
  for (int i = 0; i < Side; ++i) rows[i] = simd::Vec<T, Side>::load(from + i * from_stride);
  if constexpr (Side > 1) simd::transpose(rows);
  EDGEKERN_UNROLL
  for (int i = 0; i < Side; ++i) rows[i].store(to + i * to_stride);
}

// Both sides are at least `Side`. Squares at the edges move inwards, and overlap their neighbours.
//
// Strides that are multiples of a large power of two put all rows in a few sets of the cache, so a
// line must be used up at one go. Hence a strip is one line of the source wide, and long rows are
// cut where lines start. A band is long enough for the prefetcher to follow the destination.
template <typename T, int Side>
static void transpose_squares(const Transposition& matrix) {
  constexpr ptrdiff_t kLine = 64 / sizeof(T), kBand = 256, kLong = 128;
  const auto [from, from_stride, to, to_stride, rows, columns] = matrix;
  const auto first_cut = [](const void* data, ptrdiff_t size) EDGEKERN_INLINE_LAMBDA {
    const auto place = static_cast<ptrdiff_t>(reinterpret_cast<uintptr_t>(data) / sizeof(T));
    return kForSize || size < kLong ? 0 : -(place & (Side - 1));
  };
  for (ptrdiff_t band = first_cut(to, rows); band < rows; band += kBand) {
    const ptrdiff_t band_end = lesser(band + kBand, rows);
    for (ptrdiff_t strip = first_cut(from, columns); strip < columns; strip += kLine) {
      const ptrdiff_t strip_end = lesser(strip + kLine, columns);
      for (ptrdiff_t row = band; row < band_end; row += Side) {
        const ptrdiff_t i = lesser(greater(row, 0), rows - Side);
        for (ptrdiff_t column = strip; column < strip_end; column += Side) {
          const ptrdiff_t j = lesser(greater(column, 0), columns - Side);
          transpose_square<T, Side>(static_cast<const T*>(from) + i * from_stride + j, from_stride,
                                    static_cast<T*>(to) + j * to_stride + i, to_stride);
        }
      }
    }
  }
}

}  // namespace edgekern::cpu
