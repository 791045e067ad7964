// The narrow floating-point formats.
#pragma once

#include <bit>
#include <cmath>

#include "program.h"

namespace sim {

inline float from_bfloat(u32 bits) { return std::bit_cast<float>(bits << 16); }

inline u32 to_bfloat(float value) {
  const u32 bits = std::bit_cast<u32>(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline float from_half(u32 bits) {
  const u32 magnitude = bits & 0x7fff;
  const u32 normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224 << 23 : 112 << 23);
  const u32 subnormal = std::bit_cast<u32>(static_cast<i32>(magnitude) * 0x1p-24f);
  return std::bit_cast<float>((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
}

inline u32 to_half(float value) {
  const u32 bits = std::bit_cast<u32>(value), magnitude = bits & 0x7fffffff;
  const u32 normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // Floats between 0.5 and 1 are as far apart as subnormal halves, so the addition rounds for us.
  const u32 subnormal = std::bit_cast<u32>(std::fabs(value) + 0.5f) - std::bit_cast<u32>(0.5f);
  const u32 finite = magnitude < 113 << 23 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
  return value != value ? 0x7fff : finite | (bits >> 16 & 0x8000);
}

struct Format {
  int exponent_bits, fraction_bits;
  bool has_infinity = true;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  u32 sign() const { return 1u << (exponent_bits + fraction_bits); }
  u32 largest() const { return has_infinity ? sign() - (1 << fraction_bits) - 1 : sign() - 2; }

  double decode(u32 bits) const {
    const u32 magnitude = bits & (sign() - 1), one = 1 << fraction_bits;
    const int exponent = magnitude >> fraction_bits;
    double value = std::ldexp(exponent ? magnitude % one + one : 2 * magnitude,
                              exponent - bias() - fraction_bits);
    if (magnitude > largest()) value = has_infinity && magnitude % one == 0 ? INFINITY : NAN;
    return bits & sign() ? -value : value;
  }

  // Rounds in the host's current mode.
  u32 encode(double value, bool saturate) const {
    if (value != value) return sign() - 1;
    const u32 negative = std::signbit(value) ? sign() : 0;
    if (std::isinf(value)) return negative | (largest() + !saturate);
    const int exponent = value == 0 ? 1 - bias() : std::max(std::ilogb(value), 1 - bias());
    const u64 steps = std::fabs(std::nearbyint(std::ldexp(value, fraction_bits - exponent)));
    const u64 magnitude = (u64(exponent + bias() - 1) << fraction_bits) + steps;
    if (magnitude <= largest()) return negative | magnitude;
    const bool rounds_outward = std::nearbyint(std::copysign(0.75, value)) != 0;
    return negative | (largest() + (rounds_outward && !saturate));
  }
};

inline Format format_of(Type::Kind kind) {
  switch (kind) {
    case Type::kBrain: return {8, 7};
    case Type::kTensor: return {8, 10};
    case Type::kE4M3: return {4, 3, false};
    case Type::kE5M2: return {5, 2};
    default: return {5, 10};
  }
}

}  // namespace sim
