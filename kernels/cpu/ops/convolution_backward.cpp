#include "cpu/checks.h"
#include "cpu/convolution.h"
#include "cpu/convolution_gradients.h"
#include "cpu/dtypes.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

// An output that the mask leaves out is not touched. As in PyTorch, `bias_sizes` is not needed.
std::tuple<Tensor&, Tensor&, Tensor&> convolution_backward_out(
    KernelContext& context, const Tensor& grad_output, const Tensor& input, const Tensor& weight,
    std::optional<IntArrayRef>, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
    bool transposed, IntArrayRef output_padding, int64_t groups, ArrayRef<bool> output_mask,
    Tensor& grad_input, Tensor& grad_weight, Tensor& grad_bias) {
  const std::tuple<Tensor&, Tensor&, Tensor&> outs{grad_input, grad_weight, grad_bias};
  EDGEKERN_CHECK(context, output_mask.size() == 3, InvalidArgument, outs,
                 "output_mask needs three values");
  const bool wants_input = output_mask[0], wants_weight = output_mask[1],
             wants_bias = output_mask[2];
  const ScalarType dtype = input.dtype();
  EDGEKERN_CHECK(context,
                 cpu::is_floating(dtype) && grad_output.dtype() == dtype &&
                     weight.dtype() == dtype && (!wants_input || grad_input.dtype() == dtype) &&
                     (!wants_weight || grad_weight.dtype() == dtype) &&
                     (!wants_bias || grad_bias.dtype() == dtype),
                 InvalidType, outs, "every tensor must have the same floating dtype");

  const std::optional<Tensor> no_bias;
  const cpu::ConvolutionCall call{input,    weight,     no_bias,        stride, padding,
                                  dilation, transposed, output_padding, groups};
  cpu::Convolution geometry;
  SizesType sizes[cpu::kMostConvolutionRank];
  if (!cpu::describe_geometry(context, call, geometry, sizes)) return outs;
  EDGEKERN_CHECK(context, grad_output.sizes() == ArrayRef<SizesType>(sizes, input.sizes().size()),
                 InvalidArgument, outs, "grad_output must have the shape of the convolution");
  if (wants_input) EDGEKERN_CHECK_RESIZE(context, outs, grad_input, input.sizes());
  if (wants_weight) EDGEKERN_CHECK_RESIZE(context, outs, grad_weight, weight.sizes());
  if (wants_bias) EDGEKERN_CHECK_RESIZE(context, outs, grad_bias, {sizes + 1, 1});

  const auto problem = [&](const Tensor& images, const Tensor& filters) {
    cpu::Convolution whole = geometry;
    cpu::describe_memory(images, filters, grad_output, whole);
    whole.bias = grad_bias.const_data_ptr();
    return whole;
  };
  if (wants_input && input.numel() > 0) {
    cpu::input_gradient(context, dtype, problem(grad_input, weight));
  }
  if (wants_weight) cpu::weight_gradient(context, dtype, problem(input, grad_weight));
  if (wants_bias) cpu::bias_gradient(context, dtype, problem(input, weight));
  return outs;
}

}  // namespace edgekern::native
