#include <my_ops/kernels.h>

namespace my::native {
namespace {

template <typename T>
void scale_add(const edgekern::Tensor& x, const edgekern::Tensor& y, double scale,
               edgekern::Tensor& out) {
  const T* xs = x.const_data_ptr<T>();
  const T* ys = y.const_data_ptr<T>();
  T* results = out.mutable_data_ptr<T>();
  for (ptrdiff_t i = 0, count = out.numel(); i < count; ++i) {
    results[i] = static_cast<T>(xs[i] * scale + ys[i]);
  }
}

}  // namespace

// The registry has checked dtypes and dim orders against ops.yaml. Shapes are the kernel's to
// check.
edgekern::Tensor& scale_add_out(edgekern::KernelContext& context, const edgekern::Tensor& x,
                                const edgekern::Tensor& y, double scale, edgekern::Tensor& out) {
  EDGEKERN_CHECK(context, x.sizes() == y.sizes(), InvalidArgument, out, "x and y differ in shape");
  EDGEKERN_CHECK(context, resize_tensor(out, x.sizes()) == edgekern::Error::Ok, InvalidArgument,
                 out, "out cannot take the shape of x");
  if (x.scalar_type() == edgekern::ScalarType::Float) {
    scale_add<float>(x, y, scale, out);
  } else {
    scale_add<int32_t>(x, y, scale, out);
  }
  return out;
}

}  // namespace my::native
