#include "cpu/tuned/transpose.h"

#include "cpu/transpose_squares.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

bool transpose_wide(const Transposition& matrix) {
  if (kLanes <= 4 || lesser(matrix.rows, matrix.columns) < kLanes) return false;
  transpose_squares<float, kLanes>(matrix);
  return true;
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
