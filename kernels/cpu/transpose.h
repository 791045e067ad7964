#pragma once

#include <cstddef>

namespace edgekern::cpu {

// to[j][i] = from[i][j] for i < rows and j < columns. The strides are from row to row, in elements.
struct Transposition {
  const void* from;
  ptrdiff_t from_stride;
  void* to;
  ptrdiff_t to_stride;
  ptrdiff_t rows, columns;
};

// Whether `transpose` takes such elements, in a matrix whose shorter side is so long.
bool has_vector_transpose(ptrdiff_t element_size, ptrdiff_t side);

void transpose(ptrdiff_t element_size, const Transposition& matrix);

// For any type of four bytes, and any sides.
void transpose_words(const void* from, ptrdiff_t from_stride, void* to, ptrdiff_t to_stride,
                     ptrdiff_t rows, ptrdiff_t columns);

}  // namespace edgekern::cpu
