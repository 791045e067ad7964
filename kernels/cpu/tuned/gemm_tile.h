// The innermost loop of every float product: one tile of C, summed in registers.
#pragma once

#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

// The sums, a row of B and an element of A fill the registers: 8 with Helium, 16 with AVX2,
// else 32. A build for size stops at two vectors, since each width has its own code.
inline constexpr int kTileRows = kLanes == 1 ? 4 : 6;
inline constexpr int kTileVectors = simd::kHasFewRegisters ? 1 : kLanes == 8 || kForSize ? 2 : 4;
inline constexpr int kTileColumns = kTileVectors * kLanes;
inline constexpr int kShortTileRows = kTileRows - 2;

// c = clamp(start + a * panel, low, high)
struct Tile {
  ptrdiff_t rows, depth;
  Matrix<const float> a;
  const float* panel;
  ptrdiff_t panel_stride;
  // Its column stride leads from one vector to the next.
  Matrix<const float> start;
  float* c;
  ptrdiff_t c_stride;
  float low, high;
};

EDGEKERN_INLINE bool is_tile_height(ptrdiff_t rows) {
  return rows == kTileRows || rows == kShortTileRows;
}

// Two short tiles are better than a tall one and a stump.
EDGEKERN_INLINE ptrdiff_t strip_height(ptrdiff_t rows_left) {
  if (rows_left <= kTileRows) return rows_left;
  return rows_left <= 2 * kShortTileRows ? kShortTileRows : kTileRows;
}

// Reads `start` and writes `c` in whole vectors, up to the next tile height. `depth` is not 0.
void multiply_tile(const Tile& tile, ptrdiff_t columns);

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
