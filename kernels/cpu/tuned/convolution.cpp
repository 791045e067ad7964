// The planar engines: vectors run across the positions of contiguous channels.
#include "cpu/tuned/convolution.h"

#include "cpu/tuned/prelude.h"
#include "cpu/tuned/windows.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// The rows of the patch matrix in one block: they start and end at these channels and taps.
struct PatchRows {
  const float* input;
  ptrdiff_t channel_stride, taps, width;
  Range channels, partial_taps;
};

// Writes `lanes` lanes of each row, of which the first `positions` count.
EDGEKERN_INLINE void pack_span(const Windows& windows, const PatchRows& rows, ptrdiff_t positions,
                               ptrdiff_t lanes, float* panel) {
  windows.for_each_tap(positions, [&](ptrdiff_t number, auto tap) EDGEKERN_INLINE_LAMBDA {
    const ptrdiff_t skipped = number < rows.partial_taps.first;
    const ptrdiff_t last = rows.channels.last + (number < rows.partial_taps.last);
    ptrdiff_t to = (skipped * rows.taps + number - rows.partial_taps.first) * rows.width;
    for (ptrdiff_t c = rows.channels.first + skipped; c < last; ++c, to += rows.taps * rows.width) {
      store_some(tap.load(rows.input + c * rows.channel_stride), panel + to, lanes);
    }
  });
}

// Several groups share each tap's mask, and their sums hide each other's latency.
__attribute__((noinline)) void depthwise_planes(const Convolution& problem, Windows windows,
                                                ptrdiff_t image, ptrdiff_t group,
                                                ptrdiff_t member) {
  const Volume &input = problem.input, &weight = problem.weight, &output = problem.output;
  const ptrdiff_t in_step = input.group_stride, out_step = output.group_stride;
  const ptrdiff_t filter_step = weight.group_stride;
  const float* const in = floats(input) + image * input.outer_stride + group * in_step;
  const float* const filters = floats(weight) + group * filter_step + member * weight.outer_stride;
  float* out = floats(output) + image * output.outer_stride + group * out_step +
               member * output.channel_stride;
  const auto* const bias = static_cast<const float*>(problem.bias);
  float biases[kGroupsAtOnce];
  for (int g = 0; g < kGroupsAtOnce; ++g) {
    biases[g] = bias ? bias[(group + g) * problem.out_channels + member] : 0;
  }

  for (ptrdiff_t left = output_positions(problem); left > 0;) {
    const ptrdiff_t positions = windows.span();
    Floats sums[kGroupsAtOnce];
    EDGEKERN_UNROLL
    for (int g = 0; g < kGroupsAtOnce; ++g) sums[g] = biases[g];
    windows.for_each_tap(positions, [&](ptrdiff_t number, auto tap) EDGEKERN_INLINE_LAMBDA {
      const float* const factors = filters + number;
      EDGEKERN_UNROLL
      for (int g = 0; g < kGroupsAtOnce; ++g) {
        sums[g] = fma(tap.load(in + g * in_step), factors[g * filter_step], sums[g]);
      }
    });

    // Lanes beyond the span land where the next one writes.
    const Floats low = problem.activation.low, high = problem.activation.high;
    if (left >= kLanes) {
      EDGEKERN_UNROLL
      for (int g = 0; g < kGroupsAtOnce; ++g) clamp(sums[g], low, high).store(out + g * out_step);
    } else {
      Floats spilled[kGroupsAtOnce];
      EDGEKERN_UNROLL
      for (int g = 0; g < kGroupsAtOnce; ++g) spilled[g] = sums[g];
      for (int g = 0; g < kGroupsAtOnce; ++g) {
        store_some(clamp(spilled[g], low, high), out + g * out_step, left);
      }
    }
    windows.advance(positions);
    out += positions;
    left -= positions;
  }
}

}  // namespace

void pack_patches(const void* layout, const float* input, Range rows, Range columns,
                  ptrdiff_t width, float* panels) {
  const auto& problem = *static_cast<const Convolution*>(layout);
  const ptrdiff_t count = taps(problem);
  const PatchRows patch_rows{input,
                             problem.input.channel_stride,
                             count,
                             width,
                             {rows.first / count, rows.last / count},
                             {rows.first % count, rows.last % count}};
  Windows windows(problem, columns.first);
  ptrdiff_t lane = 0;
  for (ptrdiff_t left = length(columns); left > 0;) {
    const ptrdiff_t room = lesser(kLanes, width - lane);
    ptrdiff_t positions = lesser(lesser(left, room), windows.span());
    // A last span that starts late in a vector would leave the end of the next one unset.
    if (positions == left && lane % kLanes + left > kLanes) positions = kLanes - lane % kLanes;
    pack_span(windows, patch_rows, positions, room, panels + lane);
    windows.advance(positions);
    left -= positions;
    lane += positions;
    if (lane == width) {
      lane = 0;
      panels += length(rows) * width;
    }
  }
}

void depthwise_planar(const Convolution& problem, Range groups) {
  const Windows windows(problem, 0);
  for (ptrdiff_t image = 0; image < problem.batch; ++image) {
    for (ptrdiff_t group = groups.first; group < groups.last; group += kGroupsAtOnce) {
      for (ptrdiff_t member = 0; member < problem.out_channels; ++member) {
        // The last bundle may repeat some groups of the one before.
        depthwise_planes(problem, windows, image, lesser(group, groups.last - kGroupsAtOnce),
                         member);
      }
    }
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
