// Loops that scale and shift lines of floats, for the normalisations.
#pragma once

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// One value for each channel; `weight` and `bias` may be null.
struct BatchNorm {
  const float *weight, *bias, *mean, *variance;
  float epsilon;
};

// Some of the first two dimensions of memory that is [any, all_channels, inner].
struct ChannelPart {
  Range outer, channels;
  ptrdiff_t all_channels, inner;
};

// to = (from - mean) * scale * weight + bias, where every matrix has these rows and columns.
struct Normalization {
  Matrix<const float> from, mean, scale, weight, bias;
  Matrix<float> to;
  ptrdiff_t rows, columns;
};

// `from` and `to` may be the same memory.
EDGEKERN_FOR_EACH_ISA(void batch_norm_part(const float* from, float* to, const BatchNorm& norm,
                                           const ChannelPart& part);
                      void normalize_rows(const Normalization& work);)

}  // namespace edgekern::cpu
