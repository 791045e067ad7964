// A float convolution, as plain data.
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
template <typename T>
struct Volume {
  T* data = nullptr;
  ptrdiff_t outer_stride = 0;
  ptrdiff_t channel_stride = 0;
  ptrdiff_t group_stride = 0;
  ptrdiff_t axis_strides[kSpatialAxes] = {};
  // From one position to the next in row-major order, or 0 if no single stride does that.
  ptrdiff_t position_stride = 0;
};

// Convolutions of fewer dimensions have leading axes of size 1.
struct Convolution {
  ptrdiff_t batch = 0, groups = 0;
  // Within one group.
  ptrdiff_t in_channels = 0, out_channels = 0;
  ConvolutionAxis axes[kSpatialAxes];
  bool transposed = false;
  Volume<const float> input, weight;
  Volume<float> output;
  // Optional; one for each output channel.
  const float* bias = nullptr;
  Activation activation;
};

EDGEKERN_SHARED ptrdiff_t taps(const Convolution& problem) {
  return problem.axes[0].kernel * problem.axes[1].kernel * problem.axes[2].kernel;
}

EDGEKERN_SHARED ptrdiff_t output_positions(const Convolution& problem) {
  return problem.axes[0].output * problem.axes[1].output * problem.axes[2].output;
}

}  // namespace edgekern::cpu
