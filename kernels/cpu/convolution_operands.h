// The three tensors of a convolution that is not transposed, as matrices for the blocked product:
//
//   outputs[channel, position] = filters[channel, k] patches[k, position]
//
// An item is a group, k counts taps and within them input channels, and positions count through the
// batch. The operands refer to `problem`, which must outlive them.
#pragma once

#include "cpu/blocked_product.h"
#include "cpu/convolution_problem.h"

namespace edgekern::cpu {

Operand filters_of(const Convolution& problem);
Operand patches_of(const Convolution& problem);
Operand outputs_of(const Convolution& problem);

}  // namespace edgekern::cpu
