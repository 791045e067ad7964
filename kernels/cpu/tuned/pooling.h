// Loops over the windows of a pooling.
#pragma once

#include "cpu/isa.h"
#include "cpu/window/axis.h"

namespace edgekern::cpu {

// One window, over a run of channels.
struct PoolWindow {
  Matrix<const float> values;
  ptrdiff_t rows, columns, channels, channel_stride;
};

// How a window's elements are numbered, and where its maxima go.
struct Maxima {
  ptrdiff_t first_index, indices_in_row;
  float* values;
  ptrdiff_t value_stride;
  int64_t* indices;
  ptrdiff_t index_stride;
};

// The first two pool one window of many channels, in any layout. The others fill some rows of one
// contiguous output plane, for a pooling that suits_row_vectors.
EDGEKERN_FOR_EACH_ISA(
    void average_channels(const PoolWindow& window, float divisor, float* to, ptrdiff_t to_stride);
    void max_channels(const PoolWindow& window, const Maxima& maxima);
    void average_plane(const AveragePool& pool, const float* from, Range rows, float* to);
    void max_plane(const Pool& pool, const float* from, Range rows, float* to, int64_t* indices);)

}  // namespace edgekern::cpu
