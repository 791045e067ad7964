// mm, addmm and bmm: out = beta * addend + alpha * (a b).
#pragma once

#include "cpu/blocked_product.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

struct MatrixProductCall {
  // Of both factors and of `out`: 2, or 3 with a batch.
  ptrdiff_t rank;
  const Tensor &a, &b;
  // Optional, and only for rank 2. It broadcasts, and may be `out`.
  const Tensor* addend = nullptr;
  // As in BLAS, a factor of 0 leaves its operands unread, NaN and all.
  Scalar beta = 1, alpha = 1;
};

// Checks the call, resizes `out` and fills `product`. Returns false if there is nothing to compute:
// `out` is empty, or the context has failed.
bool describe_matrix_product(KernelContext& context, const MatrixProductCall& call,
                             ScalarType dtype, Tensor& out, BlockedProduct& product);

// Runs such a product of Float tensors on the best engine.
void multiply_float_matrices(KernelContext& context, const BlockedProduct& product);

}  // namespace edgekern::cpu
