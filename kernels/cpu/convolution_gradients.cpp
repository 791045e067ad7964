#include "cpu/convolution_gradients.h"

#include <utility>

#include "cpu/convert.h"
#include "cpu/convolution.h"
#include "cpu/convolution_operands.h"

namespace edgekern::cpu {
namespace {

// The convolution that leads from the output back to the input, through the same weight.
Convolution reversed(Convolution problem) {
  problem.transposed = !problem.transposed;
  std::swap(problem.input, problem.output);
  std::swap(problem.in_channels, problem.out_channels);
  std::swap(problem.weight.outer_stride, problem.weight.channel_stride);
  for (ConvolutionAxis& axis : problem.axes) std::swap(axis.input, axis.output);
  problem.bias = nullptr;
  return problem;
}

// c[channel, n] = outputs[channel, position] b[position, n]
void sum_over_positions(KernelContext& context, ScalarType dtype, const Convolution& problem,
                        ptrdiff_t n, const Operand& b, const Operand& c) {
  BlockedProduct product;
  product.items = problem.groups;
  product.m = problem.out_channels;
  product.n = n;
  product.k = problem.batch * output_positions(problem);
  product.a = outputs_of(problem);
  product.b = b;
  product.c = c;
  BlockedPlan(context, arithmetic_of(dtype), product).run(product);
}

}  // namespace

void input_gradient(KernelContext& context, ScalarType dtype, const Convolution& problem) {
  convolve_in_blocks(context, arithmetic_of(dtype), reversed(problem));
}

void weight_gradient(KernelContext& context, ScalarType dtype, const Convolution& given) {
  const Convolution problem = given.transposed ? reversed(given) : given;
  Operand patches = patches_of(problem);
  patches.is_transposed = true;
  sum_over_positions(context, dtype, problem, problem.in_channels * taps(problem), patches,
                     filters_of(problem));
}

void bias_gradient(KernelContext& context, ScalarType dtype, const Convolution& problem) {
  Complex<double> one;
  write_scalar(dtype, &one, 1);
  sum_over_positions(context, dtype, problem, 1, {{&one, 0, 0}},
                     {{const_cast<void*>(problem.bias), 1, 1}, problem.out_channels});
}

}  // namespace edgekern::cpu
