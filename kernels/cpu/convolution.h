// Float convolution: from an operator's arguments to a problem, and from a problem to its result.
#pragma once

#include <optional>

#include "cpu/convolution_problem.h"
#include "edgekern/context.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// The arguments of aten::convolution.
struct ConvolutionCall {
  const Tensor& input;
  const Tensor& weight;
  const std::optional<Tensor>& bias;
  IntArrayRef stride, padding, dilation;
  bool transposed;
  IntArrayRef output_padding;
  int64_t groups;
};

// Checks the call, resizes `out` and fills `problem`; or fails the context and returns false.
bool describe_convolution(KernelContext& context, const ConvolutionCall& call, Tensor& out,
                          Convolution& problem);

// Picks the fastest engine that fits. The output must be dense. Never fails.
void convolve(KernelContext& context, const Convolution& problem);

// The plain engine, which takes every problem. It leaves out the activation's curve.
void convolve_directly(KernelContext& context, const Convolution& problem);

}  // namespace edgekern::cpu
