// The packed matrix product.
//
// A block of B is copied into panels one tile wide, so that the innermost loop reads it in order.
// Each strip of A, one tile high, then meets every panel, and a tile of C is summed in registers.
// A's elements are broadcast one by one, so a strip with contiguous rows is read where it lies.
#include "cpu/tuned/gemm.h"

#include "cpu/tuned/epilogue.h"
#include "cpu/tuned/gemm_tile.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

constexpr int kStackDepth = 32;
constexpr float kZero = 0;

// A tile at an edge of C, or whose epilogue needs more than registers, by way of the stack.
__attribute__((noinline)) void multiply_on_the_side(Tile tile, ptrdiff_t columns,
                                                    const Epilogue& epilogue,
                                                    const Matrix<float>& c, ptrdiff_t row,
                                                    ptrdiff_t column) {
  alignas(Floats) float sums[kTileRows * kTileColumns];
  const Floats zeros = 0.0f;
  zeros.store(sums);
  tile.start = {sums, 0, 0};
  tile.c = sums;
  tile.c_stride = kTileColumns;
  tile.low = -kInfinity;
  tile.high = kInfinity;
  multiply_tile(tile, columns);
  finish_sums(epilogue, c, row, column, tile.rows, columns, sums, kTileColumns);
}

// One strip of A, which `tile` holds, against the panels of one block of B.
void multiply_strip(Tile& tile, ptrdiff_t row, Range columns, const Epilogue& epilogue,
                    const Matrix<float>& c) {
  const Matrix<const float> bias = corner(epilogue.bias, row, 0);
  const bool fits_registers = is_tile_height(tile.rows) && c.column_stride == 1 &&
                              bias.column_stride <= 1 && epilogue.alpha == 1 &&
                              epilogue.beta == 1 && !epilogue.activation.curve;
  alignas(Floats) float row_biases[kTileRows * kLanes];
  if (bias.column_stride == 0) {
    for (ptrdiff_t i = 0; i < tile.rows; ++i) {
      Floats(bias.data[i * bias.row_stride]).store(row_biases + i * kLanes);
    }
    tile.start = {row_biases, kLanes, 0};
  }
  for (ptrdiff_t column = columns.first; column < columns.last; column += kTileColumns) {
    const ptrdiff_t count = lesser(kTileColumns, columns.last - column);
    if (fits_registers && count % kLanes == 0) {
      if (bias.column_stride != 0) tile.start = {bias.data + column, bias.row_stride, kLanes};
      tile.c = corner(c, row, column).data;
      multiply_tile(tile, count);
    } else {
      multiply_on_the_side(tile, count, epilogue, c, row, column);
    }
    tile.panel += tile.depth * kTileColumns;
  }
}

// Whole panels of a B with contiguous rows, read in the order that the prefetcher follows. Several
// rows go at once, since panels lie so far apart that they compete for the same cache sets.
void pack_rows(Matrix<const float> b, ptrdiff_t depth, ptrdiff_t columns, float* panels) {
  constexpr ptrdiff_t kRowsAtOnce = 8;
  for (ptrdiff_t first = 0; first < depth; first += kRowsAtOnce) {
    const ptrdiff_t last = lesser(first + kRowsAtOnce, depth);
    for (ptrdiff_t column = 0; column < columns; column += kTileColumns) {
      for (ptrdiff_t k = first; k < last; ++k) {
        const float* const from = b.data + k * b.row_stride + column;
        float* const to = panels + column * depth + k * kTileColumns;
        EDGEKERN_UNROLL
        for (int j = 0; j < kTileColumns; j += kLanes) Floats::load(from + j).store(to + j);
      }
    }
  }
}

void pack_panel(const Matrix<const float>& b, ptrdiff_t depth, ptrdiff_t columns, float* panel) {
  if (const ptrdiff_t rest = columns % kLanes) {
    copy_matrix({&kZero, 0, 0}, {panel + columns - rest, kTileColumns, 1}, depth, kLanes);
  }
  copy_matrix(b, {panel, kTileColumns, 1}, depth, columns);
}

void pack_block(const Gemm& problem, Range depth, Range columns, float* panels) {
  if (problem.pack_b) {
    return problem.pack_b(problem.b_layout, problem.b.data, depth, columns, kTileColumns, panels);
  }
  const Matrix<const float> b = corner(problem.b, depth.first, columns.first);
  const ptrdiff_t width = length(columns);
  const ptrdiff_t by_rows = b.column_stride == 1 ? width / kTileColumns * kTileColumns : 0;
  pack_rows(b, length(depth), by_rows, panels);
  for (ptrdiff_t column = by_rows; column < width; column += kTileColumns) {
    pack_panel(corner(b, 0, column), length(depth), lesser(kTileColumns, width - column),
               panels + column * length(depth));
  }
}

// The first block along k adds the bias, the others add C so far, and the last one activates.
Epilogue epilogue_of_block(const Gemm& problem, Range depth) {
  Epilogue epilogue = problem.epilogue;
  if (depth.first > 0) {
    epilogue.bias = {problem.c.data, problem.c.row_stride, problem.c.column_stride};
    epilogue.beta = 1;
  }
  if (depth.last < problem.k) epilogue.activation = {};
  return epilogue;
}

void multiply_block(const Gemm& problem, Range rows, Range columns, Range depth,
                    const GemmBlocks& blocks) {
  float* const panels = blocks.buffer;
  pack_block(problem, depth, columns, panels);

  const Epilogue epilogue = epilogue_of_block(problem, depth);
  // A strip whose rows are not contiguous would take a cache line for each step along k.
  const bool packs_strips = problem.a.column_stride != 1 && length(columns) > 2 * kTileColumns;
  float* const packed_strip = panels + blocks.depth * blocks.width;
  Tile tile;
  tile.depth = length(depth);
  tile.panel_stride = kTileColumns;
  tile.c_stride = problem.c.row_stride;
  tile.low = epilogue.activation.low;
  tile.high = epilogue.activation.high;
  for (ptrdiff_t row = rows.first; row < rows.last; row += tile.rows) {
    tile.rows = strip_height(rows.last - row);
    tile.a = corner(problem.a, row, depth.first);
    tile.panel = panels;
    if (packs_strips) {
      copy_matrix(tile.a, {packed_strip, 1, kTileRows}, tile.rows, tile.depth);
      tile.a = {packed_strip, 1, kTileRows};
    }
    multiply_strip(tile, row, columns, epilogue, problem.c);
  }
}

void multiply_blocks(const Gemm& problem, Range rows, Range columns, const GemmBlocks& blocks) {
  for (ptrdiff_t column = columns.first; column < columns.last; column += blocks.width) {
    for (ptrdiff_t k = 0; k < problem.k; k += blocks.depth) {
      multiply_block(problem, rows, {column, lesser(column + blocks.width, columns.last)},
                     {k, lesser(k + blocks.depth, problem.k)}, blocks);
    }
  }
}

// Apart, so that only calls without scratch memory pay for the stack.
__attribute__((noinline)) void multiply_on_stack(const Gemm& problem, Range rows, Range columns) {
  alignas(Floats) float buffer[kStackDepth * (kTileColumns + kTileRows)];
  multiply_blocks(problem, rows, columns, {kStackDepth, kTileColumns, buffer});
}

}  // namespace

void gemm_packed(const Gemm& problem, Range rows, Range columns, GemmBlocks blocks) {
  if (!blocks.buffer) return multiply_on_stack(problem, rows, columns);
  multiply_blocks(problem, rows, columns, blocks);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
