// The mean of each channel of a batch of images: [n, c, h, w] to [n, c].
#include <demo_ops/kernels.h>

namespace demo::native {

using edgekern::KernelContext;
using edgekern::Tensor;

namespace {

bool resize_to_channels(const Tensor& image, const Tensor& out) {
  return resize_tensor(out, {image.sizes().data(), 2}) == edgekern::Error::Ok;
}

}  // namespace

Tensor& channel_mean_planar(KernelContext& context, const Tensor& image, Tensor& out) {
  EDGEKERN_CHECK(context, resize_to_channels(image, out), InvalidArgument, out,
                 "out is not [n, c]");
  const ptrdiff_t pixels = image.size(2) * image.size(3);
  const float* in = image.const_data_ptr<float>();
  for (ptrdiff_t plane = 0; plane < out.numel(); ++plane) {
    float sum = 0;
    for (ptrdiff_t p = 0; p < pixels; ++p) sum += *in++;
    out.mutable_data_ptr<float>()[plane] = sum / static_cast<float>(pixels);
  }
  return out;
}

Tensor& channel_mean_interleaved(KernelContext& context, const Tensor& image, Tensor& out) {
  EDGEKERN_CHECK(context, resize_to_channels(image, out), InvalidArgument, out,
                 "out is not [n, c]");
  const ptrdiff_t channels = image.size(1);
  const ptrdiff_t pixels = image.size(2) * image.size(3);
  const float* in = image.const_data_ptr<float>();
  for (ptrdiff_t n = 0; n < image.size(0); ++n) {
    float* means = out.mutable_data_ptr<float>() + n * channels;
    for (ptrdiff_t c = 0; c < channels; ++c) means[c] = 0;
    for (ptrdiff_t p = 0; p < pixels; ++p) {
      for (ptrdiff_t c = 0; c < channels; ++c) means[c] += *in++;
    }
    for (ptrdiff_t c = 0; c < channels; ++c) means[c] /= static_cast<float>(pixels);
  }
  return out;
}

}  // namespace demo::native
