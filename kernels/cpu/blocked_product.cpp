#include "cpu/blocked_product.h"

#include <utility>

#include "cpu/resources.h"
#include "cpu/tuned/gemm.h"

namespace edgekern::cpu {
namespace {

constexpr ptrdiff_t kCacheLine = 64;
// The bytes in a row of the largest block, and of the one that fits the stack.
constexpr ptrdiff_t kMostRowBytes = 512;
constexpr ptrdiff_t kStackRowBytes = 32;
// Eight by eight floats of A, and eight rows of B and of C, each as long as the widest vector.
constexpr ptrdiff_t kStackBytes = (8 * 8 + 2 * 8 * 16) * sizeof(float);
constexpr ptrdiff_t kLeastProductsPerThread = 1 << 18;
// With fewer rows than this, the time goes into copying B.
constexpr ptrdiff_t kCopyCost = 8;

// Zero in every compute type.
alignas(double) constexpr char kZero[16] = {};

ptrdiff_t bytes_of(ScalarType dtype) { return static_cast<ptrdiff_t>(element_size(dtype)); }

Range piece_of(ptrdiff_t total, ptrdiff_t size, ptrdiff_t index) {
  return {index * size, lesser((index + 1) * size, total)};
}

void copy_floats(const TypedMatrix& from, const TypedMatrix& to, ptrdiff_t rows,
                 ptrdiff_t columns) {
  EDGEKERN_TUNED(copy_matrix)(typed<const float>(from.matrix), typed<float>(to.matrix), rows,
                              columns);
}

void scale(void* values, ptrdiff_t count, const Scalar& scalar) {
  const auto factor = scalar.to<float>();
  for (ptrdiff_t i = 0; factor != 1 && i < count; ++i) static_cast<float*>(values)[i] *= factor;
}

void multiply_floats(const Block& block) {
  const BlockedProduct& product = block.product;
  const Activation activation = block.is_last ? product.activation : Activation{};
  auto* const sums = static_cast<float*>(block.sums);
  if (block.is_first) scale(sums, block.m * block.stride, product.beta);
  scale(block.a, block.m * block.k, product.alpha);
  EDGEKERN_TUNED(gemm_padded)({block.m, block.n, block.k, block.stride,
                               static_cast<float*>(block.a), static_cast<float*>(block.b), sums,
                               activation.low, activation.high});
  if (activation.curve) activation.curve(sums, block.m * block.stride);
}

}  // namespace

Arithmetic float_arithmetic() {
  return {ScalarType::Float, ScalarType::Float, copy_floats, multiply_floats};
}

BlockedPlan::BlockedPlan(KernelContext& context, const Arithmetic& arithmetic,
                         const BlockedProduct& example)
    : context_(context), scope_(context), arithmetic_(arithmetic) {
  const ptrdiff_t outputs = example.items * example.m * example.n;
  const ptrdiff_t cost = (example.k + 1) * (example.m < kCopyCost ? kCopyCost : 1);
  threads_ = threads_for(context, outputs / divide_up(kLeastProductsPerThread, cost));
  for (ptrdiff_t row_bytes = kMostRowBytes; !scratch_; row_bytes /= 2) {
    limit_blocks(example, row_bytes / bytes_of(arithmetic.sum_dtype));
    if (row_bytes == kStackRowBytes) break;
    scratch_ = reinterpret_cast<char*>(
        try_scratch(context, threads_ * bytes_ / bytes_of(ScalarType::Float)));
  }
}

void BlockedPlan::limit_blocks(const BlockedProduct& example, ptrdiff_t side) {
  // Rows come in even pieces, so that a few blocks can still be shared fairly.
  const ptrdiff_t m = greater(1, example.m);
  const ptrdiff_t others = greater(1, example.items * divide_up(example.n, side));
  rows_ = divide_up(m, round_up(divide_up(m, side), others % threads_ == 0 ? 1 : threads_));
  const bool is_tuned = arithmetic_.sum_dtype == ScalarType::Float;
  const ptrdiff_t lanes = is_tuned ? EDGEKERN_TUNED(gemm_tile_shape)().lanes : 1;
  columns_ = round_up(greater(1, lesser(example.n, side)), lanes);
  depth_ = greater(1, lesser(example.k, side));
  const auto bytes = [&](ptrdiff_t sums) {
    return round_up(sums * bytes_of(arithmetic_.sum_dtype), kCacheLine);
  };
  b_start_ = bytes(rows_ * depth_);
  sums_start_ = b_start_ + bytes(depth_ * columns_);
  bytes_ = sums_start_ + bytes(padded_rows(rows_) * columns_);
}

void BlockedPlan::run(const BlockedProduct& product) const {
  const ptrdiff_t blocks =
      product.items * divide_up(product.m, rows_) * divide_up(product.n, columns_);
  const ptrdiff_t parts = lesser(threads_, blocks);
  context_.run_tasks(static_cast<size_t>(parts), [&](size_t index) {
    const auto part = static_cast<ptrdiff_t>(index);
    const Range share = piece_of(blocks, divide_up(blocks, parts), part);
    if (!scratch_) return run_on_stack(product, share);
    run_blocks(product, share, scratch_ + part * bytes_);
  });
}

// Apart, so that only calls without scratch memory pay for the stack.
__attribute__((noinline)) void BlockedPlan::run_on_stack(const BlockedProduct& product,
                                                         Range blocks) const {
  alignas(double) char buffer[kStackBytes];
  run_blocks(product, blocks, buffer);
}

void BlockedPlan::run_blocks(const BlockedProduct& product, Range blocks, char* buffer) const {
  // Tiles also read the padding, which must not hold denormal numbers by chance.
  __builtin_memset(buffer + b_start_, 0, static_cast<size_t>(bytes_ - b_start_));
  const ptrdiff_t down = divide_up(product.m, rows_), across = divide_up(product.n, columns_);
  Block block{product, 0,    0, 0, columns_, buffer, buffer + b_start_, buffer + sums_start_,
              false,   false};
  const Matrix<void> b{block.b, columns_, 1}, sums{block.sums, columns_, 1};
  // A product without depth is one of zeros, so that the sums still get scaled and activated.
  const Operand zeros;
  const ptrdiff_t k = greater(1, product.k);
  for (ptrdiff_t index = blocks.first; index < blocks.last; ++index) {
    const ptrdiff_t item = index / across / down;
    const Range rows = piece_of(product.m, rows_, index / across % down);
    const Range columns = piece_of(product.n, columns_, index % across);
    block.m = length(rows);
    block.n = length(columns);
    move(product.bias, item, rows, columns, sums, false);
    for (Range depth{0, 0}; depth.last < k;) {
      depth = {depth.last, lesser(depth.last + depth_, k)};
      block.k = length(depth);
      block.is_first = depth.first == 0;
      block.is_last = depth.last == k;
      move(product.k ? product.a : zeros, item, rows, depth, {block.a, block.k, 1}, false);
      move(product.k ? product.b : zeros, item, depth, columns, b, false);
      arithmetic_.multiply(block);
    }
    move(product.c, item, rows, columns, sums, true);
  }
}

// Copies a block of an operand into the buffer, or back. An operand without data is all zeros.
void BlockedPlan::move(const Operand& operand, ptrdiff_t item, Range rows, Range columns,
                       const Matrix<void>& buffer, bool is_output) const {
  TypedMatrix sums{arithmetic_.sum_dtype, buffer};
  if (operand.is_transposed) {
    std::swap(rows, columns);
    sums.matrix = transposed(sums.matrix);
  }
  const Matrix<void>& whole = operand.matrix;
  for (ptrdiff_t row = rows.first, height = 0; row < rows.last; row += height) {
    for (ptrdiff_t column = columns.first, width = 0; column < columns.last; column += width) {
      const Piece piece = operand.locate
                              ? operand.locate(operand.layout, row, column)
                              : Piece{PTRDIFF_MAX, PTRDIFF_MAX,
                                      row * whole.row_stride + column * whole.column_stride,
                                      whole.row_stride, whole.column_stride};
      height = lesser(piece.rows, rows.last - row);
      width = lesser(piece.columns, columns.last - column);
      const ptrdiff_t offset = (row - rows.first) * sums.matrix.row_stride +
                               (column - columns.first) * sums.matrix.column_stride;
      sums.matrix.data = static_cast<char*>(buffer.data) + offset * bytes_of(sums.dtype);

      TypedMatrix elements{sums.dtype, {const_cast<char*>(kZero), 0, 0}};
      if (whole.data && !piece.is_padding) {
        const ptrdiff_t start = item * operand.item_stride + piece.offset;
        elements = {arithmetic_.dtype,
                    {static_cast<char*>(whole.data) + start * bytes_of(arithmetic_.dtype),
                     piece.row_stride, piece.column_stride}};
      }
      arithmetic_.copy(is_output ? sums : elements, is_output ? elements : sums, height, width);
    }
  }
}

}  // namespace edgekern::cpu
