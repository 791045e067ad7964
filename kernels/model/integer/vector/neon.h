// What types.h asks of NEON.
#pragma once

#include <cstdint>

#include "model/integer/vector/types.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

// The instruction doubles the product. A multiplier is even, so this is exact.
EDGEKERN_INLINE Ints multiply_high(Ints a, Ints b) { return vqdmulhq_s32(a, b >> 1); }

EDGEKERN_INLINE Ints widened(Bytes<kLanes> codes) {
  return vmovl_s16(vget_low_s16(vmovl_s8(load<int8x8_t, kLanes>(&codes))));
}

EDGEKERN_INLINE Ints rounded(Reals reals) { return vcvtnq_s32_f32(reals); }

EDGEKERN_INLINE int8x8_t narrowed(Ints a, Ints b) {
  return vqmovn_s16(vqmovn_high_s32(vqmovn_s32(a), b));
}

EDGEKERN_INLINE Bytes<16> narrowed(Ints a, Ints b, Ints c, Ints d) {
  return vqmovn_high_s16(narrowed(a, b), vqmovn_high_s32(vqmovn_s32(c), d));
}

template <int Kept>
EDGEKERN_INLINE Bytes<16> compacted(Ints lanes) {
  uint8x16_t index{};
  EDGEKERN_UNROLL for (int i = 0; i < 16; ++i) {
    index[i] = static_cast<uint8_t>(i / Kept * 4 + i % Kept);
  }
  return vqtbl1q_s8(vreinterpretq_s8_s32(lanes), index);
}

// Each product is widened before two are added, since -128 * -128 twice overflows 16 bits.
template <>
struct Products<false> {
  using Element = int8_t;
  using Operand = int8x8_t;
  static constexpr int kGroup = 2;

  static EDGEKERN_INLINE Operand broadcast(const Element* at) {
    return vreinterpret_s8_s16(vdup_n_s16(load<int16_t>(at)));
  }

  static EDGEKERN_INLINE Operand weights(const int8_t* at) { return vld1_s8(at); }

  static EDGEKERN_INLINE void add(Ints& sums, Operand inputs, Operand weights) {
    sums = vpadalq_s16(sums, vmull_s8(inputs, weights));
  }

  static EDGEKERN_INLINE void interleave(Operand (&taps)[2]) {
    const Operand a = taps[0], b = taps[1];
    taps[0] = vzip1_s8(a, b);
    taps[1] = vzip2_s8(a, b);
  }

  static EDGEKERN_INLINE Bytes<8> deinterleaved(const Ints (&values)[2]) {
    return narrowed(values[0], values[1]);
  }
};

#if defined(__ARM_FEATURE_DOTPROD)
template <>
struct Products<true> {
  using Element = int8_t;
  using Operand = int8x16_t;
  static constexpr int kGroup = 4;

  static EDGEKERN_INLINE Operand broadcast(const Element* at) {
    return vreinterpretq_s8_s32(vdupq_n_s32(load<int32_t>(at)));
  }

  static EDGEKERN_INLINE Operand weights(const int8_t* at) { return vld1q_s8(at); }

  static EDGEKERN_INLINE void add(Ints& sums, Operand inputs, Operand weights) {
    sums = vdotq_s32(sums, inputs, weights);
  }

  static EDGEKERN_INLINE void interleave(Operand (&taps)[4]) {
    const int8x16x2_t even = vzipq_s8(taps[0], taps[2]), odd = vzipq_s8(taps[1], taps[3]);
    EDGEKERN_UNROLL for (int i = 0; i < 2; ++i) {
      taps[2 * i] = vzip1q_s8(even.val[i], odd.val[i]);
      taps[2 * i + 1] = vzip2q_s8(even.val[i], odd.val[i]);
    }
  }

  static EDGEKERN_INLINE Bytes<16> deinterleaved(const Ints (&values)[4]) {
    return narrowed(values[0], values[1], values[2], values[3]);
  }
};
#endif

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
