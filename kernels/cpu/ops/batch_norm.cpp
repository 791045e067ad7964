#include "cpu/checks.h"
#include "cpu/engines.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

// The last two outputs hold a batch's statistics in training, and are empty here.
std::tuple<Tensor&, Tensor&, Tensor&> batch_norm_no_training_out(
    KernelContext& context, const Tensor& input, const std::optional<Tensor>& weight,
    const std::optional<Tensor>& bias, const Tensor& running_mean, const Tensor& running_var,
    double /*momentum*/, double eps, Tensor& out0, Tensor& out1, Tensor& out2) {
  const std::tuple<Tensor&, Tensor&, Tensor&> outs(out0, out1, out2);
  EDGEKERN_CHECK_FLOAT(context, outs, input, weight, bias, running_mean, running_var, out0, out1,
                       out2);
  EDGEKERN_CHECK(context, input.dim() >= 2, InvalidArgument, outs,
                 "input needs a batch and a channel dimension");
  const auto fits = [&](const Tensor& tensor) { return cpu::is_vector_of(tensor, input.size(1)); };
  EDGEKERN_CHECK(context,
                 fits(running_mean) && fits(running_var) && (!weight || fits(*weight)) &&
                     (!bias || fits(*bias)),
                 InvalidArgument, outs, "each parameter needs one value for each channel");
  const SizesType empty[] = {0};
  EDGEKERN_CHECK_RESIZE(context, outs, out0, input.sizes());
  EDGEKERN_CHECK_RESIZE(context, outs, out1, empty);
  EDGEKERN_CHECK_RESIZE(context, outs, out2, empty);

  cpu::batch_norm(
      context, input,
      {cpu::floats_or_null(weight), cpu::floats_or_null(bias), running_mean.const_data_ptr<float>(),
       running_var.const_data_ptr<float>(), static_cast<float>(eps)},
      out0);
  return outs;
}

}  // namespace edgekern::native
