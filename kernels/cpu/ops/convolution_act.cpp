#include "cpu/activation.h"
#include "cpu/convolution.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& convolution_act_out(KernelContext& context, const Tensor& input, const Tensor& weight,
                            const std::optional<Tensor>& bias, IntArrayRef stride,
                            IntArrayRef padding, IntArrayRef dilation, bool transposed,
                            IntArrayRef output_padding, int64_t groups, std::string_view activation,
                            Tensor& out) {
  cpu::Convolution problem;
  if (cpu::parse_activation(context, activation, problem.activation) &&
      cpu::describe_convolution(
          context,
          {input, weight, bias, stride, padding, dilation, transposed, output_padding, groups},
          ScalarType::Float, out, problem)) {
    cpu::convolve(context, problem);
  }
  return out;
}

}  // namespace edgekern::native
