// mm, bmm and addmm for any number but Bool.
#include "cpu/dtypes.h"
#include "cpu/matrix_product.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

Tensor& multiply_numbers(KernelContext& context, const cpu::MatrixProductCall& call, Tensor& out) {
  const ScalarType dtype = call.a.dtype();
  EDGEKERN_CHECK(context, cpu::is_number(dtype) && dtype != ScalarType::Bool, InvalidType, out,
                 "the factors must have an integer, floating or complex dtype");
  cpu::BlockedProduct product;
  if (cpu::describe_matrix_product(context, call, dtype, out, product)) {
    cpu::BlockedPlan(context, cpu::arithmetic_of(dtype), product).run(product);
  }
  return out;
}

}  // namespace

Tensor& mm_converting_out(KernelContext& context, const Tensor& self, const Tensor& mat2,
                          Tensor& out) {
  return multiply_numbers(context, {2, self, mat2}, out);
}

Tensor& bmm_converting_out(KernelContext& context, const Tensor& self, const Tensor& mat2,
                           Tensor& out) {
  return multiply_numbers(context, {3, self, mat2}, out);
}

Tensor& addmm_converting_out(KernelContext& context, const Tensor& self, const Tensor& mat1,
                             const Tensor& mat2, const Scalar& beta, const Scalar& alpha,
                             Tensor& out) {
  return multiply_numbers(context, {2, mat1, mat2, &self, beta, alpha}, out);
}

}  // namespace edgekern::native
