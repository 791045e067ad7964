// The packed matrix product.
//
// A block of B is copied into panels one tile wide, so that the innermost loop reads it in order.
// Each strip of A, one tile high, then meets every panel, and a tile of C is summed in registers.
// A's elements are broadcast one by one, so a strip with contiguous rows is read where it lies.
#include "cpu/tuned/gemm.h"

#include "cpu/transpose.h"
#include "cpu/tuned/epilogue.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// The sums, a row of B and an element of A fill the registers: 16 with AVX2, else 32.
constexpr int kTileRows = kLanes == 1 ? 4 : 6;
constexpr int kTileVectors = kLanes == 8 ? 2 : 4;
constexpr int kTileColumns = kTileVectors * kLanes;
constexpr int kStackDepth = 32;

// One strip of A against one block of B.
struct Strip {
  Matrix<const float> a;
  ptrdiff_t depth;
  ptrdiff_t row, rows;
  const Epilogue& epilogue;
  const Matrix<float>& c;
};

// When the strip has fewer than Rows rows, its last one stands in for the others.
template <int Rows, int Vectors>
EDGEKERN_INLINE void sum_tile(const Strip& strip, const float* panel,
                              Floats (&sums)[Rows][Vectors]) {
  ptrdiff_t row_offsets[Rows];
  EDGEKERN_UNROLL
  for (int i = 0; i < Rows; ++i) {
    row_offsets[i] = (i < Rows - 1 ? i : strip.rows - 1) * strip.a.row_stride;
    EDGEKERN_UNROLL
    for (int j = 0; j < Vectors; ++j) sums[i][j] = 0.0f;
  }
  const float* a = strip.a.data;
  const ptrdiff_t a_step = strip.a.column_stride;
  const float* const end = panel + strip.depth * kTileColumns;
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
}

// Any tile of Rows or Rows - 1 rows, by way of the stack.
template <int Rows, int Vectors>
void multiply_any_tile(const Strip& strip, const float* panel, ptrdiff_t column,
                       ptrdiff_t columns) {
  Floats sums[Rows][Vectors];
  sum_tile(strip, panel, sums);
  alignas(Floats) float spilled[Rows * Vectors * kLanes];
  EDGEKERN_UNROLL
  for (int i = 0; i < Rows; ++i) {
    EDGEKERN_UNROLL
    for (int j = 0; j < Vectors; ++j) sums[i][j].store(spilled + (i * Vectors + j) * kLanes);
  }
  finish_sums(strip.epilogue, strip.c, strip.row, column, strip.rows, columns, spilled,
              Vectors * kLanes);
}

template <int Rows = kTileRows>
EDGEKERN_INLINE void multiply_smallest_tile(const Strip& strip, const float* panel,
                                            ptrdiff_t column, ptrdiff_t columns) {
  if constexpr (Rows > 2) {
    if (strip.rows <= Rows - 2) {
      return multiply_smallest_tile<Rows - 2>(strip, panel, column, columns);
    }
  }
  if (columns <= kTileColumns / 2) {
    multiply_any_tile<Rows, kTileVectors / 2>(strip, panel, column, columns);
  } else {
    multiply_any_tile<Rows, kTileVectors>(strip, panel, column, columns);
  }
}

bool finishes_in_registers(const Strip& strip) {
  const ptrdiff_t bias_stride = strip.epilogue.bias.column_stride;
  return strip.rows == kTileRows && strip.c.column_stride == 1 &&
         (bias_stride == 0 || bias_stride == 1) && !strip.epilogue.activation.curve;
}

// A whole tile of a strip that finishes in registers.
__attribute__((noinline)) void multiply_whole_tile(const Strip& strip, const float* panel,
                                                   ptrdiff_t column) {
  Floats sums[kTileRows][kTileVectors];
  sum_tile(strip, panel, sums);

  const Epilogue epilogue = strip.epilogue;
  const Matrix<const float> bias = corner(epilogue.bias, strip.row, column);
  const Matrix<float> c = corner(strip.c, strip.row, column);
  EDGEKERN_UNROLL
  for (int i = 0; i < kTileRows; ++i) {
    const float* const offsets = bias.data + i * bias.row_stride;
    EDGEKERN_UNROLL
    for (int j = 0; j < kTileVectors; ++j) {
      const Floats offset = bias.column_stride ? Floats::load(offsets + j * kLanes) : *offsets;
      const Floats value = fma(sums[i][j], epilogue.alpha, offset * epilogue.beta);
      clamp(value, epilogue.activation.low, epilogue.activation.high)
          .store(c.data + i * c.row_stride + j * kLanes);
    }
  }
}

void multiply_strip(const Strip& strip, const float* panel, Range columns) {
  const bool in_registers = finishes_in_registers(strip);
  for (ptrdiff_t column = columns.first; column < columns.last; column += kTileColumns) {
    const ptrdiff_t count = lesser(kTileColumns, columns.last - column);
    if (in_registers && count == kTileColumns) {
      multiply_whole_tile(strip, panel, column);
    } else {
      multiply_smallest_tile(strip, panel, column, count);
    }
    panel += strip.depth * kTileColumns;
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

void pack_panel(Matrix<const float> b, ptrdiff_t depth, ptrdiff_t columns, float* panel) {
  if (columns < kTileColumns) __builtin_memset(panel, 0, sizeof(float) * depth * kTileColumns);
  if (b.row_stride == 1 && b.column_stride != 1) {
    return transpose_words(b.data, b.column_stride, panel, kTileColumns, columns, depth);
  }
  for (ptrdiff_t k = 0; k < depth; ++k, panel += kTileColumns) {
    for (ptrdiff_t j = 0; j < columns; j += kLanes) {
      load_strided(corner(b, k, j).data, b.column_stride, columns - j).store(panel + j);
    }
  }
}

void pack_block(const Gemm& problem, Range depth, Range columns, float* panels) {
  if (problem.pack_b) return problem.pack_b(problem.b_source, depth, columns, kTileColumns, panels);
  const Matrix<const float> b = corner(problem.b, depth.first, columns.first);
  const ptrdiff_t width = length(columns);
  const ptrdiff_t by_rows = b.column_stride == 1 ? width / kTileColumns * kTileColumns : 0;
  pack_rows(b, length(depth), by_rows, panels);
  for (ptrdiff_t column = by_rows; column < width; column += kTileColumns) {
    pack_panel(corner(b, 0, column), length(depth), lesser(kTileColumns, width - column),
               panels + column * length(depth));
  }
}

// A strip whose rows are not contiguous would take a cache line for each step along k.
Matrix<const float> pack_strip(const Strip& strip, float* packed) {
  for (ptrdiff_t k = 0; k < strip.depth; ++k) {
    for (ptrdiff_t i = 0; i < strip.rows; i += kLanes) {
      const Floats part =
          load_strided(corner(strip.a, i, k).data, strip.a.row_stride, strip.rows - i);
      store_some(part, packed + k * kTileRows + i, kTileRows - i);
    }
  }
  return {packed, 1, kTileRows};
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
  const bool packs_strips = problem.a.column_stride != 1 && length(columns) > 2 * kTileColumns;
  for (ptrdiff_t row = rows.first; row < rows.last; row += kTileRows) {
    Strip strip{corner(problem.a, row, depth.first), length(depth), row,
                lesser(kTileRows, rows.last - row),  epilogue,      problem.c};
    if (packs_strips) strip.a = pack_strip(strip, panels + blocks.depth * blocks.width);
    multiply_strip(strip, panels, columns);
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

TileShape gemm_tile_shape() { return {kTileRows, kTileColumns}; }

void gemm_packed(const Gemm& problem, Range rows, Range columns, GemmBlocks blocks) {
  if (!blocks.buffer) return multiply_on_stack(problem, rows, columns);
  multiply_blocks(problem, rows, columns, blocks);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
