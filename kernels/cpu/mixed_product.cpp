// Floats times a quantized matrix: blocks of it are dequantized and handed to the GEMM.
#include "cpu/convert.h"
#include "cpu/gemm.h"
#include "cpu/quantized_matrix.h"
#include "cpu/resources.h"

namespace edgekern::cpu {
namespace {

struct Blocks {
  ptrdiff_t m, n, k;

  constexpr ptrdiff_t floats() const { return m * k + k * n + m * n; }
};

struct Product {
  View input, out;
  const QuantizedMatrix& weight;
  bool is_transposed;
};

// Sums one block of the output over the whole depth, and stores it.
void multiply_block(KernelContext& context, const Product& product, Range rows, Range columns,
                    ptrdiff_t most_depth, float* buffer) {
  const ptrdiff_t m = length(rows), n = length(columns), depth = product.input.size(1);
  float *const sums = buffer, *const a = sums + m * n, *const b = a + m * most_depth;
  for (ptrdiff_t i = 0; i < m * n; ++i) sums[i] = 0;
  for (ptrdiff_t first = 0; first < depth; first += most_depth) {
    const ptrdiff_t k = lesser(most_depth, depth - first);
    for (ptrdiff_t i = 0; i < m; ++i) {
      const Run row = token_at(product.input, rows.first + i).from(first);
      read_run(row.dtype, row.data, row.stride, k, a + i * k);
    }
    const Range steps{first, first + k};
    const Range outer = product.is_transposed ? columns : steps;
    const Range inner = product.is_transposed ? steps : columns;
    for (ptrdiff_t i = 0; i < length(outer); ++i) {
      product.weight.read(outer.first + i, inner, run_of(b + i * length(inner)));
    }
    const Matrix<const float> stored{b, length(inner), 1};
    Gemm problem{
        m, n, k, {a, k, 1}, product.is_transposed ? transposed(stored) : stored, {sums, n, 1}, {}};
    problem.epilogue.bias = {sums, n, 1};
    gemm(context, problem);
  }
  for (ptrdiff_t i = 0; i < m; ++i) {
    const Run row = token_at(product.out, rows.first + i).from(columns.first);
    write_run(row.dtype, row.data, row.stride, n, sums + i * n);
  }
}

}  // namespace

void mixed_product(KernelContext& context, const Tensor& input, const QuantizedMatrix& weight,
                   bool is_transposed, const Tensor& out) {
  const ptrdiff_t depth = is_transposed ? weight.columns() : weight.rows();
  const ptrdiff_t width = is_transposed ? weight.rows() : weight.columns();
  EDGEKERN_CHECK(context, input.dim() == 2 && input.size(1) == depth, InvalidArgument, ,
                 "input must be a matrix whose rows are as long as the weight needs");
  const ptrdiff_t height = input.size(0);
  if (!resize_output(context, out, Shape{height, width})) return;

  // Blocks are long along the weight's rows, which are dequantized a line at a time.
  constexpr ptrdiff_t kLong = 512, kShort = 32;
  Blocks blocks{lesser(height, 64), lesser(width, is_transposed ? kShort : kLong),
                lesser(depth, is_transposed ? kLong : kShort)};
  constexpr Blocks kOnStack{4, 16, 16};
  float on_stack[kOnStack.floats()];
  float* buffer = try_scratch(context, blocks.floats());
  if (buffer == nullptr) buffer = on_stack, blocks = kOnStack;

  const Product product{input, out, weight, is_transposed};
  for (ptrdiff_t row = 0; row < height; row += lesser(blocks.m, height - row)) {
    for (ptrdiff_t column = 0; column < width; column += lesser(blocks.n, width - column)) {
      multiply_block(context, product, {row, row + lesser(blocks.m, height - row)},
                     {column, column + lesser(blocks.n, width - column)}, blocks.k, buffer);
    }
  }
}

}  // namespace edgekern::cpu
