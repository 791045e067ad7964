// Moves blocks of floats between a matrix and the buffers of a product.
#include "cpu/transpose.h"
#include "cpu/tuned/gemm.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// Below this many rows or columns, a transpose is all edges.
constexpr ptrdiff_t kLeastTransposed = 4;

// `to` has contiguous rows, and `from` either those or rows of one value.
EDGEKERN_INLINE void copy_rows(Matrix<const float> from, Matrix<float> to, ptrdiff_t rows,
                               ptrdiff_t columns) {
  const ptrdiff_t last = columns - kLanes;
  for (; rows > 0; --rows, from.data += from.row_stride, to.data += to.row_stride) {
    if (last < 0) {
      store_some(from.column_stride ? load_some(from.data, columns) : *from.data, to.data, columns);
      continue;
    }
    // The last vector overlaps the one before it, which is cheaper than a mask.
    for (ptrdiff_t j = 0;; j = lesser(j + kLanes, last)) {
      (from.column_stride ? Floats::load(from.data + j) : *from.data).store(to.data + j);
      if (j == last) break;
    }
  }
}

}  // namespace

void copy_matrix(const Matrix<const float>& source, const Matrix<float>& destination,
                 ptrdiff_t height, ptrdiff_t width) {
  const bool turns = destination.column_stride != 1 && destination.row_stride == 1;
  const Matrix<const float> from = turns ? transposed(source) : source;
  const Matrix<float> to = turns ? transposed(destination) : destination;
  const ptrdiff_t rows = turns ? width : height, columns = turns ? height : width;

  if (to.column_stride == 1) {
    if (from.column_stride == 0 || from.column_stride == 1) {
      return copy_rows(from, to, rows, columns);
    }
    if (from.row_stride == 1 && lesser(rows, columns) >= kLeastTransposed) {
      return transpose_words(from.data, from.column_stride, to.data, to.row_stride, columns, rows);
    }
  }
  for (ptrdiff_t i = 0; i < rows; ++i) {
    for (ptrdiff_t j = 0; j < columns; ++j) *corner(to, i, j).data = *corner(from, i, j).data;
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
