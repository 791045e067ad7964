// Chooses a convolution's engine, and shares its work among threads.
#include "cpu/convolution.h"

#include "cpu/gemm.h"
#include "cpu/resources.h"
#include "cpu/tuned/convolution.h"
#include "cpu/tuned/gemm.h"

namespace edgekern::cpu {
namespace {

// From this many outputs for each input channel on, a depthwise convolution is a fair GEMM.
constexpr ptrdiff_t kGemmMultiplier = 4;

// A tap of a depthwise convolution takes about a quarter as long as copying an element.
ptrdiff_t cost_of_taps(const Convolution& problem) { return divide_up(taps(problem), 4); }

// From one position to the next in each tensor, or 0 where no single stride does that.
struct Steps {
  ptrdiff_t input, tap, output;
};

// The one stride that walks a filter's channels and taps together, or 0.
ptrdiff_t filter_stride(const Convolution& problem, const Steps& steps) {
  const ptrdiff_t channel = problem.weight.channel_stride;
  if (taps(problem) == 1) return channel;
  return problem.in_channels == 1 || channel == steps.tap * taps(problem) ? steps.tap : 0;
}

bool is_pointwise(const Convolution& problem, const Steps& steps) {
  for (const ConvolutionAxis& axis : problem.axes) {
    if (!is_plain(axis)) return false;
  }
  return steps.input != 0 && steps.output != 0;
}

// Whether the windows of neighbouring outputs can be read with whole vectors.
bool is_planar(const Convolution& problem, const Steps& steps) {
  const ConvolutionAxis &rows = problem.axes[1], &columns = problem.axes[2];
  const int64_t padded_plane =
      int64_t{rows.input + 2 * rows.padding} * (columns.input + 2 * columns.padding);
  return steps.input == 1 && steps.output == 1 && filter_stride(problem, steps) != 0 &&
         columns.stride <= kMostWindowStride && padded_plane <= INT32_MAX;
}

// For each image and group: output[channel, position] = weight[channel, k] patches[k, position].
// The patches of a pointwise convolution are the input itself.
void convolve_by_gemm(KernelContext& context, const Convolution& problem, const Steps& steps) {
  const Volume &input = problem.input, &weight = problem.weight, &output = problem.output;
  Gemm product;
  product.m = problem.out_channels;
  product.n = output_positions(problem);
  product.k = problem.in_channels * taps(problem);
  product.a = {floats(weight), weight.outer_stride, filter_stride(problem, steps)};
  product.b = {nullptr, input.channel_stride, steps.input};
  product.c = {nullptr, output.channel_stride, steps.output};
  product.epilogue.bias = {static_cast<const float*>(problem.bias), 1, 0};
  product.epilogue.activation = problem.activation;
  if (!is_pointwise(problem, steps)) {
    product.pack_b = EDGEKERN_TUNED(pack_patches);
    product.b_layout = &problem;
  }
  const bool is_grouped = problem.groups > 1;
  product.batch = is_grouped ? GemmBatch{problem.groups, weight.group_stride, input.group_stride,
                                         output.group_stride, problem.out_channels}
                             : GemmBatch{problem.batch, 0, input.outer_stride, output.outer_stride};

  const GemmPlan plan(context, product);
  for (ptrdiff_t image = 0; image < (is_grouped ? problem.batch : 1); ++image) {
    product.b.data = floats(input) + image * input.outer_stride;
    product.c.data = floats(output) + image * output.outer_stride;
    plan.run(product);
  }
}

// Vectors run across channels. Returns false if the layout or the scratch memory rules that out.
bool convolve_interleaved_depthwise(KernelContext& context, const Convolution& problem,
                                    const Steps& steps) {
  if (problem.out_channels != 1 || problem.input.channel_stride != 1 ||
      problem.output.channel_stride != 1 || steps.tap == 0) {
    return false;
  }
  const KernelContext::ScratchScope scope(context);
  float* const by_tap = try_scratch(context, taps(problem) * problem.groups);
  if (!by_tap) return false;
  EDGEKERN_TUNED(copy_matrix)({floats(problem.weight), steps.tap, problem.weight.group_stride},
                              {by_tap, problem.groups, 1}, taps(problem), problem.groups);
  const ptrdiff_t rows = problem.batch * problem.axes[0].output * problem.axes[1].output;
  share_work(context, rows, problem.axes[2].output * problem.groups * cost_of_taps(problem),
             [&](Range part) { EDGEKERN_TUNED(depthwise_interleaved)(problem, by_tap, part); });
  return true;
}

// Returns false if no depthwise engine fits.
bool convolve_depthwise(KernelContext& context, const Convolution& problem, const Steps& steps) {
  if (problem.groups == 1 || problem.in_channels != 1 || problem.out_channels >= kGemmMultiplier) {
    return false;
  }
  const ptrdiff_t plane = problem.batch * output_positions(problem);
  if (is_planar(problem, steps) && steps.tap == 1 && problem.groups >= kGroupsAtOnce) {
    const ptrdiff_t bundles = problem.groups / kGroupsAtOnce;
    share_work(context, bundles, kGroupsAtOnce * plane * cost_of_taps(problem), [&](Range part) {
      const ptrdiff_t last = part.last == bundles ? problem.groups : part.last * kGroupsAtOnce;
      EDGEKERN_TUNED(depthwise_planar)(problem, {part.first * kGroupsAtOnce, last});
    });
  } else if (kForSize || !convolve_interleaved_depthwise(context, problem, steps)) {
    return false;
  }
  if (problem.activation.curve) {
    share_work(context, plane * problem.groups * problem.out_channels, 4, [&](Range part) {
      problem.activation.curve(floats(problem.output) + part.first, length(part));
    });
  }
  return true;
}

}  // namespace

void convolve(KernelContext& context, const Convolution& problem) {
  if (!problem.transposed) {
    const Steps steps{position_stride(problem, problem.input, &ConvolutionAxis::input),
                      position_stride(problem, problem.weight, &ConvolutionAxis::kernel),
                      position_stride(problem, problem.output, &ConvolutionAxis::output)};
    if (convolve_depthwise(context, problem, steps)) return;
    if (!kForSize && (is_pointwise(problem, steps) || is_planar(problem, steps))) {
      return convolve_by_gemm(context, problem, steps);
    }
  }
  convolve_in_blocks(context, float_arithmetic(), problem);
}

}  // namespace edgekern::cpu
