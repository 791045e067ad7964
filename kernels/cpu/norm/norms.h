// The work of the normalisations, for arguments that were checked and outputs that have their
// final shapes. Each takes any dim orders, needs no scratch memory, and never fails. The two that
// take only Float are in files of their own, so that they link without the converting path.
#pragma once

#include "cpu/reduce/reduction.h"
#include "cpu/tuned/lines.h"

namespace edgekern::cpu {

void float_softmax(const KernelContext& context, const Tensor& self, ptrdiff_t dim, bool logarithm,
                   const Tensor& out);
void converting_softmax(const KernelContext& context, const Tensor& self, ptrdiff_t dim,
                        bool logarithm, const Tensor& out);

void float_batch_norm(const KernelContext& context, const Tensor& input, const BatchNorm& norm,
                      const Tensor& out);

// These set kOutput to (kInput - mean) / sqrt(variance + epsilon) * kWeight + kBias, where the last
// two need not be bound.

// Reads the means from kResult, and the variances from kSecondResult.
void normalize_with_statistics(const KernelContext& context, Reduction& reduction, double epsilon);

// Writes the means to kResult, and 1 / sqrt(variance + epsilon) to kSecondResult.
void normalize(const KernelContext& context, Reduction& reduction, double epsilon);

// Vectors with an element for each channel, or null.
struct RunningStatistics {
  const Tensor *mean, *variance;
  double momentum;
};

// As `normalize`, for results that are channels. It also moves the running statistics.
void normalize_batch(const KernelContext& context, Reduction& reduction, double epsilon,
                     const RunningStatistics& running);

}  // namespace edgekern::cpu
