// One thread's share of a convolution that is not transposed.
#pragma once

#include "cpu/convolution_problem.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// The matrix whose column p holds every input that output position p reads, in the weight's order.
struct Patches {
  const Convolution* problem;
  // The first channel of one group of one image.
  const float* input;
  // Whether a row's number is tap * channels + channel, or else channel * taps + tap.
  bool channels_innermost;
};

// pack_patches is a PackPanels whose source is a Patches.
//
// The depthwise engines take one input channel to a group, and leave out the activation's curve.
// depthwise_planar does some groups of every image. depthwise_interleaved needs unit strides
// between channels and `weights` as [tap, channel]; it does some rows, counted through the batch.
EDGEKERN_FOR_EACH_ISA(void pack_patches(const void* patches, Range rows, Range columns,
                                        ptrdiff_t width, float* panels);
                      void depthwise_planar(const Convolution& problem, Range groups);
                      void depthwise_interleaved(const Convolution& problem, const float* weights,
                                                 Range rows);)

}  // namespace edgekern::cpu
