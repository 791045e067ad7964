#include "cpu/tuned/epilogue.h"

#include "cpu/tuned/gemm.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

void finish_sums(const Epilogue& epilogue, const Matrix<float>& c, ptrdiff_t row, ptrdiff_t column,
                 ptrdiff_t rows, ptrdiff_t columns, float* sums, ptrdiff_t sums_stride) {
  const Floats alpha = epilogue.alpha, beta = epilogue.beta;
  const Floats low = epilogue.activation.low, high = epilogue.activation.high;
  const Matrix<const float> bias = corner(epilogue.bias, row, column);
  for (ptrdiff_t i = 0; i < rows; ++i) {
    for (ptrdiff_t j = 0; j < columns; j += kLanes) {
      float* const sum = sums + i * sums_stride + j;
      const Floats offset = load_strided(corner(bias, i, j).data, bias.column_stride, columns - j);
      clamp(fma(Floats::load(sum), alpha, beta * offset), low, high).store(sum);
    }
  }
  for (ptrdiff_t i = 0; epilogue.activation.curve && i < rows; ++i) {
    epilogue.activation.curve(sums + i * sums_stride, round_up(columns, kLanes));
  }
  copy_matrix({sums, sums_stride, 1}, corner(c, row, column), rows, columns);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
