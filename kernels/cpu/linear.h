// A Float linear layer, for arguments that were checked and an `out` that has its final shape.
#pragma once

#include "cpu/basics.h"
#include "edgekern/context.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// out[..., n] = activation(input[..., k] weight[n, k] + bias[n]). `bias` may be null.
void linear(KernelContext& context, const Tensor& input, const Tensor& weight, const float* bias,
            const Activation& activation, const Tensor& out);

}  // namespace edgekern::cpu
