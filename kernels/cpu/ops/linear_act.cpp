#include "cpu/activation.h"
#include "cpu/checks.h"
#include "cpu/linear.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& linear_act_out(KernelContext& context, const Tensor& input, const Tensor& weight,
                       const std::optional<Tensor>& bias, std::string_view activation,
                       Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, input, weight, bias, out);
  EDGEKERN_CHECK(context,
                 input.dim() > 0 && weight.dim() == 2 && input.sizes().back() == weight.size(1),
                 InvalidArgument, out, "input must be [..., k] and weight [n, k]");
  EDGEKERN_CHECK(context, !bias || cpu::is_vector_of(*bias, weight.size(0)), InvalidArgument, out,
                 "the bias needs one value for each row of the weight");
  cpu::Activation parsed;
  if (!cpu::parse_activation(context, activation, parsed)) return out;

  const size_t rank = input.sizes().size();
  SizesType sizes[kMaxDim];
  for (size_t dim = 0; dim < rank; ++dim) sizes[dim] = input.sizes()[dim];
  sizes[rank - 1] = weight.sizes()[0];
  EDGEKERN_CHECK_RESIZE(context, out, out, {sizes, rank});
  cpu::linear(context, input, weight, cpu::floats_or_null(bias), parsed, out);
  return out;
}

}  // namespace edgekern::native
