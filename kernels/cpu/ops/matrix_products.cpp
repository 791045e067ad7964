// mm, bmm and addmm for Float, which link no conversions.
#include "cpu/matrix_product.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

Tensor& multiply_floats(KernelContext& context, const cpu::MatrixProductCall& call, Tensor& out) {
  cpu::BlockedProduct product;
  if (cpu::describe_matrix_product(context, call, ScalarType::Float, out, product)) {
    cpu::multiply_float_matrices(context, product);
  }
  return out;
}

}  // namespace

Tensor& mm_out(KernelContext& context, const Tensor& self, const Tensor& mat2, Tensor& out) {
  return multiply_floats(context, {2, self, mat2}, out);
}

Tensor& bmm_out(KernelContext& context, const Tensor& self, const Tensor& mat2, Tensor& out) {
  return multiply_floats(context, {3, self, mat2}, out);
}

Tensor& addmm_out(KernelContext& context, const Tensor& self, const Tensor& mat1,
                  const Tensor& mat2, const Scalar& beta, const Scalar& alpha, Tensor& out) {
  return multiply_floats(context, {2, mat1, mat2, &self, beta, alpha}, out);
}

}  // namespace edgekern::native
