// The blocked product's copy and multiplication for every dtype but Float.
#include "cpu/blocked_product.h"
#include "cpu/convert.h"
#include "cpu/tuned/gemm_wide.h"

namespace edgekern::cpu {
namespace {

// Below this length, a run costs more to start than to convert.
constexpr ptrdiff_t kShortRun = 8;

void convert_matrix(const TypedMatrix& source, const TypedMatrix& destination, ptrdiff_t rows,
                    ptrdiff_t columns) {
  const auto unit_strides = [&](ptrdiff_t Matrix<void>::* stride) {
    return (source.matrix.*stride == 1) + (destination.matrix.*stride == 1);
  };
  const bool runs_down =
      lesser(rows, columns) < kShortRun
          ? rows > columns
          : unit_strides(&Matrix<void>::row_stride) > unit_strides(&Matrix<void>::column_stride);
  const Matrix<void> from = runs_down ? transposed(source.matrix) : source.matrix;
  const Matrix<void> to = runs_down ? transposed(destination.matrix) : destination.matrix;
  const auto row = [](const Matrix<void>& matrix, ScalarType dtype, ptrdiff_t index) {
    return static_cast<char*>(matrix.data) +
           index * matrix.row_stride * static_cast<ptrdiff_t>(element_size(dtype));
  };
  for (ptrdiff_t i = 0; i < (runs_down ? columns : rows); ++i) {
    convert_run(source.dtype, row(from, source.dtype, i), from.column_stride, destination.dtype,
                row(to, destination.dtype, i), to.column_stride, runs_down ? rows : columns);
  }
}

template <typename Factor>
Factor factor_of(const Scalar& scalar) {
  std::conditional_t<std::is_integral_v<Factor>, int64_t, double> factor;
  write_scalar(dtype_of<decltype(factor)>, &factor, scalar);
  return static_cast<Factor>(factor);
}

template <typename Factor>
WideGemm<Factor> problem_of(const Block& block) {
  const auto alpha = factor_of<Factor>(block.product.alpha);
  const auto beta = block.is_first ? factor_of<Factor>(block.product.beta) : Factor{1};
  return {block.m, block.n, block.k, block.stride, block.a, block.b, block.sums, alpha, beta};
}

void multiply_doubles(const Block& block) {
  EDGEKERN_TUNED(gemm_doubles)(problem_of<double>(block));
}

void multiply_complexes(const Block& block) {
  EDGEKERN_TUNED(gemm_complexes)(problem_of<double>(block));
}

// Unsigned sums wrap, to the same bits.
void multiply_ints(const Block& block) { EDGEKERN_TUNED(gemm_ints)(problem_of<uint32_t>(block)); }
void multiply_longs(const Block& block) { EDGEKERN_TUNED(gemm_longs)(problem_of<uint64_t>(block)); }

}  // namespace

Arithmetic arithmetic_of(ScalarType dtype) {
  Arithmetic arithmetic = float_arithmetic();
  if (dtype == ScalarType::Float) return arithmetic;
  arithmetic.dtype = dtype;
  arithmetic.sum_dtype = compute_dtype(dtype);
  arithmetic.copy = convert_matrix;
  if (dtype == ScalarType::Double) arithmetic.multiply = multiply_doubles;
  if (is_complex(dtype)) arithmetic.multiply = multiply_complexes;
  if (is_integer(dtype)) arithmetic.multiply = multiply_longs;
  if (is_integer(dtype) && element_size(dtype) <= sizeof(uint32_t)) {
    // A result's low bits depend on no higher ones.
    arithmetic.sum_dtype = ScalarType::Int;
    arithmetic.multiply = multiply_ints;
  }
  return arithmetic;
}

}  // namespace edgekern::cpu
