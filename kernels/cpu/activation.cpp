#include "cpu/activation.h"

#include "cpu/tuned/curves.h"

namespace edgekern::cpu {

bool parse_activation(KernelContext& context, std::string_view name, Activation& activation) {
  activation = {};
  if (name == "relu") {
    activation.low = 0;
  } else if (name == "relu6") {
    activation.low = 0;
    activation.high = 6;
  } else if (name == "gelu") {
    activation.curve = EDGEKERN_TUNED(gelu_line);
  } else if (name == "sigmoid") {
    activation.curve = EDGEKERN_TUNED(sigmoid_line);
  } else if (name == "silu") {
    activation.curve = EDGEKERN_TUNED(silu_line);
  } else if (name == "tanh") {
    activation.curve = EDGEKERN_TUNED(tanh_line);
  } else {
    EDGEKERN_CHECK(context, name == "none", InvalidArgument, false,
                   "activation must be none, relu, relu6, gelu, sigmoid, silu or tanh");
  }
  return true;
}

}  // namespace edgekern::cpu
