// The blocked product's copy and multiplication for every dtype but Float.
#include "cpu/blocked_product.h"
#include "cpu/convert.h"

namespace edgekern::cpu {
namespace {

using Complexes = Complex<double>;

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

Complexes operator+(Complexes a, Complexes b) { return {a.real + b.real, a.imag + b.imag}; }

Complexes operator*(Complexes a, Complexes b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

Complexes operator*(double a, Complexes b) { return {a * b.real, a * b.imag}; }

template <typename Factor>
Factor factor_of(const Scalar& scalar) {
  Factor factor;
  write_scalar(std::is_integral_v<Factor> ? ScalarType::Long : ScalarType::Double, &factor, scalar);
  return factor;
}

// Columns from `column` on of one row of the sums. Several at once share the loads from A.
template <int Columns, typename T, typename Factor>
void multiply_columns(const Block& block, ptrdiff_t row, ptrdiff_t column, Factor alpha,
                      Factor beta) {
  const T* const a = static_cast<const T*>(block.a) + row * block.k;
  const T* b = static_cast<const T*>(block.b) + column;
  T sums[Columns] = {};
  for (ptrdiff_t k = 0; k < block.k; ++k, b += block.stride) {
    _Pragma("GCC unroll 16") for (int j = 0; j < Columns; ++j) sums[j] = sums[j] + a[k] * b[j];
  }
  T* const out = static_cast<T*>(block.sums) + row * block.stride + column;
  _Pragma("GCC unroll 16") for (int j = 0; j < Columns; ++j) out[j] =
      alpha * sums[j] + beta * out[j];
}

template <int Columns, typename T, typename Factor = T>
void multiply_plainly(const Block& block) {
  const auto alpha = factor_of<Factor>(block.product.alpha);
  const auto beta = block.is_first ? factor_of<Factor>(block.product.beta) : Factor{1};
  for (ptrdiff_t row = 0; row < block.m; ++row) {
    ptrdiff_t column = 0;
    for (; column + Columns <= block.n; column += Columns) {
      multiply_columns<Columns, T>(block, row, column, alpha, beta);
    }
    for (; column < block.n; ++column) multiply_columns<1, T>(block, row, column, alpha, beta);
  }
}

}  // namespace

Arithmetic arithmetic_of(ScalarType dtype) {
  Arithmetic arithmetic = float_arithmetic();
  if (dtype == ScalarType::Float) return arithmetic;
  arithmetic.dtype = dtype;
  arithmetic.sum_dtype = compute_dtype(dtype);
  arithmetic.copy = convert_matrix;
  if (dtype == ScalarType::Double) arithmetic.multiply = multiply_plainly<16, double>;
  if (is_complex(dtype)) arithmetic.multiply = multiply_plainly<4, Complexes, double>;
  // Unsigned sums wrap, to the same bits.
  if (is_integer(dtype)) arithmetic.multiply = multiply_plainly<4, uint64_t>;
  return arithmetic;
}

}  // namespace edgekern::cpu
