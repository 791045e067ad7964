#include "cpu/checks.h"
#include "cpu/gemm.h"
#include "cpu/matrix_view.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& addmm_out(KernelContext& context, const Tensor& self, const Tensor& mat1,
                  const Tensor& mat2, const Scalar& beta, const Scalar& alpha, Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, mat1, mat2, out);
  EDGEKERN_CHECK(context, mat1.dim() == 2 && mat2.dim() == 2 && mat1.size(1) == mat2.size(0),
                 InvalidArgument, out, "mat1 and mat2 must be matrices that can be multiplied");
  const SizesType sizes[] = {mat1.sizes()[0], mat2.sizes()[1]};
  EDGEKERN_CHECK(context, cpu::broadcasts_to(self.sizes(), sizes), InvalidArgument, out,
                 "self does not broadcast to the product");
  EDGEKERN_CHECK_RESIZE(context, out, out, sizes);

  cpu::Gemm product;
  product.m = sizes[0];
  product.n = sizes[1];
  // As in BLAS, a factor of 0 leaves its operands unread, NaN and all.
  product.k = alpha.to<float>() == 0 ? 0 : mat1.size(1);
  product.a = cpu::matrix_view<const float>(mat1);
  product.b = cpu::matrix_view<const float>(mat2);
  product.c = cpu::matrix_view<float>(out);
  product.epilogue = {alpha.to<float>(), beta.to<float>(), cpu::broadcast_view(self), {}};
  cpu::gemm(context, product);
  return out;
}

}  // namespace edgekern::native
