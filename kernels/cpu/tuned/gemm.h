// One thread's share of a matrix product: the given rows and columns of C.
#pragma once

#include "cpu/gemm_problem.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// The part of C that is summed in registers, each of which holds `lanes` columns.
struct TileShape {
  ptrdiff_t rows, columns, lanes;
};

// B is packed `depth` rows by `width` columns at a time; `width` is a whole number of tiles.
// `buffer` holds depth * (width + the tile's rows) floats.
struct GemmBlocks {
  ptrdiff_t depth, width;
  float* buffer;
};

// c[m, n] = clamp(c + a[m, k] b[k, n], low, high), for k > 0, in buffers that tiles may overrun.
// A is dense. The rows of B and C are `stride` apart, in whole vectors. C has padded_rows(m) rows.
struct PaddedGemm {
  ptrdiff_t m, n, k, stride;
  const float *a, *b;
  float* c;
  float low, high;
};

EDGEKERN_SHARED ptrdiff_t padded_rows(ptrdiff_t rows) { return greater(4, rows + rows % 2); }

// gemm_dots and gemm_scaled_rows are for an A of few rows, where packing B would cost more than it
// saves. gemm_dots needs unit strides along k in A and B; gemm_scaled_rows needs one along n in B.
// gemm_packed uses the stack when `blocks.buffer` is null. These three ignore the batch.
//
// copy_matrix takes any strides.
EDGEKERN_FOR_EACH_ISA(TileShape gemm_tile_shape(); void gemm_padded(const PaddedGemm& problem);
                      void gemm_packed(const Gemm& problem, Range rows, Range columns,
                                       GemmBlocks blocks);
                      void gemm_dots(const Gemm& problem, Range rows, Range columns);
                      void gemm_scaled_rows(const Gemm& problem, Range rows, Range columns);
                      void copy_matrix(const Matrix<const float>& from, const Matrix<float>& to,
                                       ptrdiff_t rows, ptrdiff_t columns);)

}  // namespace edgekern::cpu
