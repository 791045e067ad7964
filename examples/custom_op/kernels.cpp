#include <edgekern/kernel.h>

#include <cmath>

namespace my::native {
namespace {

using edgekern::Tensor;

template <typename T>
void rms_norm(const Tensor& x, const Tensor& weight, double eps, Tensor& out) {
  const ptrdiff_t width = weight.numel();
  const T* weights = weight.const_data_ptr<T>();
  for (ptrdiff_t start = 0, count = x.numel(); start < count; start += width) {
    const T* row = x.const_data_ptr<T>() + start;
    T* results = out.mutable_data_ptr<T>() + start;
    T squares = 0;
    for (ptrdiff_t i = 0; i < width; ++i) squares += row[i] * row[i];
    const T scale = 1 / std::sqrt(squares / width + static_cast<T>(eps));
    for (ptrdiff_t i = 0; i < width; ++i) results[i] = row[i] * scale * weights[i];
  }
}

}  // namespace

Tensor& rms_norm_out(edgekern::KernelContext& context, const Tensor& x, const Tensor& weight,
                     double eps, Tensor& out) {
  EDGEKERN_CHECK(context, x.dim() > 0 && weight.dim() == 1 && weight.size(0) == x.sizes().back(),
                 InvalidArgument, out, "weight needs one value for each column of x");
  EDGEKERN_CHECK(context, resize_tensor(out, x.sizes()) == edgekern::Error::Ok, InvalidArgument,
                 out, "out cannot take the shape of x");
  if (x.scalar_type() == edgekern::ScalarType::Float) {
    rms_norm<float>(x, weight, eps, out);
  } else {
    rms_norm<double>(x, weight, eps, out);
  }
  return out;
}

}  // namespace my::native
