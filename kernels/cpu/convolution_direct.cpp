// Convolution by its definition, for transposed forms and unusual dim orders.
#include "cpu/convolution.h"
#include "cpu/resources.h"

namespace edgekern::cpu {
namespace {

// The input position that a tap brings to an output position, or -1 if there is none.
ptrdiff_t source_of(const ConvolutionAxis& axis, bool transposed, ptrdiff_t output, ptrdiff_t tap) {
  ptrdiff_t source;
  if (transposed) {
    const ptrdiff_t scaled = output + axis.padding - tap * axis.dilation;
    source = scaled % axis.stride == 0 ? scaled / axis.stride : -1;
  } else {
    source = output * axis.stride - axis.padding + tap * axis.dilation;
  }
  return source >= 0 && source < axis.input ? source : -1;
}

// The sum over all input channels, and over the taps of `axis` and the axes after it.
float sum_taps(const Convolution& problem, const ptrdiff_t* position, int axis, const float* input,
               const float* filter) {
  float sum = 0;
  if (axis == kSpatialAxes) {
    for (ptrdiff_t c = 0; c < problem.in_channels; ++c) {
      sum += input[c * problem.input.channel_stride] * filter[c * problem.weight.channel_stride];
    }
    return sum;
  }
  for (ptrdiff_t tap = 0; tap < problem.axes[axis].kernel; ++tap) {
    const ptrdiff_t source = source_of(problem.axes[axis], problem.transposed, position[axis], tap);
    if (source < 0) continue;
    sum += sum_taps(problem, position, axis + 1, input + source * problem.input.axis_strides[axis],
                    filter + tap * problem.weight.axis_strides[axis]);
  }
  return sum;
}

void convolve_channel(const Convolution& problem, ptrdiff_t image, ptrdiff_t channel) {
  const ptrdiff_t group = channel / problem.out_channels;
  const float* const input =
      problem.input.data + image * problem.input.outer_stride + group * problem.input.group_stride;
  const float* const filter = problem.weight.data + group * problem.weight.group_stride +
                              channel % problem.out_channels * problem.weight.outer_stride;
  const Volume<float>& output = problem.output;
  float* const plane = output.data + image * output.outer_stride + channel * output.channel_stride;
  const float bias = problem.bias ? problem.bias[channel] : 0;
  const float low = problem.activation.low, high = problem.activation.high;

  for (ptrdiff_t z = 0; z < problem.axes[0].output; ++z) {
    for (ptrdiff_t y = 0; y < problem.axes[1].output; ++y) {
      float* const row = plane + z * output.axis_strides[0] + y * output.axis_strides[1];
      for (ptrdiff_t x = 0; x < problem.axes[2].output; ++x) {
        const ptrdiff_t position[] = {z, y, x};
        const float value = bias + sum_taps(problem, position, 0, input, filter);
        row[x * output.axis_strides[2]] = value < low ? low : value > high ? high : value;
      }
    }
  }
}

}  // namespace

void convolve_directly(KernelContext& context, const Convolution& problem) {
  const ptrdiff_t channels = problem.groups * problem.out_channels;
  share_work(context, problem.batch * channels,
             output_positions(problem) * taps(problem) * problem.in_channels, [&](Range planes) {
               for (ptrdiff_t plane = planes.first; plane < planes.last; ++plane) {
                 convolve_channel(problem, plane / channels, plane % channels);
               }
             });
}

}  // namespace edgekern::cpu
