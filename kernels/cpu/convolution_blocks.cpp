// Convolution on the blocked product, for every dtype, dim order and stride, and transposed.
#include <utility>

#include "cpu/convolution.h"
#include "cpu/convolution_operands.h"

namespace edgekern::cpu {
namespace {

BlockedProduct product_of(const Convolution& problem) {
  BlockedProduct product{problem.groups,
                         problem.out_channels,
                         problem.batch * output_positions(problem),
                         problem.in_channels * taps(problem),
                         filters_of(problem),
                         patches_of(problem),
                         outputs_of(problem),
                         {{const_cast<void*>(problem.bias), 1, 0}, problem.out_channels},
                         1,
                         1,
                         problem.activation};
  // Vectors run along the rows of C, which should be the way that the input lies in memory.
  if (problem.input.channel_stride == 1 && problem.in_channels > 1) {
    std::swap(product.m, product.n);
    std::swap(product.a, product.b);
    for (Operand* operand : {&product.a, &product.b, &product.c, &product.bias}) {
      operand->is_transposed = true;
    }
  }
  return product;
}

void advance(Volume& volume, int axis, ptrdiff_t steps, ScalarType dtype) {
  if (!volume.data) return;
  volume.data = static_cast<char*>(volume.data) +
                steps * volume.axis_strides[axis] * static_cast<ptrdiff_t>(element_size(dtype));
}

// The outputs phase, phase + stride, ... of a transposed convolution all take the same taps. So
// they are an ordinary convolution with stride 1, whose taps run backwards through the input.
void narrow_to_phase(Convolution& problem, int index, ptrdiff_t phase, ScalarType dtype) {
  ConvolutionAxis& axis = problem.axes[index];
  const ConvolutionAxis whole = axis;
  axis = {whole.input, 0, divide_up(whole.output - phase, whole.stride)};
  advance(problem.output, index, phase, dtype);
  problem.output.axis_strides[index] *= lesser(whole.stride, whole.output);

  for (ptrdiff_t tap = 0, first = 0; tap < whole.kernel; ++tap) {
    const ptrdiff_t distance = tap * whole.dilation - whole.padding - phase;
    if (distance % whole.stride != 0) continue;
    if (++axis.kernel == 1) {
      first = tap;
      axis.padding = distance / whole.stride;
      advance(problem.weight, index, tap, dtype);
    } else if (axis.kernel == 2) {
      axis.dilation = axis.padding - distance / whole.stride;
      problem.weight.axis_strides[index] *= tap - first;
    }
  }
}

}  // namespace

void convolve_in_blocks(KernelContext& context, const Arithmetic& arithmetic,
                        const Convolution& problem) {
  ptrdiff_t phases[kSpatialAxes], count = 1;
  for (int i = 0; i < kSpatialAxes; ++i) {
    count *= phases[i] =
        problem.transposed ? lesser(problem.axes[i].stride, problem.axes[i].output) : 1;
  }
  const BlockedPlan plan(context, arithmetic, product_of(problem));
  for (ptrdiff_t number = 0; number < count; ++number) {
    Convolution part = problem;
    ptrdiff_t rest = number;
    for (int i = 0; problem.transposed && i < kSpatialAxes; rest /= phases[i++]) {
      narrow_to_phase(part, i, rest % phases[i], arithmetic.dtype);
    }
    plan.run(product_of(part));
  }
}

}  // namespace edgekern::cpu
