// PyTorch's rules for the arguments of a convolution.
#include <utility>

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

// Makes rows as long as they can be: an axis with one position gives way to the one before it, and
// two that every tap leaves alone become one, if their strides allow.
void merge_axes(Convolution& problem) {
  ConvolutionAxis *const axes = problem.axes, &row = axes[kSpatialAxes - 1];
  for (int round = 1; round < kSpatialAxes && is_plain(row); ++round) {
    ConvolutionAxis& column = axes[kSpatialAxes - 2];
    const bool is_idle = row.input == 1;
    const auto joins = [&](const Volume& volume) {
      return volume.axis_strides[1] == row.input * volume.axis_strides[2];
    };
    if (is_idle) {
      row = column;
    } else if (is_plain(column) && joins(problem.input) && joins(problem.output)) {
      row.output = row.input *= column.input;
    } else {
      return;
    }
    column = std::exchange(axes[0], {});
    for (Volume* volume : {&problem.input, &problem.weight, &problem.output}) {
      ptrdiff_t* const strides = volume->axis_strides;
      if (is_idle) strides[2] = strides[1];
      strides[1] = strides[0];
    }
  }
}

Volume volume_of(const Tensor& tensor, ptrdiff_t groups, size_t grouped_dim) {
  const Strides strides = tensor.strides();
  Volume volume{tensor.mutable_data_ptr(), strides[0], strides[1],
                tensor.sizes()[grouped_dim] / groups * strides[grouped_dim]};
  for (size_t dim = strides.size(), axis = kSpatialAxes; dim-- > kLeading;) {
    volume.axis_strides[--axis] = strides[dim];
  }
  return volume;
}

}  // namespace

bool describe_geometry(KernelContext& context, const ConvolutionCall& call, Convolution& problem,
                       SizesType* out_sizes) {
  const size_t rank = call.input.sizes().size();
  REQUIRE(
      rank > kLeading && rank <= kLeading + kSpatialAxes && call.weight.dim() == call.input.dim(),
      "input and weight must both have 3, 4 or 5 dimensions");
  const size_t axes = rank - kLeading;
  if (!check_lists(context, call, axes) || !describe_channels(context, call, problem)) return false;

  out_sizes[0] = static_cast<SizesType>(problem.batch);
  out_sizes[1] = static_cast<SizesType>(problem.groups * problem.out_channels);
  for (size_t index = 0; index < axes; ++index) {
    ConvolutionAxis& axis = problem.axes[kSpatialAxes - axes + index];
    if (!describe_axis(context, call, index, axis)) return false;
    out_sizes[kLeading + index] = static_cast<SizesType>(axis.output);
  }
  return true;
}

void describe_memory(const Tensor& input, const Tensor& weight, const Tensor& output,
                     Convolution& problem) {
  problem.input = volume_of(input, problem.groups, 1);
  problem.weight = volume_of(weight, problem.groups, 0);
  problem.output = volume_of(output, problem.groups, 1);
  if (problem.transposed) std::swap(problem.weight.outer_stride, problem.weight.channel_stride);
  merge_axes(problem);
}

bool describe_convolution(KernelContext& context, const ConvolutionCall& call, ScalarType dtype,
                          Tensor& out, Convolution& problem) {
  EDGEKERN_CHECK(context,
                 call.input.dtype() == dtype && call.weight.dtype() == dtype &&
                     out.dtype() == dtype && (!call.bias || call.bias->dtype() == dtype),
                 InvalidType, false, "every tensor must have the kernel's dtype");
  SizesType sizes[kMostConvolutionRank];
  if (!describe_geometry(context, call, problem, sizes)) return false;
  EDGEKERN_CHECK_RESIZE(context, false, out, {sizes, call.input.sizes().size()});
  if (out.numel() == 0) return false;
  describe_memory(call.input, call.weight, out, problem);
  problem.bias = call.bias ? call.bias->const_data_ptr() : nullptr;
  return true;
}

ptrdiff_t position_stride(const Convolution& problem, const Volume& volume, Extent extent) {
  ptrdiff_t stride = 1, positions = 1;
  for (int i = kSpatialAxes; i-- > 0;) {
    const ptrdiff_t size = problem.axes[i].*extent;
    if (size == 1) continue;
    if (positions == 1) stride = volume.axis_strides[i];
    if (volume.axis_strides[i] != positions * stride) return 0;
    positions *= size;
  }
  return stride;
}

#undef REQUIRE

}  // namespace edgekern::cpu
