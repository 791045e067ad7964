// The two 16-bit floating-point formats. Arithmetic goes through float; narrowing rounds to even.
#pragma once

#include <cstdint>
#include <cstring>

namespace edgekern {
namespace detail {

template <typename To, typename From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// value / 2^shift, rounded to the nearest integer, ties to even.
constexpr uint32_t shift_rounding(uint32_t value, uint32_t shift) {
  return (value + (uint32_t{1} << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

}  // namespace detail

// IEEE 754 binary16: 1 sign, 5 exponent and 10 fraction bits.
struct Half {
  uint16_t bits;

  Half() = default;

  Half(float value) {
    const uint32_t wide = detail::bit_cast<uint32_t>(value);
    bits = static_cast<uint16_t>(((wide >> 16) & 0x8000) | narrow(wide & 0x7fffffff));
  }

  operator float() const {
    const uint32_t sign = uint32_t{bits & 0x8000u} << 16;
    return detail::bit_cast<float>(sign | widen(bits & 0x7fffu));
  }

 private:
  static constexpr uint32_t kBiasGap = uint32_t{127 - 15} << 23;

  static uint32_t narrow(uint32_t magnitude) {
    if (magnitude > 0x7f800000) return 0x7e00;   // NaN
    if (magnitude >= 0x47800000) return 0x7c00;  // 2^16 and up
    if (magnitude >= 0x38800000) return detail::shift_rounding(magnitude - kBiasGap, 13);
    if (magnitude < 0x33000000) return 0;  // below 2^-25
    return detail::shift_rounding((magnitude & 0x7fffff) | 0x800000, 126 - (magnitude >> 23));
  }

  static uint32_t widen(uint32_t magnitude) {
    if (magnitude >= 0x7c00) return 0x7f800000 | (magnitude << 13);
    if (magnitude >= 0x0400) return (magnitude << 13) + kBiasGap;
    return detail::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f);
  }
};

// The upper half of a float.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;

  BFloat16(float value) {
    const uint32_t wide = detail::bit_cast<uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    bits = static_cast<uint16_t>(is_nan ? 0x7fc0 : detail::shift_rounding(wide, 16));
  }

  operator float() const { return detail::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace edgekern
