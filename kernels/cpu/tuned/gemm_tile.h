// The innermost loop of the packed product: one tile of C, summed in registers.
#pragma once

#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

// The sums, a row of B and an element of A fill the registers: 16 with AVX2, else 32.
inline constexpr int kTileRows = kLanes == 1 ? 4 : 6;
inline constexpr int kTileVectors = kLanes == 8 ? 2 : 4;
inline constexpr int kTileColumns = kTileVectors * kLanes;
inline constexpr int kShortTileRows = kTileRows - 2;

// c = clamp(start + a * panel, low, high)
struct Tile {
  ptrdiff_t rows, depth;
  Matrix<const float> a;
  const float* panel;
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

// When the tile has fewer than Rows rows, the first row of A stands in for the others.
template <int Rows, int Vectors>
__attribute__((noinline)) static void multiply_tile_of(const Tile& tile) {
  Floats sums[Rows][Vectors];
  ptrdiff_t row_offsets[Rows];
  const float* start = tile.start.data;
  EDGEKERN_UNROLL
  for (int i = 0; i < Rows; ++i, start += tile.start.row_stride) {
    const bool is_there = i == 0 || (Rows == kTileRows && i <= kShortTileRows) || i < tile.rows;
    row_offsets[i] = is_there ? i * tile.a.row_stride : 0;
    EDGEKERN_UNROLL
    for (int j = 0; j < Vectors; ++j) {
      sums[i][j] = Floats::load(start + j * tile.start.column_stride);
    }
  }

  const float *a = tile.a.data, *panel = tile.panel;
  const ptrdiff_t a_step = tile.a.column_stride;
  const float* const end = panel + tile.depth * kTileColumns;
  do {
    Floats b[Vectors];
    EDGEKERN_UNROLL
    for (int j = 0; j < Vectors; ++j) b[j] = Floats::load(panel + j * kLanes);
    EDGEKERN_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Floats factor = a[row_offsets[i]];
      EDGEKERN_UNROLL
      for (int j = 0; j < Vectors; ++j) sums[i][j] = fma(factor, b[j], sums[i][j]);
    }
    a += a_step;
    panel += kTileColumns;
  } while (panel != end);

  const Floats low = tile.low, high = tile.high;
  const ptrdiff_t c_stride = tile.c_stride;
  float* c = tile.c;
  EDGEKERN_UNROLL
  for (int i = 0; i < Rows; ++i, c += c_stride) {
    EDGEKERN_UNROLL
    for (int j = 0; j < Vectors; ++j) clamp(sums[i][j], low, high).store(c + j * kLanes);
  }
}

// Reads `start` and writes `c` in whole vectors, up to the next tile height.
template <int Vectors = kTileVectors>
EDGEKERN_INLINE void multiply_tile(const Tile& tile, ptrdiff_t columns) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * kLanes) return multiply_tile<Vectors - 1>(tile, columns);
  }
  if (tile.rows > kShortTileRows) return multiply_tile_of<kTileRows, Vectors>(tile);
  multiply_tile_of<kShortTileRows, Vectors>(tile);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
