// The input windows of a span of consecutive output positions, one position to a lane.
//
// For each tap, a mask leaves out the lanes that fall in the padding, so the input is never copied.
// With stride 1 a tap is one masked load, and with stride 2 it is two. A span ends with its row,
// unless the next row's windows follow on in memory: then narrow images fill vectors too.
#pragma once

#include "cpu/convolution_problem.h"
#include "cpu/tuned/prelude.h"
#include "simd/shuffle.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

// Unsigned, so that one comparison tests both borders.
using Coordinates = Vec<uint32_t>;

// One tap of every window, as an offset from the start of an input channel.
struct AdjacentTap {
  EDGEKERN_INLINE Floats load(const float* channel) const {
    return load_where(inside, channel + offset);
  }

  Mask inside;
  ptrdiff_t offset;
};

// Every other element of two vectors.
struct AlternateTap {
  EDGEKERN_INLINE AlternateTap(Mask inside, ptrdiff_t offset)
      : low(interleave<0>(inside, Mask(0))), high(interleave<1>(inside, Mask(0))), offset(offset) {}

  EDGEKERN_INLINE Floats load(const float* channel) const {
    return even_lanes(load_where(low, channel + offset),
                      load_where(high, channel + offset + kLanes));
  }

  Mask low, high;
  ptrdiff_t offset;
};

class Windows {
 public:
  __attribute__((noinline)) Windows(const Convolution& problem, ptrdiff_t position)
      : planes_(problem.axes[0]), rows_(problem.axes[1]), columns_(problem.axes[2]) {
    x_ = position % columns_.output;
    y_ = position / columns_.output % rows_.output;
    z_ = position / columns_.output / rows_.output;
    runs_on_ = int64_t{rows_.stride} * columns_.input == int64_t{columns_.stride} * columns_.output;
    uint32_t xs[kLanes], ys[kLanes];
    for (uint32_t lane = 0, x = 0, y = 0; lane < kLanes; ++lane) {
      xs[lane] = x;
      ys[lane] = y;
      if (++x == narrow(columns_.output)) x = 0, ++y;
    }
    lane_x_ = Coordinates::load(xs);
    lane_y_ = Coordinates::load(ys);
  }

  // How many positions the span from here on can have.
  EDGEKERN_INLINE ptrdiff_t span() const {
    return lesser(kLanes, (runs_on_ ? rows_.output - y_ : 1) * columns_.output - x_);
  }

  EDGEKERN_INLINE void advance(ptrdiff_t positions) {
    for (x_ += positions; x_ >= columns_.output; x_ -= columns_.output) ++y_;
    if (y_ == rows_.output) y_ = 0, ++z_;
  }

  // Calls visit(number, tap) for each tap of a span, in row-major order.
  template <typename Visit>
  EDGEKERN_INLINE void for_each_tap(ptrdiff_t positions, const Visit& visit) const {
    const Coordinates unwrapped = lane_x_ + narrow(x_);
    const Coordinates wraps = (unwrapped >= narrow(columns_.output)).as<uint32_t>();
    const Coordinates left = corner_of(columns_, unwrapped - (wraps & narrow(columns_.output)));
    const Coordinates top = corner_of(rows_, lane_y_ + narrow(y_) - wraps);
    const ptrdiff_t first_x = x_ * columns_.stride - columns_.padding;
    const ptrdiff_t first_y = y_ * rows_.stride - rows_.padding;

    ptrdiff_t number = 0;
    for (ptrdiff_t d = 0; d < planes_.kernel; ++d) {
      const ptrdiff_t z = z_ * planes_.stride - planes_.padding + d * planes_.dilation;
      const bool is_inside = z >= 0 && z < planes_.input;
      const Mask in_plane = first_lanes(is_inside ? positions : 0);
      for (ptrdiff_t h = 0; h < rows_.kernel; ++h) {
        const ptrdiff_t y = h * rows_.dilation;
        const Mask in_row = in_plane & (top + narrow(y) < narrow(rows_.input));
        const ptrdiff_t row = ((is_inside ? z : 0) * rows_.input + first_y + y) * columns_.input;
        for (ptrdiff_t w = 0, x = 0; w < columns_.kernel; ++w, x += columns_.dilation) {
          const Mask inside = in_row & (left + narrow(x) < narrow(columns_.input));
          if (kLanes > 1 && columns_.stride == 2) {
            visit(number++, AlternateTap(inside, row + first_x + x));
          } else {
            visit(number++, AdjacentTap{inside, row + first_x + x});
          }
        }
      }
    }
  }

 private:
  static EDGEKERN_INLINE uint32_t narrow(ptrdiff_t value) { return static_cast<uint32_t>(value); }

  static EDGEKERN_INLINE Coordinates corner_of(const ConvolutionAxis& axis, Coordinates outputs) {
    return outputs * narrow(axis.stride) - narrow(axis.padding);
  }

  // Where each lane lies from the first, when that starts a row.
  Coordinates lane_x_, lane_y_;
  const ConvolutionAxis planes_, rows_, columns_;
  ptrdiff_t x_, y_, z_;
  bool runs_on_;
};

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
