#include "cpu/tuned/convolution.h"

#include "cpu/tuned/prelude.h"
#include "cpu/tuned/windows.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// Which rows of the patch matrix belong to each tap, within one block of rows.
class PatchRows {
 public:
  PatchRows(const Patches& patches, Range rows)
      : channels_(patches.problem->in_channels),
        taps_(taps(*patches.problem)),
        channels_innermost_(patches.channels_innermost),
        rows_(rows),
        whole_{rows.first / taps_, rows.last / taps_},
        rest_{rows.first % taps_, rows.last % taps_} {}

  EDGEKERN_INLINE Range channels_of(ptrdiff_t tap) const {
    if (channels_innermost_) {
      return {greater(0, rows_.first - tap * channels_),
              lesser(channels_, rows_.last - tap * channels_)};
    }
    return {whole_.first + (tap < rest_.first), whole_.last + (tap < rest_.last)};
  }

  EDGEKERN_INLINE ptrdiff_t channel_step() const { return channels_innermost_ ? 1 : taps_; }

  // Counted from the start of the block.
  EDGEKERN_INLINE ptrdiff_t row_of(ptrdiff_t tap, ptrdiff_t channel) const {
    return (channels_innermost_ ? tap * channels_ : tap) + channel * channel_step() - rows_.first;
  }

 private:
  ptrdiff_t channels_, taps_;
  bool channels_innermost_;
  Range rows_, whole_, rest_;
};

// Several groups share each tap's mask, and their sums hide each other's latency.
template <int Groups>
void depthwise_planes(const Convolution& problem, ptrdiff_t image, ptrdiff_t group,
                      ptrdiff_t member) {
  const Volume<const float>&input = problem.input, &weight = problem.weight;
  const Volume<float>& output = problem.output;
  const ptrdiff_t in_step = input.group_stride, out_step = output.group_stride;
  const ptrdiff_t filter_step = weight.group_stride, tap_step = weight.position_stride;
  const ptrdiff_t position_step = output.position_stride;
  const float* const in = input.data + image * input.outer_stride + group * in_step;
  const float* const filters = weight.data + group * filter_step + member * weight.outer_stride;
  float* const out =
      output.data + image * output.outer_stride + group * out_step + member * output.channel_stride;
  const Floats low = problem.activation.low, high = problem.activation.high;
  float biases[Groups];
  for (int g = 0; g < Groups; ++g) {
    biases[g] = problem.bias ? problem.bias[(group + g) * problem.out_channels + member] : 0;
  }

  const ptrdiff_t positions = output_positions(problem);
  Windows windows(problem, 0);
  for (ptrdiff_t position = 0; position < positions; position += kLanes, windows.advance()) {
    Floats sums[Groups];
    EDGEKERN_UNROLL
    for (int g = 0; g < Groups; ++g) sums[g] = biases[g];
    windows.for_each_tap([&](ptrdiff_t number, auto tap) EDGEKERN_INLINE_LAMBDA {
      const float* const factors = filters + number * tap_step;
      EDGEKERN_UNROLL
      for (int g = 0; g < Groups; ++g) {
        sums[g] = fma(tap.load(in + g * in_step), factors[g * filter_step], sums[g]);
      }
    });

    float* const to = out + position * position_step;
    if (position_step == 1 && position + kLanes <= positions) {
      EDGEKERN_UNROLL
      for (int g = 0; g < Groups; ++g) clamp(sums[g], low, high).store(to + g * out_step);
      continue;
    }
    Floats spilled[Groups];
    EDGEKERN_UNROLL
    for (int g = 0; g < Groups; ++g) spilled[g] = clamp(sums[g], low, high);
    for (int g = 0; g < Groups; ++g) {
      store_strided(spilled[g], to + g * out_step, position_step, positions - position);
    }
  }
}

// The taps of one output position that lie inside the input.
struct Window {
  Range taps[kSpatialAxes];
  // The input at the first of them.
  const float* first;
};

void narrow_to_input(const Convolution& problem, int index, ptrdiff_t position, Window& window) {
  const ConvolutionAxis& axis = problem.axes[index];
  const ptrdiff_t corner = position * axis.stride - axis.padding;
  Range taps{0, axis.kernel};
  while (length(taps) > 0 && corner + taps.first * axis.dilation < 0) ++taps.first;
  while (length(taps) > 0 && corner + (taps.last - 1) * axis.dilation >= axis.input) --taps.last;
  window.taps[index] = taps;
  if (length(taps) == 0) return;
  window.first += (corner + taps.first * axis.dilation) * problem.input.axis_strides[index];
}

// `Vectors` vectors of channels from `channel` on, each of `lanes` lanes.
template <int Vectors>
EDGEKERN_INLINE void depthwise_channels(const Convolution& problem, const Window& window,
                                        const float* weights, ptrdiff_t channel, ptrdiff_t lanes,
                                        float* out) {
  Floats sums[Vectors];
  EDGEKERN_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    sums[v] = problem.bias ? load_some(problem.bias + channel + v * kLanes, lanes) : 0.0f;
  }
  const ConvolutionAxis* const axes = problem.axes;
  const auto offset = [&](int i, ptrdiff_t tap) EDGEKERN_INLINE_LAMBDA {
    return (tap - window.taps[i].first) * axes[i].dilation * problem.input.axis_strides[i];
  };
  for (ptrdiff_t d = window.taps[0].first; d < window.taps[0].last; ++d) {
    for (ptrdiff_t h = window.taps[1].first; h < window.taps[1].last; ++h) {
      const float* const in_row = window.first + offset(0, d) + offset(1, h) + channel;
      const ptrdiff_t first_tap = (d * axes[1].kernel + h) * axes[2].kernel;
      for (ptrdiff_t w = window.taps[2].first; w < window.taps[2].last; ++w) {
        const float* const in = in_row + offset(2, w);
        const float* const factors = weights + (first_tap + w) * problem.groups + channel;
        EDGEKERN_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          sums[v] = fma(load_some(in + v * kLanes, lanes), load_some(factors + v * kLanes, lanes),
                        sums[v]);
        }
      }
    }
  }
  const Floats low = problem.activation.low, high = problem.activation.high;
  EDGEKERN_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    store_some(clamp(sums[v], low, high), out + channel + v * kLanes, lanes);
  }
}

void depthwise_position(const Convolution& problem, const Window& window, const float* weights,
                        float* out) {
  ptrdiff_t channel = 0;
  for (; channel + 8 * kLanes <= problem.groups; channel += 8 * kLanes) {
    depthwise_channels<8>(problem, window, weights, channel, kLanes, out);
  }
  if (channel + 4 * kLanes <= problem.groups) {
    depthwise_channels<4>(problem, window, weights, channel, kLanes, out);
    channel += 4 * kLanes;
  }
  for (; channel < problem.groups; channel += kLanes) {
    depthwise_channels<1>(problem, window, weights, channel, problem.groups - channel, out);
  }
}

}  // namespace

void pack_patches(const void* source, Range rows, Range columns, ptrdiff_t width, float* panels) {
  const Patches patches = *static_cast<const Patches*>(source);
  const ptrdiff_t channel_stride = patches.problem->input.channel_stride;
  const PatchRows patch_rows(patches, rows);
  const ptrdiff_t row_step = patch_rows.channel_step() * width;

  Windows windows(*patches.problem, columns.first);
  for (ptrdiff_t column = columns.first; column < columns.last; column += width) {
    for (ptrdiff_t lane = 0; lane < width; lane += kLanes, windows.advance()) {
      windows.for_each_tap([&](ptrdiff_t number, auto tap) EDGEKERN_INLINE_LAMBDA {
        const Range channels = patch_rows.channels_of(number);
        ptrdiff_t to = patch_rows.row_of(number, channels.first) * width + lane;
        for (ptrdiff_t c = channels.first; c < channels.last; ++c, to += row_step) {
          tap.load(patches.input + c * channel_stride).store(panels + to);
        }
      });
    }
    panels += length(rows) * width;
  }
}

void depthwise_planar(const Convolution& problem, Range groups) {
  constexpr int kGroups = 8;
  for (ptrdiff_t image = 0; image < problem.batch; ++image) {
    for (ptrdiff_t member = 0; member < problem.out_channels; ++member) {
      ptrdiff_t group = groups.first;
      for (; group + kGroups <= groups.last; group += kGroups) {
        depthwise_planes<kGroups>(problem, image, group, member);
      }
      for (; group < groups.last; ++group) depthwise_planes<1>(problem, image, group, member);
    }
  }
}

void depthwise_interleaved(const Convolution& problem, const float* weights, Range rows) {
  const ptrdiff_t depth = problem.axes[0].output, height = problem.axes[1].output;
  const Volume<float>& output = problem.output;
  for (ptrdiff_t row = rows.first; row < rows.last; ++row) {
    const ptrdiff_t image = row / height / depth, z = row / height % depth, y = row % height;
    Window row_window{{}, problem.input.data + image * problem.input.outer_stride};
    narrow_to_input(problem, 0, z, row_window);
    narrow_to_input(problem, 1, y, row_window);
    float* const out = output.data + image * output.outer_stride + z * output.axis_strides[0] +
                       y * output.axis_strides[1];
    for (ptrdiff_t x = 0; x < problem.axes[2].output; ++x) {
      Window window = row_window;
      narrow_to_input(problem, 2, x, window);
      depthwise_position(problem, window, weights, out + x * output.axis_strides[2]);
    }
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
