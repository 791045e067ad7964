// Turns sums of products into elements of C, whatever its strides.
#pragma once

#include "cpu/gemm_problem.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

// Finishes `rows` by `columns` elements of `c` from this row and column on. Each row of `sums`
// is a whole number of vectors, and may be overwritten.
void finish_sums(const Epilogue& epilogue, const Matrix<float>& c, ptrdiff_t row, ptrdiff_t column,
                 ptrdiff_t rows, ptrdiff_t columns, float* sums, ptrdiff_t sums_stride);

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
