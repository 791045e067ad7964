// Convolution: from an operator's arguments to a problem, and from a problem to its result.
#pragma once

#include <optional>

#include "cpu/blocked_product.h"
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

inline constexpr size_t kMostConvolutionRank = 2 + kSpatialAxes;

// Checks the call, resizes `out` and fills `problem`. Returns false if there is nothing to compute:
// `out` is empty, or the context has failed.
bool describe_convolution(KernelContext& context, const ConvolutionCall& call, ScalarType dtype,
                          Tensor& out, Convolution& problem);

// The two halves of that. The first fails the context and returns false for a wrong call.
bool describe_geometry(KernelContext& context, const ConvolutionCall& call, Convolution& problem,
                       SizesType* out_sizes);
void describe_memory(const Tensor& input, const Tensor& weight, const Tensor& output,
                     Convolution& problem);

// For Float: picks the fastest engine that fits. The output must be dense. Never fails.
void convolve(KernelContext& context, const Convolution& problem);

// The general engine, which takes every problem. Never fails.
void convolve_in_blocks(KernelContext& context, const Arithmetic& arithmetic,
                        const Convolution& problem);

}  // namespace edgekern::cpu
