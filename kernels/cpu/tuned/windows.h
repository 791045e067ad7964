// The input windows of consecutive output positions, one position to a lane.
//
// Lanes run on from the end of one output row into the next, so narrow images fill vectors too.
// For each tap, a mask leaves out the lanes that fall in the padding, so the input is never copied.
// With stride 1 and as many outputs as inputs in a row, the lanes read neighbouring addresses even
// across rows, and a tap is one masked load. With stride 2 it is two, within a row; else a gather.
#pragma once

#include "cpu/convolution_problem.h"
#include "cpu/tuned/prelude.h"
#include "simd/shuffle.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

// Unsigned, so that one comparison tests both borders, and lanes past the end may wrap.
using Coordinates = Vec<uint32_t>;

// One tap of every window, as an offset from the start of an input channel.
struct AdjacentTap {
  Mask inside;
  ptrdiff_t offset;

  EDGEKERN_INLINE Floats load(const float* channel) const {
    return load_where(inside, channel + offset);
  }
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

struct ScatteredTap {
  Mask inside;
  Vec<int32_t> offsets;

  EDGEKERN_INLINE Floats load(const float* channel) const {
    return gather_where(inside, channel, offsets);
  }
};

class Windows {
 public:
  EDGEKERN_INLINE Windows(const Convolution& problem, ptrdiff_t first_position)
      : axes_(problem.axes), strides_(problem.input.axis_strides) {
    uint32_t lanes[kSpatialAxes][kLanes];
    uint32_t position[kSpatialAxes];
    split(first_position, position);
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int i = 0; i < kSpatialAxes; ++i) lanes[i][lane] = position[i];
      for (int i = kSpatialAxes - 1; ++position[i] == narrow(axes_[i].output) && i > 0; --i) {
        position[i] = 0;
      }
    }
    for (int i = 0; i < kSpatialAxes; ++i) positions_[i] = Coordinates::load(lanes[i]);
    split(kLanes, step_);
  }

  // Moves on by kLanes positions: an addition with carry, whose digits are the axes.
  EDGEKERN_INLINE void advance() {
    Coordinates carry = 0u;
    EDGEKERN_UNROLL
    for (int i = kSpatialAxes - 1; i > 0; --i) {
      const Coordinates sum = positions_[i] + step_[i] + carry;
      const Coordinates wraps = (sum >= narrow(axes_[i].output)).as<uint32_t>();
      positions_[i] = sum - (wraps & narrow(axes_[i].output));
      carry = wraps & 1u;
    }
    positions_[0] += step_[0] + carry;
  }

  // Calls visit(number, tap) for each tap in row-major order. `tap` is of a type above.
  template <typename Visit>
  EDGEKERN_INLINE void for_each_tap(const Visit& visit) const {
    Coordinates corners[kSpatialAxes];
    Coordinates offsets = 0u;
    EDGEKERN_UNROLL
    for (int i = 0; i < kSpatialAxes; ++i) {
      corners[i] = positions_[i] * narrow(axes_[i].stride) - narrow(axes_[i].padding);
      offsets += corners[i] * narrow(strides_[i]);
    }
    const Mask live = positions_[0] < narrow(axes_[0].output);

    const ptrdiff_t first = static_cast<int32_t>(offsets[0]);
    const auto lanes_are_apart = [&](uint32_t distance) EDGEKERN_INLINE_LAMBDA {
      return all((offsets - Coordinates::iota() * distance == offsets[0]) | ~live);
    };

    if (kLanes == 1 || lanes_are_apart(1)) {
      return walk(corners, live, visit, [&](Mask inside, ptrdiff_t shift) EDGEKERN_INLINE_LAMBDA {
        return AdjacentTap{inside, first + shift};
      });
    }
    if (lanes_are_apart(2)) {
      return walk(corners, live, visit, [&](Mask inside, ptrdiff_t shift) EDGEKERN_INLINE_LAMBDA {
        return AlternateTap(inside, first + shift);
      });
    }
    walk(corners, live, visit, [&](Mask inside, ptrdiff_t shift) EDGEKERN_INLINE_LAMBDA {
      return ScatteredTap{inside, (offsets + narrow(shift)).as<int32_t>()};
    });
  }

 private:
  static EDGEKERN_INLINE uint32_t narrow(ptrdiff_t value) { return static_cast<uint32_t>(value); }

  EDGEKERN_INLINE void split(ptrdiff_t position, uint32_t (&digits)[kSpatialAxes]) const {
    for (int i = kSpatialAxes - 1; i > 0; --i) {
      digits[i] = narrow(position % axes_[i].output);
      position /= axes_[i].output;
    }
    digits[0] = narrow(position);
  }

  // make_tap takes the lanes inside the input, and the tap's offset from its window's corner.
  template <typename Visit, typename MakeTap>
  EDGEKERN_INLINE void walk(const Coordinates (&corners)[kSpatialAxes], Mask live,
                            const Visit& visit, const MakeTap& make_tap) const {
    const auto inside = [&](int i, ptrdiff_t distance) EDGEKERN_INLINE_LAMBDA {
      return corners[i] + narrow(distance) < narrow(axes_[i].input);
    };
    ptrdiff_t number = 0;
    for (ptrdiff_t d = 0; d < axes_[0].kernel; ++d) {
      const ptrdiff_t z = d * axes_[0].dilation;
      const Mask in_plane = live & inside(0, z);
      for (ptrdiff_t h = 0; h < axes_[1].kernel; ++h) {
        const ptrdiff_t y = h * axes_[1].dilation;
        const Mask in_row = in_plane & inside(1, y);
        for (ptrdiff_t w = 0; w < axes_[2].kernel; ++w) {
          const ptrdiff_t x = w * axes_[2].dilation;
          const ptrdiff_t shift = z * strides_[0] + y * strides_[1] + x * strides_[2];
          visit(number++, make_tap(in_row & inside(2, x), shift));
        }
      }
    }
  }

  const ConvolutionAxis* axes_;
  const ptrdiff_t* strides_;
  Coordinates positions_[kSpatialAxes];
  uint32_t step_[kSpatialAxes];
};

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
