#include <my_ops/kernels.h>

using namespace edgekern;

Tensor& my::native::axpy_cpu(KernelContext& context, const Tensor& x, const Tensor& y, double a,
                             Tensor& out) {
  EDGEKERN_CHECK(context, y.sizes() == x.sizes(), InvalidArgument, out,
                 "y must have the shape of x");
  EDGEKERN_CHECK(context, resize_tensor(out, x.sizes()) == Error::Ok, InvalidArgument, out,
                 "out cannot take the shape of x");
  const float *xs = x.const_data_ptr<float>(), *ys = y.const_data_ptr<float>();
  for (ptrdiff_t i = 0; i < x.numel(); ++i) {
    out.mutable_data_ptr<float>()[i] = static_cast<float>(a) * xs[i] + ys[i];
  }
  return out;
}
