#include "cpu/blocked_product.h"

#include <utility>

#include "cpu/gemm.h"
#include "cpu/resources.h"
#include "cpu/tuned/gemm.h"

namespace edgekern::cpu {
namespace {

constexpr ptrdiff_t kCacheLine = 64;
// The bytes in a row of the largest block, and of the one that fits the stack.
constexpr ptrdiff_t kMostRowBytes = 512;
constexpr ptrdiff_t kStackRowBytes = 32;
constexpr ptrdiff_t kStackBytes = 3 * kStackRowBytes * kStackRowBytes / sizeof(float);
constexpr ptrdiff_t kLeastProductsPerThread = 1 << 17;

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

void multiply_floats(KernelContext& context, const Block& block) {
  const BlockedProduct& product = block.product;
  auto* const sums = static_cast<float*>(block.sums);
  gemm(context, {block.m,
                 block.n,
                 block.k,
                 {static_cast<float*>(block.a), block.k, 1},
                 {static_cast<float*>(block.b), block.n, 1},
                 {sums, block.n, 1},
                 {product.alpha.to<float>(),
                  block.is_first ? product.beta.to<float>() : 1,
                  {sums, block.n, 1},
                  block.is_last ? product.activation : Activation{}}});
}

}  // namespace

Arithmetic float_arithmetic() {
  return {ScalarType::Float, ScalarType::Float, copy_floats, multiply_floats};
}

BlockedPlan::BlockedPlan(KernelContext& context, const Arithmetic& arithmetic,
                         const BlockedProduct& example)
    : context_(context), scope_(context), arithmetic_(arithmetic) {
  const ptrdiff_t outputs = example.items * example.m * example.n;
  threads_ = greater(1, lesser(outputs / divide_up(kLeastProductsPerThread, example.k + 1),
                               static_cast<ptrdiff_t>(context.num_threads())));
  for (ptrdiff_t row_bytes = kMostRowBytes; !scratch_; row_bytes /= 2) {
    limit_blocks(example, row_bytes / bytes_of(arithmetic.sum_dtype));
    if (row_bytes == kStackRowBytes) break;
    if (arithmetic.sum_dtype == ScalarType::Float) {
      // The float product packs one panel of B at a time.
      const TileShape tile = EDGEKERN_TUNED(gemm_tile_shape)();
      bytes_ +=
          round_up(depth_ * (tile.columns + tile.rows) * bytes_of(ScalarType::Float), kCacheLine);
    }
    scratch_ = reinterpret_cast<char*>(
        try_scratch(context, threads_ * bytes_ / bytes_of(ScalarType::Float)));
  }
}

void BlockedPlan::limit_blocks(const BlockedProduct& example, ptrdiff_t side) {
  // Rows come in even pieces, so that a few blocks can still be shared fairly.
  const ptrdiff_t m = greater(1, example.m);
  const ptrdiff_t others = greater(1, example.items * divide_up(example.n, side));
  rows_ = divide_up(m, round_up(divide_up(m, side), others % threads_ == 0 ? 1 : threads_));
  columns_ = greater(1, lesser(example.n, side));
  depth_ = greater(1, lesser(example.k, side));
  const auto bytes = [&](ptrdiff_t sums) {
    return round_up(sums * bytes_of(arithmetic_.sum_dtype), kCacheLine);
  };
  b_start_ = bytes(rows_ * depth_);
  sums_start_ = b_start_ + bytes(depth_ * columns_);
  bytes_ = scratch_start_ = sums_start_ + bytes(rows_ * columns_);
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
  KernelContext context(buffer + scratch_start_, static_cast<size_t>(bytes_ - scratch_start_));
  const ptrdiff_t down = divide_up(product.m, rows_), across = divide_up(product.n, columns_);
  Block block{product, 0, 0, 0, buffer, buffer + b_start_, buffer + sums_start_, false, false};
  for (ptrdiff_t index = blocks.first; index < blocks.last; ++index) {
    const ptrdiff_t item = index / across / down;
    const Range rows = piece_of(product.m, rows_, index / across % down);
    const Range columns = piece_of(product.n, columns_, index % across);
    block.m = length(rows);
    block.n = length(columns);
    move(product.bias, item, rows, columns, block.sums, false);
    ptrdiff_t step = 0;
    do {
      const Range depth = piece_of(product.k, depth_, step);
      move(product.a, item, rows, depth, block.a, false);
      move(product.b, item, depth, columns, block.b, false);
      block.k = length(depth);
      block.is_first = step++ == 0;
      block.is_last = depth.last == product.k;
      arithmetic_.multiply(context, block);
    } while (!block.is_last);
    move(product.c, item, rows, columns, block.sums, true);
  }
}

// Copies a block of an operand into the buffer, or back. An operand without data is all zeros.
void BlockedPlan::move(const Operand& operand, ptrdiff_t item, Range rows, Range columns,
                       void* buffer, bool is_output) const {
  if (length(rows) == 0 || length(columns) == 0) return;
  TypedMatrix sums{arithmetic_.sum_dtype, {buffer, length(columns), 1}};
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
      sums.matrix.data = static_cast<char*>(buffer) + offset * bytes_of(sums.dtype);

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
