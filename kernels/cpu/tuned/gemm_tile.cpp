#include "cpu/tuned/gemm_tile.h"

#include "cpu/tuned/gemm.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// When the tile has fewer than Rows rows, the first row of A stands in for the others.
template <int Rows, int Vectors>
__attribute__((noinline)) void multiply_tile_of(const Tile& tile) {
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
  const ptrdiff_t panel_step = tile.panel_stride;
  const float* const end = panel + tile.depth * panel_step;
  do {
    Floats b[Vectors];
    EDGEKERN_UNROLL
    for (int j = 0; j < Vectors; ++j) b[j] = Floats::load(panel + j * kLanes);
    EDGEKERN_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const float factor = a[row_offsets[i]];
      EDGEKERN_UNROLL
      for (int j = 0; j < Vectors; ++j) sums[i][j] = fma(factor, b[j], sums[i][j]);
    }
    a += a_step;
    panel += panel_step;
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

template <int Vectors = kTileVectors>
EDGEKERN_INLINE void multiply_smallest_tile(const Tile& tile, ptrdiff_t columns) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * kLanes)
      return multiply_smallest_tile<Vectors - 1>(tile, columns);
  }
  if (tile.rows > kShortTileRows) return multiply_tile_of<kTileRows, Vectors>(tile);
  multiply_tile_of<kShortTileRows, Vectors>(tile);
}

}  // namespace

TileShape gemm_tile_shape() { return {kTileRows, kTileColumns, kLanes}; }

void multiply_tile(const Tile& tile, ptrdiff_t columns) { multiply_smallest_tile(tile, columns); }

void gemm_padded(const PaddedGemm& problem) {
  Tile tile;
  tile.depth = problem.k;
  tile.panel_stride = tile.c_stride = problem.stride;
  tile.low = problem.low;
  tile.high = problem.high;
  for (ptrdiff_t column = 0; column < problem.n; column += kTileColumns) {
    tile.panel = problem.b + column;
    for (ptrdiff_t row = 0; row < problem.m; row += tile.rows) {
      tile.rows = strip_height(problem.m - row);
      tile.a = {problem.a + row * problem.k, problem.k, 1};
      tile.c = problem.c + row * problem.stride + column;
      tile.start = {tile.c, problem.stride, kLanes};
      multiply_tile(tile, problem.n - column);
    }
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
