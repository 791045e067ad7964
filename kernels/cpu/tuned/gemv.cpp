// Products of a few rows with a matrix that is read where it lies.
#include "cpu/tuned/epilogue.h"
#include "cpu/tuned/gemm.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// Eight independent sums hide the latency of a multiply-add.
constexpr int kSums = 8;
constexpr int kChunk = kSums * kLanes;

// Multiplies one row of A with `count` columns of B, at most a chunk.
using SumChunk = void (*)(const Gemm& problem, const float* a, const float* b, ptrdiff_t count,
                          float* sums);

__attribute__((noinline)) void multiply_in_chunks(const Gemm& problem, Range rows, Range columns,
                                                  SumChunk sum_chunk) {
  alignas(Floats) float sums[kChunk] = {};
  for (ptrdiff_t column = columns.first; column < columns.last; column += kChunk) {
    const ptrdiff_t count = lesser(kChunk, columns.last - column);
    for (ptrdiff_t row = rows.first; row < rows.last; ++row) {
      sum_chunk(problem, corner(problem.a, row, 0).data, corner(problem.b, 0, column).data, count,
                sums);
      finish_sums(problem.epilogue, problem.c, row, column, 1, count, sums, kChunk);
    }
  }
}

template <int Columns>
EDGEKERN_INLINE void dot_columns(const Gemm& problem, const float* a, const float* b, float* out) {
  Floats sums[Columns];
  EDGEKERN_UNROLL
  for (Floats& sum : sums) sum = 0.0f;
  const ptrdiff_t stride = problem.b.column_stride;
  for_each_vector(problem.k, [&](ptrdiff_t k, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    const Floats factors = load_some(a + k, lanes);
    EDGEKERN_UNROLL
    for (int j = 0; j < Columns; ++j) {
      sums[j] = fma(factors, load_some(b + j * stride + k, lanes), sums[j]);
    }
  });
  EDGEKERN_UNROLL
  for (int j = 0; j < Columns; ++j) out[j] = reduce_sum(sums[j]);
}

void sum_dots(const Gemm& problem, const float* a, const float* b, ptrdiff_t count, float* sums) {
  constexpr int kColumns = 4;
  const ptrdiff_t stride = problem.b.column_stride;
  ptrdiff_t j = 0;
  for (; j + kColumns <= count; j += kColumns) {
    dot_columns<kColumns>(problem, a, b + j * stride, sums + j);
  }
  for (; j < count; ++j) dot_columns<1>(problem, a, b + j * stride, sums + j);
}

template <int Vectors>
EDGEKERN_INLINE void scale_rows(const Gemm& problem, const float* a, const float* b,
                                ptrdiff_t lanes, float* out) {
  Floats sums[Vectors];
  EDGEKERN_UNROLL
  for (Floats& sum : sums) sum = 0.0f;
  for (ptrdiff_t k = 0; k < problem.k; ++k) {
    const Floats factor = a[k * problem.a.column_stride];
    const float* const row = b + k * problem.b.row_stride;
    EDGEKERN_UNROLL
    for (int j = 0; j < Vectors; ++j) {
      sums[j] = fma(factor, load_some(row + j * kLanes, lanes), sums[j]);
    }
  }
  EDGEKERN_UNROLL
  for (int j = 0; j < Vectors; ++j) sums[j].store(out + j * kLanes);
}

void sum_scaled_rows(const Gemm& problem, const float* a, const float* b, ptrdiff_t count,
                     float* sums) {
  if (count == kChunk) return scale_rows<kSums>(problem, a, b, kLanes, sums);
  for (ptrdiff_t j = 0; j < count; j += kLanes) {
    scale_rows<1>(problem, a, b + j, count - j, sums + j);
  }
}

}  // namespace

void gemm_dots(const Gemm& problem, Range rows, Range columns) {
  multiply_in_chunks(problem, rows, columns, sum_dots);
}

void gemm_scaled_rows(const Gemm& problem, Range rows, Range columns) {
  multiply_in_chunks(problem, rows, columns, sum_scaled_rows);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
