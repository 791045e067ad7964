// The definition of each result. Every routine gives exactly these integers.
#pragma once

#include <cstdint>

#include "model/integer/layers.h"
#include "simd/target.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {

EDGEKERN_INLINE int8_t clamped(int32_t value, int32_t low, int32_t high) {
  value = value < low ? low : value;
  return static_cast<int8_t>(value > high ? high : value);
}

// The upper half of the product.
EDGEKERN_INLINE int32_t multiply_high(int32_t a, int32_t b) {
#if defined(__thumb__) && !defined(__thumb2__)
  // This core has no long multiply, and the library's is a full 64-bit one.
  const int32_t a_high = a >> 16, b_high = b >> 16, a_low = a & 0xffff, b_low = b & 0xffff;
  const uint32_t lowest = static_cast<uint32_t>(a_low) * static_cast<uint32_t>(b_low);
  const int32_t middle = a_high * b_low + static_cast<int32_t>(lowest >> 16);
  return a_high * b_high + (middle >> 16) + ((a_low * b_high + (middle & 0xffff)) >> 16);
#else
  return static_cast<int32_t>(static_cast<int64_t>(a) * b >> 32);
#endif
}

// `rescale` points to a channel's multiplier and offset. `sum` is that of input * weight: the
// offset holds the bias, both zero points and the rounding.
EDGEKERN_INLINE int8_t requantized(int32_t sum, const int32_t* rescale, const Narrowing& n) {
  const auto raised = static_cast<int32_t>(static_cast<uint32_t>(sum) << n.left);
  return clamped((multiply_high(raised, rescale[0]) + rescale[1]) >> n.right, n.low, n.high);
}

EDGEKERN_INLINE int8_t added(int32_t a, int32_t b, const Add& add) {
  return clamped((a * add.first + b * add.second + add.offset) >> add.right, add.low, add.high);
}

// Rounds halves to even. NaN gives `low`.
EDGEKERN_INLINE int8_t quantized(float real, const Quantize& q) {
  const auto least = static_cast<float>(q.low - q.zero), most = static_cast<float>(q.high - q.zero);
  float steps = real * q.inverse_scale;
  steps = steps > least ? steps : least;
  steps = steps < most ? steps : most;
  // Floats of this size are whole, so the sum is rounded, and its last bits are the integer.
  steps += 0x1.8p23f;
  int32_t bits;
  __builtin_memcpy(&bits, &steps, sizeof bits);
  return static_cast<int8_t>(bits + q.zero);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
