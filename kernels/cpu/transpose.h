#pragma once

#include <cstddef>

namespace edgekern::cpu {

// to[j][i] = from[i][j] for i < rows and j < columns, for any type of four bytes.
// The strides are from row to row, in elements.
void transpose_words(const void* from, ptrdiff_t from_stride, void* to, ptrdiff_t to_stride,
                     ptrdiff_t rows, ptrdiff_t columns);

}  // namespace edgekern::cpu
