#include "cpu/window/resampling.h"

#include "cpu/checks.h"
#include "cpu/shape.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using Resizer = decltype(cpu::resize_nearest);

bool check_pixels(KernelContext& context, const Tensor& images) {
  EDGEKERN_CHECK(context, images.dim() == 4 && images.size(2) > 0 && images.size(3) > 0,
                 InvalidArgument, false, "the input must be a batch of images, none empty");
  return true;
}

Tensor& resize_to(KernelContext& context, Resizer& engine, const Tensor& self,
                  IntArrayRef output_size, const cpu::Resize& resize, Tensor& out) {
  EDGEKERN_CHECK(context,
                 (cpu::is_floating(self.dtype()) || self.dtype() == ScalarType::Byte) &&
                     out.dtype() == self.dtype(),
                 InvalidType, out, "the input and out must have one dtype, floating or Byte");
  if (!check_pixels(context, self)) return out;
  EDGEKERN_CHECK(context, self.size(1) > 0, InvalidArgument, out, "the input has no channel");
  EDGEKERN_CHECK(context, output_size.size() == 2 && cpu::is_per_axis(output_size, 2, 1),
                 InvalidArgument, out, "the output needs a positive height and width");
  if (cpu::resize_output(context, out,
                         {self.size(0), self.size(1), output_size[0], output_size[1]})) {
    engine(context, self, resize, out);
  }
  return out;
}

Tensor& resize_to_or_by(KernelContext& context, Resizer& engine, const Tensor& self,
                        std::optional<IntArrayRef> output_size,
                        std::optional<ArrayRef<double>> factors, bool align_corners, Tensor& out) {
  EDGEKERN_CHECK(context, !output_size != !factors, InvalidArgument, out,
                 "exactly one of output_size and scale_factors must be given");
  if (output_size)
    return resize_to(context, engine, self, *output_size, {0, 0, align_corners}, out);
  EDGEKERN_CHECK(context, factors->size() == 2, InvalidArgument, out,
                 "scale_factors must be two numbers");
  if (!check_pixels(context, self)) return out;
  int64_t sizes[2];
  for (size_t i = 0; i < 2; ++i) {
    const double size = self.sizes()[2 + i] * (*factors)[i];
    sizes[i] = size > 0 && size <= INT32_MAX ? static_cast<int64_t>(size) : 0;
  }
  return resize_to(context, engine, self, sizes, {(*factors)[0], (*factors)[1], align_corners},
                   out);
}

}  // namespace

Tensor& upsample_nearest2d_out(KernelContext& context, const Tensor& input,
                               std::optional<IntArrayRef> output_size,
                               std::optional<ArrayRef<double>> scale_factors, Tensor& out) {
  return resize_to_or_by(context, cpu::resize_nearest, input, output_size, scale_factors, false,
                         out);
}

Tensor& upsample_bilinear2d_out(KernelContext& context, const Tensor& input,
                                std::optional<IntArrayRef> output_size, bool align_corners,
                                std::optional<ArrayRef<double>> scale_factors, Tensor& out) {
  return resize_to_or_by(context, cpu::resize_bilinear, input, output_size, scale_factors,
                         align_corners, out);
}

Tensor& upsample_bilinear2d_aa_out(KernelContext& context, const Tensor& self,
                                   IntArrayRef output_size, bool align_corners,
                                   std::optional<double> scales_h, std::optional<double> scales_w,
                                   Tensor& out) {
  return resize_to(context, cpu::resize_antialiased, self, output_size,
                   {scales_h.value_or(0), scales_w.value_or(0), align_corners}, out);
}

Tensor& grid_sampler_2d_out(KernelContext& context, const Tensor& input, const Tensor& grid,
                            int64_t interpolation_mode, int64_t padding_mode, bool align_corners,
                            Tensor& out) {
  EDGEKERN_CHECK_SAME_FLOATING(context, out, input, grid, out);
  if (!check_pixels(context, input)) return out;
  EDGEKERN_CHECK(context, grid.dim() == 4 && grid.size(0) == input.size(0) && grid.size(3) == 2,
                 InvalidArgument, out, "grid must be [batch, height, width, 2]");
  EDGEKERN_CHECK(
      context,
      interpolation_mode >= 0 && interpolation_mode <= 2 && padding_mode >= 0 && padding_mode <= 2,
      InvalidArgument, out, "interpolation_mode and padding_mode must be 0, 1 or 2");
  if (cpu::resize_output(context, out,
                         {input.size(0), input.size(1), grid.size(1), grid.size(2)})) {
    cpu::sample_grid(context, input, grid,
                     {static_cast<cpu::Interpolation>(interpolation_mode),
                      static_cast<cpu::GridPadding>(padding_mode), align_corners},
                     out);
  }
  return out;
}

}  // namespace edgekern::native
