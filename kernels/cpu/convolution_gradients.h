// The gradients of a convolution, on the blocked product. None fails.
//
// Each takes a problem whose output is the gradient of the result, and has the gradient that it
// computes in the place of the tensor that it belongs to.
#pragma once

#include "cpu/blocked_product.h"
#include "cpu/convolution_problem.h"

namespace edgekern::cpu {

void input_gradient(KernelContext& context, ScalarType dtype, const Convolution& problem);
void weight_gradient(KernelContext& context, ScalarType dtype, const Convolution& problem);
void bias_gradient(KernelContext& context, ScalarType dtype, const Convolution& problem);

}  // namespace edgekern::cpu
