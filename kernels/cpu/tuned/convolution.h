// One thread's share of a float convolution that is not transposed.
#pragma once

#include "cpu/convolution_problem.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// The planar engines need contiguous channels, and at most this stride along their rows.
inline constexpr ptrdiff_t kMostWindowStride = 2;
inline constexpr ptrdiff_t kGroupsAtOnce = kForSize ? 4 : 8;

// pack_patches is a planar PackPanels whose layout is a Convolution. Its data is one group of one
// image, and its rows count channels and within them taps.
//
// The depthwise engines take one input channel to a group, and leave out the activation's curve.
// depthwise_planar needs contiguous filters, and does at least kGroupsAtOnce groups of every image.
// depthwise_interleaved needs unit strides between channels and `weights` as [tap, channel]; it
// does some rows, counted through the batch.
EDGEKERN_FOR_EACH_ISA(void pack_patches(const void* problem, const float* input, Range rows,
                                        Range columns, ptrdiff_t width, float* panels);
                      void depthwise_planar(const Convolution& problem, Range groups);
                      void depthwise_interleaved(const Convolution& problem, const float* weights,
                                                 Range rows);)

}  // namespace edgekern::cpu
