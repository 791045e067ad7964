// The requantization of arithmetic.h, on vectors.
#pragma once

#include "model/integer/helium/instructions.h"
#include "model/integer/layers.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// Channels whose sums become one vector of int16: the even ones are one vector of int32, and the
// odd ones another.
constexpr int kBlock = 8;

// Of int16 lanes. Only the lower byte of each is meaningful afterwards.
EDGEKERN_INLINE Vector clamp_s16(Vector values, int32_t low, int32_t high) {
  if (low == INT8_MIN && high == INT8_MAX) return saturate_s16(values);
  return min_s16(max_s16(values, splat_s16(low)), splat_s16(high));
}

// For four channels. Declare none const: GCC would then keep it in memory.
struct Rescale {
  Vector multipliers, offsets;

  static EDGEKERN_INLINE Rescale next(const int32_t*& from) {
    return {load<4>(from), load<4>(from)};
  }

  // All but the last shift and the clamp.
  EDGEKERN_INLINE Vector operator()(Vector sums, const Narrowing& n) const {
    if (n.left != 0) sums = shift_s32(sums, n.left);
    return add_s32(multiply_high_s32(sums, multipliers), offsets);
  }
};

struct BlockRescale {
  Rescale even, odd;

  static EDGEKERN_INLINE BlockRescale next(const int32_t*& from) {
    return {Rescale::next(from), Rescale::next(from)};
  }

  // Gives int16 lanes. `Right` is as for narrow_s32.
  template <int Right>
  EDGEKERN_INLINE Vector apply(Vector even_sums, Vector odd_sums, const Narrowing& n) const {
    const Vector values = narrow_s32<Right>(even(even_sums, n), odd(odd_sums, n), n.right);
    return clamp_s16(values, n.low, n.high);
  }
};

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
