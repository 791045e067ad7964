// A convolution, as plain data.
#pragma once

#include "cpu/basics.h"

namespace edgekern::cpu {

inline constexpr int kSpatialAxes = 3;

// Output position o and tap t read input position o * stride - padding + t * dilation.
// A transposed convolution swaps the roles of input and output in this rule.
struct ConvolutionAxis {
  ptrdiff_t input = 1, kernel = 1, output = 1;
  ptrdiff_t stride = 1, padding = 0, dilation = 1;
};

// A tensor whose dimensions are [outer, channel, depth, height, width]. For images, `outer` is the
// batch. For weights, it is the output channel within a group, and `channel` the input channel.
struct Volume {
  void* data = nullptr;
  ptrdiff_t outer_stride = 0;
  ptrdiff_t channel_stride = 0;
  ptrdiff_t group_stride = 0;
  ptrdiff_t axis_strides[kSpatialAxes] = {};
};

// Convolutions of fewer dimensions have leading axes of size 1.
struct Convolution {
  ptrdiff_t batch = 0, groups = 0;
  // Within one group.
  ptrdiff_t in_channels = 0, out_channels = 0;
  ConvolutionAxis axes[kSpatialAxes];
  bool transposed = false;
  Volume input, weight, output;
  // Optional; one for each output channel.
  const void* bias = nullptr;
  // Only for Float.
  Activation activation;
};

// Which of an axis's sizes a Volume has.
using Extent = ptrdiff_t ConvolutionAxis::*;

// From one position to the next in row-major order, or 0 if no single stride does that.
ptrdiff_t position_stride(const Convolution& problem, const Volume& volume, Extent extent);

EDGEKERN_SHARED float* floats(const Volume& volume) { return static_cast<float*>(volume.data); }

// Whether each output along the axis reads just the input at its own position.
EDGEKERN_SHARED bool is_plain(const ConvolutionAxis& axis) {
  return axis.kernel == 1 && axis.padding == 0 && axis.output == axis.input;
}

EDGEKERN_SHARED ptrdiff_t taps(const Convolution& problem) {
  return problem.axes[0].kernel * problem.axes[1].kernel * problem.axes[2].kernel;
}

EDGEKERN_SHARED ptrdiff_t output_positions(const Convolution& problem) {
  return problem.axes[0].output * problem.axes[1].output * problem.axes[2].output;
}

}  // namespace edgekern::cpu
