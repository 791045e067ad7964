#include "cpu/convolution.h"
#include "cpu/dtypes.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& convolution_converting_out(KernelContext& context, const Tensor& input,
                                   const Tensor& weight, const std::optional<Tensor>& bias,
                                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                                   bool transposed, IntArrayRef output_padding, int64_t groups,
                                   Tensor& out) {
  const ScalarType dtype = input.dtype();
  EDGEKERN_CHECK(context, cpu::is_floating(dtype) || cpu::is_integer(dtype), InvalidType, out,
                 "the input must have a floating or an integer dtype");
  const cpu::ConvolutionCall call{input,    weight,     bias,           stride, padding,
                                  dilation, transposed, output_padding, groups};
  cpu::Convolution problem;
  if (cpu::describe_convolution(context, call, dtype, out, problem)) {
    cpu::convolve_in_blocks(context, cpu::arithmetic_of(dtype), problem);
  }
  return out;
}

}  // namespace edgekern::native
