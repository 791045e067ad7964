// The general matrix product: any dtype, and factors that need not have strides.
//
// Blocks of the factors are copied into buffers of a compute type, multiplied there, and the sums
// copied out. Only the copy and the multiplication know the dtype, so there is one engine for all.
#pragma once

#include "cpu/basics.h"
#include "edgekern/context.h"
#include "edgekern/scalar.h"
#include "edgekern/scalar_type.h"

namespace edgekern::cpu {

// A rectangle of an operand within which strides hold. `offset` counts elements from its data.
struct Piece {
  ptrdiff_t rows, columns;
  ptrdiff_t offset, row_stride, column_stride;
  bool is_padding = false;
};

struct Operand {
  Matrix<void> matrix;
  // From one product of the batch to the next.
  ptrdiff_t item_stride = 0;
  // When given, stands in for the strides of `matrix`. It finds the piece whose corner is at this
  // row and column. Pieces that start in one row are equally high.
  Piece (*locate)(const void* layout, ptrdiff_t row, ptrdiff_t column) = nullptr;
  const void* layout = nullptr;
  bool is_transposed = false;
};

// For each item: C[m, n] = activation(alpha * A[m, k] B[k, n] + beta * bias).
struct BlockedProduct {
  ptrdiff_t items = 1, m = 0, n = 0, k = 0;
  // The bias is optional, and may be C itself.
  Operand a, b, c, bias;
  Scalar alpha = 1, beta = 1;
  // Only for sums of Float.
  Activation activation;
};

// sums = alpha * a * b + sums, for k > 0. A is dense, and the rows of the others are `stride`
// apart. The first block along k scales the sums by beta before, and the last one activates them
// after.
struct Block {
  const BlockedProduct& product;
  ptrdiff_t m, n, k, stride;
  void *a, *b, *sums;
  bool is_first, is_last;
};

template <typename T>
Matrix<T> typed(const Matrix<void>& matrix) {
  return {static_cast<T*>(matrix.data), matrix.row_stride, matrix.column_stride};
}

struct TypedMatrix {
  ScalarType dtype;
  Matrix<void> matrix;
};

struct Arithmetic {
  ScalarType dtype, sum_dtype;
  void (*copy)(const TypedMatrix& from, const TypedMatrix& to, ptrdiff_t rows, ptrdiff_t columns);
  void (*multiply)(const Block& block);
};

// Links no conversions.
Arithmetic float_arithmetic();

// For any number but Bool. Half and BFloat16 are summed in Float, and integers wrap.
Arithmetic arithmetic_of(ScalarType dtype);

// Takes scratch memory once, for any number of products about as large as `example`, or smaller.
// It never fails: with little scratch it uses smaller blocks, down to a buffer on the stack.
class BlockedPlan {
 public:
  BlockedPlan(KernelContext& context, const Arithmetic& arithmetic, const BlockedProduct& example);

  void run(const BlockedProduct& product) const;

 private:
  void limit_blocks(const BlockedProduct& example, ptrdiff_t side);
  void run_on_stack(const BlockedProduct& product, Range blocks) const;
  void run_blocks(const BlockedProduct& product, Range blocks, char* buffer) const;
  void move(const Operand& operand, ptrdiff_t item, Range rows, Range columns,
            const Matrix<void>& buffer, bool is_output) const;

  KernelContext& context_;
  KernelContext::ScratchScope scope_;
  const Arithmetic arithmetic_;
  ptrdiff_t threads_ = 1;
  // Of the largest block. Its columns are whole vectors.
  ptrdiff_t rows_ = 0, columns_ = 0, depth_ = 0;
  // Each thread's buffer holds the blocks of A, B and C.
  ptrdiff_t b_start_ = 0, sums_start_ = 0, bytes_ = 0;
  char* scratch_ = nullptr;
};

}  // namespace edgekern::cpu
