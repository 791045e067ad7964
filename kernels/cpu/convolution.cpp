// Chooses a convolution's engine, and shares its work among threads.
#include "cpu/convolution.h"

#include "cpu/gemm.h"
#include "cpu/resources.h"
#include "cpu/transpose.h"
#include "cpu/tuned/convolution.h"

namespace edgekern::cpu {
namespace {

// From this many outputs for each input channel on, a depthwise convolution is a fair GEMM.
constexpr ptrdiff_t kGemmMultiplier = 4;

// The tuned engines walk taps and output positions with one stride each, and keep offsets into a
// padded input channel in 32-bit lanes.
bool fits_tuned_engines(const Convolution& problem) {
  if (problem.transposed || !problem.output.position_stride || !problem.weight.position_stride) {
    return false;
  }
  int64_t extent = 0;
  for (int i = 0; i < kSpatialAxes; ++i) {
    const ConvolutionAxis& axis = problem.axes[i];
    if (problem.input.axis_strides[i] > INT32_MAX) return false;
    extent += (axis.input + int64_t{2} * axis.padding) * problem.input.axis_strides[i];
    if (extent > INT32_MAX) return false;
  }
  return true;
}

// The one stride that walks a filter's channels and taps together, or 0.
ptrdiff_t filter_stride(const Convolution& problem) {
  const ptrdiff_t channel = problem.weight.channel_stride, tap = problem.weight.position_stride;
  if (taps(problem) == 1) return channel;
  if (problem.in_channels == 1 || channel == tap * taps(problem)) return tap;
  return tap == channel * problem.in_channels ? channel : 0;
}

bool is_pointwise(const Convolution& problem) {
  for (const ConvolutionAxis& axis : problem.axes) {
    if (axis.kernel != 1 || axis.padding != 0 || axis.output != axis.input) return false;
  }
  return problem.input.position_stride != 0;
}

// For each image and group: output[channel, position] = weight[channel, k] patches[k, position].
// The patches of a pointwise convolution are the input itself.
void convolve_by_gemm(KernelContext& context, const Convolution& problem) {
  const Volume<const float>&input = problem.input, &weight = problem.weight;
  const Volume<float>& output = problem.output;
  Patches patches{&problem, nullptr, weight.channel_stride < weight.position_stride};

  Gemm product;
  product.m = problem.out_channels;
  product.n = output_positions(problem);
  product.k = problem.in_channels * taps(problem);
  product.a = {nullptr, weight.outer_stride, filter_stride(problem)};
  product.b = {nullptr, input.channel_stride, input.position_stride};
  product.c = {nullptr, output.channel_stride, output.position_stride};
  product.epilogue.activation = problem.activation;
  if (!is_pointwise(problem)) {
    product.pack_b = EDGEKERN_TUNED(pack_patches);
    product.b_source = &patches;
  }

  const GemmPlan plan(context, product);
  for (ptrdiff_t image = 0; image < problem.batch; ++image) {
    for (ptrdiff_t group = 0; group < problem.groups; ++group) {
      product.a.data = weight.data + group * weight.group_stride;
      product.b.data = input.data + image * input.outer_stride + group * input.group_stride;
      product.c.data = output.data + image * output.outer_stride + group * output.group_stride;
      if (problem.bias) product.epilogue.bias = {problem.bias + group * problem.out_channels, 1, 0};
      patches.input = product.b.data;
      plan.run(product);
    }
  }
}

// Vectors run across channels. Returns false if the layout or the scratch memory rules that out.
bool convolve_interleaved_depthwise(KernelContext& context, const Convolution& problem) {
  if (problem.out_channels != 1 || problem.input.channel_stride != 1 ||
      problem.output.channel_stride != 1) {
    return false;
  }
  const KernelContext::ScratchScope scope(context);
  const float* weights = problem.weight.data;
  if (problem.weight.group_stride != 1) {
    if (problem.weight.position_stride != 1) return false;
    float* const by_tap = try_scratch(context, taps(problem) * problem.groups);
    if (!by_tap) return false;
    transpose_words(weights, problem.weight.group_stride, by_tap, problem.groups, problem.groups,
                    taps(problem));
    weights = by_tap;
  }
  const ptrdiff_t rows = problem.batch * problem.axes[0].output * problem.axes[1].output;
  share_work(context, rows, problem.axes[2].output * problem.groups * taps(problem),
             [&](Range part) { EDGEKERN_TUNED(depthwise_interleaved)(problem, weights, part); });
  return true;
}

void convolve_depthwise(KernelContext& context, const Convolution& problem) {
  if (convolve_interleaved_depthwise(context, problem)) return;
  share_work(context, problem.groups, problem.batch * output_positions(problem) * taps(problem),
             [&](Range part) { EDGEKERN_TUNED(depthwise_planar)(problem, part); });
}

void apply_curve(KernelContext& context, const Convolution& problem) {
  if (!problem.activation.curve) return;
  const ptrdiff_t count =
      problem.batch * problem.groups * problem.out_channels * output_positions(problem);
  share_work(context, count, 4, [&](Range part) {
    problem.activation.curve(problem.output.data + part.first, length(part));
  });
}

}  // namespace

void convolve(KernelContext& context, const Convolution& problem) {
  if (problem.batch == 0 || problem.out_channels == 0) return;
  const bool is_depthwise =
      problem.groups > 1 && problem.in_channels == 1 && problem.out_channels < kGemmMultiplier;

  if (!fits_tuned_engines(problem) || !filter_stride(problem)) {
    convolve_directly(context, problem);
  } else if (is_depthwise) {
    convolve_depthwise(context, problem);
  } else {
    return convolve_by_gemm(context, problem);
  }
  apply_curve(context, problem);
}

}  // namespace edgekern::cpu
