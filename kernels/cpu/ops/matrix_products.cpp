// mm, bmm and addmm for Float, which link no conversions.
#include "cpu/gemm.h"
#include "cpu/matrix_product.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

Tensor& multiply_floats(KernelContext& context, const cpu::MatrixProductCall& call, Tensor& out) {
  cpu::BlockedProduct given;
  if (!cpu::describe_matrix_product(context, call, ScalarType::Float, out, given)) return out;
  cpu::Gemm product;
  product.m = given.m;
  product.n = given.n;
  product.k = given.k;
  product.a = cpu::typed<const float>(given.a.matrix);
  product.b = cpu::typed<const float>(given.b.matrix);
  product.c = cpu::typed<float>(given.c.matrix);
  product.epilogue = {given.alpha.to<float>(),
                      given.beta.to<float>(),
                      cpu::typed<const float>(given.bias.matrix),
                      {}};
  product.batch = {given.items, given.a.item_stride, given.b.item_stride, given.c.item_stride};
  cpu::gemm(context, product);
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
