// Depthwise convolution of channels-last images: vectors run across channels.
#include "cpu/tuned/convolution.h"
#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// So many neighbours in a row share each load of weights, and hide each other's latency.
constexpr int kPositions = 4;

// The taps of one output position that lie inside the input.
struct Window {
  Range taps[kSpatialAxes];
  // The input at the first of them.
  const float* first;
};

__attribute__((noinline)) void narrow_to_input(const Convolution& problem, int index,
                                               ptrdiff_t position, Window& window) {
  const ConvolutionAxis& axis = problem.axes[index];
  const ptrdiff_t corner = position * axis.stride - axis.padding;
  Range taps{0, axis.kernel};
  while (length(taps) > 0 && corner + taps.first * axis.dilation < 0) ++taps.first;
  while (length(taps) > 0 && corner + (taps.last - 1) * axis.dilation >= axis.input) --taps.last;
  window.taps[index] = taps;
  if (length(taps) == 0) return;
  window.first += (corner + taps.first * axis.dilation) * problem.input.axis_strides[index];
}

// All channels of `Positions` outputs in a row, whose windows have the same taps inside the input.
template <int Positions>
__attribute__((noinline)) void depthwise_positions(const Convolution& problem, const Window& window,
                                                   const float* weights, float* out) {
  const ConvolutionAxis* const axes = problem.axes;
  const ptrdiff_t* const strides = problem.input.axis_strides;
  const ptrdiff_t channels = problem.groups;
  const ptrdiff_t in_step = axes[2].stride * strides[2], tap_step = axes[2].dilation * strides[2];
  const ptrdiff_t out_step = problem.output.axis_strides[2];
  const auto* const bias = static_cast<const float*>(problem.bias);
  const Floats low = problem.activation.low, high = problem.activation.high;
  const auto [planes, rows, columns] = window.taps;

  for (ptrdiff_t channel = 0; channel < channels; channel += kLanes) {
    const ptrdiff_t lanes = lesser(kLanes, channels - channel);
    const Mask live = first_lanes(lanes);
    Floats sums[Positions];
    sums[0] = bias ? load_where(live, bias + channel) : 0.0f;
    EDGEKERN_UNROLL
    for (int p = 1; p < Positions; ++p) sums[p] = sums[0];
    for (ptrdiff_t d = planes.first; d < planes.last; ++d) {
      for (ptrdiff_t h = rows.first; h < rows.last; ++h) {
        const float* in = window.first + (d - planes.first) * axes[0].dilation * strides[0] +
                          (h - rows.first) * axes[1].dilation * strides[1] + channel;
        const ptrdiff_t tap = (d * axes[1].kernel + h) * axes[2].kernel + columns.first;
        const float* factors = weights + tap * channels + channel;
        for (ptrdiff_t w = length(columns); w > 0; --w, in += tap_step, factors += channels) {
          const Floats factor = load_where(live, factors);
          EDGEKERN_UNROLL
          for (int p = 0; p < Positions; ++p) {
            sums[p] = fma(load_where(live, in + p * in_step), factor, sums[p]);
          }
        }
      }
    }
    EDGEKERN_UNROLL
    for (int p = 0; p < Positions; ++p) {
      store_some(clamp(sums[p], low, high), out + p * out_step + channel, lanes);
    }
  }
}

}  // namespace

void depthwise_interleaved(const Convolution& problem, const float* weights, Range rows) {
  const ptrdiff_t depth = problem.axes[0].output, height = problem.axes[1].output;
  const ConvolutionAxis& axis = problem.axes[2];
  const Volume& output = problem.output;
  // The outputs whose windows touch neither the left border nor the right one.
  const ptrdiff_t room = axis.input + axis.padding - (axis.kernel - 1) * axis.dilation;
  const Range inner{divide_up(axis.padding, axis.stride), divide_up(room, axis.stride)};

  for (ptrdiff_t row = rows.first; row < rows.last; ++row) {
    const ptrdiff_t image = row / height / depth, z = row / height % depth, y = row % height;
    Window row_window{{}, floats(problem.input) + image * problem.input.outer_stride};
    narrow_to_input(problem, 0, z, row_window);
    narrow_to_input(problem, 1, y, row_window);
    float* const out = floats(output) + image * output.outer_stride + z * output.axis_strides[0] +
                       y * output.axis_strides[1];
    for (ptrdiff_t x = 0; x < axis.output;) {
      const bool is_inner = x >= inner.first && x < inner.last && length(inner) >= kPositions;
      // The last of them may repeat some outputs.
      if (is_inner) x = lesser(x, inner.last - kPositions);
      Window window = row_window;
      narrow_to_input(problem, 2, x, window);
      (is_inner
           ? depthwise_positions<kPositions>
           : depthwise_positions<1>)(problem, window, weights, out + x * output.axis_strides[2]);
      x += is_inner ? kPositions : 1;
    }
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
