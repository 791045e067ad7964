// PyTorch's rules for the arguments of a convolution.
#include "cpu/checks.h"
#include "cpu/convolution.h"

namespace edgekern::cpu {
namespace {

// Dimensions before the spatial ones.
constexpr size_t kLeading = 2;

#define REQUIRE(condition, message) \
  EDGEKERN_CHECK(context, condition, InvalidArgument, false, message)

bool check_lists(KernelContext& context, const ConvolutionCall& call, size_t axes) {
  REQUIRE(is_per_axis(call.stride, axes, 1) && is_per_axis(call.dilation, axes, 1),
          "stride and dilation need one positive value, or one for each axis");
  REQUIRE(is_per_axis(call.padding, axes, 0) && (is_per_axis(call.output_padding, axes, 0) ||
                                                 (call.output_padding.empty() && !call.transposed)),
          "paddings need one non-negative value, or one for each axis");
  return true;
}

bool describe_channels(KernelContext& context, const ConvolutionCall& call, Convolution& problem) {
  const Tensor& weight = call.weight;
  REQUIRE(call.groups > 0 && call.groups <= weight.size(0) && weight.size(0) % call.groups == 0,
          "groups must divide the weight's first dimension");
  problem.batch = call.input.size(0);
  problem.groups = static_cast<ptrdiff_t>(call.groups);
  problem.transposed = call.transposed;
  problem.in_channels = call.transposed ? weight.size(0) / problem.groups : weight.size(1);
  problem.out_channels = call.transposed ? weight.size(1) : weight.size(0) / problem.groups;

  const int64_t out_channels = call.groups * problem.out_channels;
  REQUIRE(call.input.size(1) == call.groups * problem.in_channels && out_channels <= INT32_MAX,
          "the input's channels do not match the weight");
  REQUIRE(!call.bias || is_vector_of(*call.bias, out_channels),
          "the bias needs one value for each output channel");
  // PyTorch gives an input without channels an output without channels.
  if (problem.in_channels == 0) problem.out_channels = 0;
  return true;
}

bool describe_axis(KernelContext& context, const ConvolutionCall& call, size_t index,
                   ConvolutionAxis& axis) {
  const int64_t input = call.input.sizes()[kLeading + index];
  const int64_t kernel = call.weight.sizes()[kLeading + index];
  const int64_t stride = on_axis(call.stride, index);
  const int64_t padding = on_axis(call.padding, index);
  const int64_t dilation = on_axis(call.dilation, index);
  const int64_t reach = (kernel - 1) * dilation + 1;
  const bool has_no_images = call.input.size(0) == 0 || call.input.size(1) == 0;
  REQUIRE(kernel > 0 && (input > 0 || has_no_images), "a spatial dimension is empty");

  int64_t output, padded;
  if (call.transposed) {
    const int64_t extra = on_axis(call.output_padding, index);
    REQUIRE(extra < stride || extra < dilation || has_no_images,
            "output_padding must be less than stride or dilation");
    padded = (input - 1) * stride + reach + extra;
    output = padded - 2 * padding;
    REQUIRE(output > 0 || (output == 0 && has_no_images), "the padding leaves no output");
  } else {
    padded = input + 2 * padding;
    REQUIRE(padded >= reach, "the kernel is larger than the padded input");
    output = (padded - reach) / stride + 1;
  }
  REQUIRE(padded <= INT32_MAX, "a padded dimension does not fit in 32 bits");
  const auto narrow = [](int64_t value) { return static_cast<ptrdiff_t>(value); };
  axis = {narrow(input),  narrow(kernel),  narrow(output),
          narrow(stride), narrow(padding), narrow(dilation)};
  return true;
}

template <typename T>
Volume<T> volume_of(const Tensor& tensor) {
  const Strides strides = tensor.strides();
  Volume<T> volume{tensor.mutable_data_ptr<T>(), strides[0], strides[1]};
  ptrdiff_t positions = 1;
  volume.position_stride = 1;
  for (size_t dim = strides.size(), axis = kSpatialAxes; dim-- > kLeading;) {
    volume.axis_strides[--axis] = strides[dim];
    if (tensor.sizes()[dim] == 1) continue;
    if (positions == 1) volume.position_stride = strides[dim];
    if (strides[dim] != positions * volume.position_stride) volume.position_stride = 0;
    positions *= tensor.sizes()[dim];
  }
  return volume;
}

void describe_memory(const ConvolutionCall& call, const Tensor& out, Convolution& problem) {
  problem.input = volume_of<const float>(call.input);
  problem.input.group_stride = problem.in_channels * problem.input.channel_stride;
  problem.output = volume_of<float>(out);
  problem.output.group_stride = problem.out_channels * problem.output.channel_stride;
  problem.bias = floats_or_null(call.bias);

  Volume<const float>& weight = problem.weight = volume_of<const float>(call.weight);
  weight.group_stride = call.weight.size(0) / problem.groups * weight.outer_stride;
  if (call.transposed) {
    const ptrdiff_t in_stride = weight.outer_stride;
    weight.outer_stride = weight.channel_stride;
    weight.channel_stride = in_stride;
  }
}

}  // namespace

bool describe_convolution(KernelContext& context, const ConvolutionCall& call, Tensor& out,
                          Convolution& problem) {
  EDGEKERN_CHECK_FLOAT(context, false, call.input, call.weight, call.bias, out);
  const size_t rank = call.input.sizes().size();
  REQUIRE(
      rank > kLeading && rank <= kLeading + kSpatialAxes && call.weight.dim() == call.input.dim(),
      "input and weight must both have 3, 4 or 5 dimensions");
  const size_t axes = rank - kLeading;
  if (!check_lists(context, call, axes) || !describe_channels(context, call, problem)) return false;

  SizesType sizes[kLeading + kSpatialAxes] = {
      static_cast<SizesType>(problem.batch),
      static_cast<SizesType>(problem.groups * problem.out_channels)};
  for (size_t index = 0; index < axes; ++index) {
    ConvolutionAxis& axis = problem.axes[kSpatialAxes - axes + index];
    if (!describe_axis(context, call, index, axis)) return false;
    sizes[kLeading + index] = static_cast<SizesType>(axis.output);
  }
  EDGEKERN_CHECK_RESIZE(context, false, out, {sizes, rank});
  if (out.numel() > 0) describe_memory(call, out, problem);
  return true;
}

#undef REQUIRE

}  // namespace edgekern::cpu
