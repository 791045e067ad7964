// Batch, layer and group norm. The parameters and statistics may be of any floating dtypes.
#include <utility>

#include "cpu/checks.h"
#include "cpu/norm/norms.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using Parameter = std::optional<Tensor>;

// The arguments that all of these operators have.
struct NormCall {
  operator std::tuple<Tensor&, Tensor&, Tensor&>() const { return {out, means, scales}; }

  bool check_dtypes(const Tensor* running_mean = nullptr,
                    const Tensor* running_var = nullptr) const {
    EDGEKERN_CHECK_SAME_FLOATING(context, false, input, out);
    for (const Tensor* tensor : {weight ? &*weight : nullptr, bias ? &*bias : nullptr, running_mean,
                                 running_var, &std::as_const(means), &std::as_const(scales)}) {
      EDGEKERN_CHECK(context, !tensor || cpu::is_floating(tensor->dtype()), InvalidType, false,
                     "the parameters and statistics must be floating");
    }
    return true;
  }

  bool check_channels(const Tensor* running_mean = nullptr,
                      const Tensor* running_var = nullptr) const {
    EDGEKERN_CHECK(context, input.dim() >= 2, InvalidArgument, false,
                   "input needs a batch and a channel dimension");
    for (const Tensor* tensor :
         {weight ? &*weight : nullptr, bias ? &*bias : nullptr, running_mean, running_var}) {
      EDGEKERN_CHECK(context, !tensor || cpu::is_vector_of(*tensor, input.size(1)), InvalidArgument,
                     false, "each parameter needs one value for each channel");
    }
    return true;
  }

  bool resize(ArrayRef<SizesType> statistics) const {
    EDGEKERN_CHECK_RESIZE(context, false, out, input.sizes());
    EDGEKERN_CHECK_RESIZE(context, false, means, statistics);
    EDGEKERN_CHECK_RESIZE(context, false, scales, statistics);
    return true;
  }

  // For parameters that span `dims` of the input.
  void bind(cpu::Reduction& reduction, cpu::DimSet dims) const {
    reduction.bind(cpu::kOutput, out);
    if (weight) reduction.bind(cpu::kWeight, *weight, dims);
    if (bias) reduction.bind(cpu::kBias, *bias, dims);
  }

  KernelContext& context;
  const Tensor& input;
  const Parameter &weight, &bias;
  Tensor &out, &means, &scales;
};

constexpr cpu::DimSet kBatchDim = cpu::only_dim(0), kChannelDim = cpu::only_dim(1);

// Outside training, the outputs for a batch's statistics are empty.
constexpr SizesType kNoStatistics[] = {0};

void infer_floats(const NormCall& call, const Tensor& mean, const Tensor& variance, double eps) {
  if (!call.check_channels(&mean, &variance) || !call.resize(kNoStatistics)) return;
  cpu::float_batch_norm(
      call.context, call.input,
      {cpu::floats_or_null(call.weight), cpu::floats_or_null(call.bias),
       mean.const_data_ptr<float>(), variance.const_data_ptr<float>(), static_cast<float>(eps)},
      call.out);
}

void infer(const NormCall& call, const Tensor& mean, const Tensor& variance, double eps) {
  if (!call.check_dtypes(&mean, &variance)) return;
  if (cpu::all_float(call.input, call.weight, call.bias, mean, variance)) {
    return infer_floats(call, mean, variance, eps);
  }
  if (!call.check_channels(&mean, &variance) || !call.resize(kNoStatistics)) return;
  cpu::Reduction reduction(call.input, ~kChannelDim);
  call.bind(reduction, kChannelDim);
  reduction.bind_results(cpu::kResult, mean).bind_results(cpu::kSecondResult, variance);
  cpu::normalize_with_statistics(call.context, reduction, eps);
}

void train(const NormCall& call, const cpu::RunningStatistics& running, double eps) {
  if (!call.check_dtypes(running.mean, running.variance) ||
      !call.check_channels(running.mean, running.variance)) {
    return;
  }
  EDGEKERN_CHECK(call.context, call.input.numel() > 0, InvalidArgument, ,
                 "an empty batch has no statistics");
  if (!call.resize({&call.input.sizes()[1], 1})) return;
  cpu::Reduction reduction(call.input, ~kChannelDim);
  call.bind(reduction, kChannelDim);
  reduction.bind_results(cpu::kResult, call.means).bind_results(cpu::kSecondResult, call.scales);
  cpu::normalize_batch(call.context, reduction, eps, running);
}

}  // namespace

std::tuple<Tensor&, Tensor&, Tensor&> batch_norm_no_training_out(
    KernelContext& context, const Tensor& input, const Parameter& weight, const Parameter& bias,
    const Tensor& running_mean, const Tensor& running_var, double /*momentum*/, double eps,
    Tensor& out0, Tensor& out1, Tensor& out2) {
  const NormCall call{context, input, weight, bias, out0, out1, out2};
  EDGEKERN_CHECK_FLOAT(context, call, input, weight, bias, running_mean, running_var, out0);
  infer_floats(call, running_mean, running_var, eps);
  return call;
}

std::tuple<Tensor&, Tensor&, Tensor&> converting_batch_norm_no_training_out(
    KernelContext& context, const Tensor& input, const Parameter& weight, const Parameter& bias,
    const Tensor& running_mean, const Tensor& running_var, double /*momentum*/, double eps,
    Tensor& out0, Tensor& out1, Tensor& out2) {
  const NormCall call{context, input, weight, bias, out0, out1, out2};
  infer(call, running_mean, running_var, eps);
  return call;
}

std::tuple<Tensor&, Tensor&, Tensor&> batch_norm_out(KernelContext& context, const Tensor& input,
                                                     const Parameter& weight, const Parameter& bias,
                                                     Tensor& running_mean, Tensor& running_var,
                                                     bool training, double momentum, double eps,
                                                     Tensor& out, Tensor& save_mean,
                                                     Tensor& save_invstd) {
  const NormCall call{context, input, weight, bias, out, save_mean, save_invstd};
  if (training) {
    train(call, {&running_mean, &running_var, momentum}, eps);
  } else {
    infer(call, running_mean, running_var, eps);
  }
  return call;
}

std::tuple<Tensor&, Tensor&, Tensor&> batch_norm_no_stats_out(
    KernelContext& context, const Tensor& input, const Parameter& weight, const Parameter& bias,
    bool training, double momentum, double eps, Tensor& out, Tensor& save_mean,
    Tensor& save_invstd) {
  const NormCall call{context, input, weight, bias, out, save_mean, save_invstd};
  EDGEKERN_CHECK(context, training, InvalidArgument, call,
                 "without running statistics, training must be true");
  train(call, {nullptr, nullptr, momentum}, eps);
  return call;
}

std::tuple<Tensor&, Tensor&, Tensor&> layer_norm_out(KernelContext& context, const Tensor& input,
                                                     IntArrayRef normalized_shape,
                                                     const Parameter& weight, const Parameter& bias,
                                                     double eps, Tensor& out0, Tensor& out1,
                                                     Tensor& out2) {
  const NormCall call{context, input, weight, bias, out0, out1, out2};
  if (!call.check_dtypes()) return call;
  const cpu::Shape layer(normalized_shape);
  const ptrdiff_t first = input.dim() - layer.rank();
  EDGEKERN_CHECK(context,
                 layer.ok() && layer.rank() > 0 && first >= 0 &&
                     layer.sizes().equals({input.sizes().data() + first, normalized_shape.size()}),
                 InvalidArgument, call, "normalized_shape must be the last sizes of input");
  EDGEKERN_CHECK(
      context,
      (!weight || weight->sizes() == layer.sizes()) && (!bias || bias->sizes() == layer.sizes()),
      InvalidArgument, call, "weight and bias must have normalized_shape");
  cpu::Shape statistics(input.sizes());
  for (ptrdiff_t dim = first; dim < input.dim(); ++dim) statistics.set(dim, 1);
  if (!call.resize(statistics.sizes())) return call;

  const cpu::DimSet dims = cpu::kAllDims << first;
  cpu::Reduction reduction(input, dims);
  call.bind(reduction, dims);
  reduction.bind(cpu::kResult, out1).bind(cpu::kSecondResult, out2);
  cpu::normalize(context, reduction, eps);
  return call;
}

std::tuple<Tensor&, Tensor&, Tensor&> group_norm_out(KernelContext& context, const Tensor& input,
                                                     const Parameter& weight, const Parameter& bias,
                                                     int64_t batch, int64_t channels,
                                                     int64_t positions, int64_t groups, double eps,
                                                     Tensor& out0, Tensor& out1, Tensor& out2) {
  const NormCall call{context, input, weight, bias, out0, out1, out2};
  if (!call.check_dtypes() || !call.check_channels()) return call;
  EDGEKERN_CHECK(context,
                 batch == input.size(0) && channels == input.size(1) && input.dim() < kMaxDim &&
                     positions == cpu::Shape(input.sizes()).erase(0).erase(0).numel(),
                 InvalidArgument, call, "N, C and HxW must describe input, of rank 15 at most");
  EDGEKERN_CHECK(context, groups > 0 && groups <= INT32_MAX && channels % groups == 0,
                 InvalidArgument, call, "group must be positive and divide the channels");
  if (!call.resize(cpu::Shape{batch, groups}.sizes())) return call;

  // The channel dimension becomes two: the groups, and the channels of each.
  const auto grouped = [&](const Tensor& tensor, ptrdiff_t dim) {
    cpu::View view(tensor);
    return channels > 0 ? view.split(dim, static_cast<ptrdiff_t>(channels / groups))
                        : view.insert(dim, groups);
  };
  const cpu::DimSet both = kChannelDim | cpu::only_dim(2);
  cpu::Reduction reduction(grouped(input, 1), ~(kBatchDim | kChannelDim));
  reduction.bind(cpu::kOutput, grouped(out0, 1));
  if (weight) reduction.bind(cpu::kWeight, grouped(*weight, 0), both);
  if (bias) reduction.bind(cpu::kBias, grouped(*bias, 0), both);
  reduction.bind_results(cpu::kResult, out1).bind_results(cpu::kSecondResult, out2);
  cpu::normalize(context, reduction, eps);
  return call;
}

}  // namespace edgekern::native
