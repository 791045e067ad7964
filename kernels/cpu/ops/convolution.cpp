#include "cpu/convolution.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& convolution_out(KernelContext& context, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, IntArrayRef stride, IntArrayRef padding,
                        IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                        int64_t groups, Tensor& out) {
  const cpu::ConvolutionCall call{input,    weight,     bias,           stride, padding,
                                  dilation, transposed, output_padding, groups};
  cpu::Convolution problem;
  if (cpu::describe_convolution(context, call, ScalarType::Float, out, problem)) {
    cpu::convolve(context, problem);
  }
  return out;
}

}  // namespace edgekern::native
