// Turns sums of products into elements of C, whatever its strides.
#pragma once

#include "cpu/gemm_problem.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

// Finishes `rows` by `columns` elements of `c` from this row and column on. Each row of `sums`
// is a whole number of vectors, and may be overwritten.
__attribute__((noinline)) inline void finish_sums(const Epilogue& epilogue, const Matrix<float>& c,
                                                  ptrdiff_t row, ptrdiff_t column, ptrdiff_t rows,
                                                  ptrdiff_t columns, float* sums,
                                                  ptrdiff_t sums_stride) {
  const Floats alpha = epilogue.alpha, beta = epilogue.beta;
  const Floats low = epilogue.activation.low, high = epilogue.activation.high;
  const Matrix<const float> bias = corner(epilogue.bias, row, column);
  const Matrix<float> out = corner(c, row, column);

  for (ptrdiff_t i = 0; i < rows; ++i) {
    for (ptrdiff_t j = 0; j < columns; j += kLanes) {
      float* const sum = sums + i * sums_stride + j;
      const Floats offset = load_strided(corner(bias, i, j).data, bias.column_stride, columns - j);
      clamp(fma(Floats::load(sum), alpha, beta * offset), low, high).store(sum);
    }
  }
  for (ptrdiff_t i = 0; i < rows; ++i, sums += sums_stride) {
    if (epilogue.activation.curve) epilogue.activation.curve(sums, round_up(columns, kLanes));
    for (ptrdiff_t j = 0; j < columns; j += kLanes) {
      store_strided(Floats::load(sums + j), corner(out, i, j).data, out.column_stride, columns - j);
    }
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
