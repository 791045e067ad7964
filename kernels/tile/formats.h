// How elements lie in memory. In registers and in tiles, a 16-bit float is a float that has been
// rounded to its format, and a bool is a mask.
#pragma once

#include "tile/arithmetic.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

struct F16;
struct BF16;

template <typename T>
struct Format {
  using Stored = T;
  using Held = T;
  template <int N>
  static EDGEKERN_INLINE Vec<T, N> widen(Vec<T, N> x) {
    return x;
  }
  template <int N>
  static EDGEKERN_INLINE Vec<T, N> narrow(Vec<T, N> x) {
    return x;
  }
};

template <>
struct Format<bool> {
  using Stored = uint8_t;
  using Held = Bool;
  template <int N>
  static EDGEKERN_INLINE Bools<N> widen(Vec<uint8_t, N> bytes) {
    return ne(bytes, splat<N>(uint8_t{}));
  }
  template <int N>
  static EDGEKERN_INLINE Vec<uint8_t, N> narrow(Bools<N> mask) {
    return convert<uint8_t>(mask & 1);
  }
};

// x / 2^kBits, rounded to the nearest integer, ties to even.
template <int kBits, int N>
EDGEKERN_INLINE Vec<uint32_t, N> shift_rounding(Vec<uint32_t, N> x) {
  return (x + ((uint32_t{1} << (kBits - 1)) - 1) + ((x >> kBits) & 1)) >> kBits;
}

template <>
struct Format<BF16> {
  using Stored = uint16_t;
  using Held = float;
  template <int N>
  static EDGEKERN_INLINE Vec<float, N> widen(Vec<uint16_t, N> bits) {
    return bitcast<float>(convert<uint32_t>(bits) << 16);
  }
  template <int N>
  static EDGEKERN_INLINE Vec<uint16_t, N> narrow(Vec<float, N> x) {
    const Vec<uint32_t, N> rounded = shift_rounding<16>(bitcast<uint32_t>(x));
    return convert<uint16_t>(where(ne(x, x), splat<N>(uint32_t{0x7fc0}), rounded));
  }
};

template <>
struct Format<F16> {
  using Stored = uint16_t;
  using Held = float;

  template <int N>
  static EDGEKERN_INLINE Vec<float, N> widen(Vec<uint16_t, N> bits) {
    [[maybe_unused]] const auto raw = bits.raw;
#if defined(EDGEKERN_SIMD_AVX512) && defined(__AVX512F__)
    if constexpr (N == 16)
      return Vec<float, N>::from_raw(_mm512_maskz_cvtph_ps(0xffff, (__m256i)raw));
#elif defined(EDGEKERN_SIMD_AVX2) && defined(__F16C__)
    if constexpr (N == 8) return Vec<float, N>::from_raw(_mm256_cvtph_ps((__m128i)raw));
#elif defined(EDGEKERN_SIMD_NEON)
    if constexpr (N == 4) return Vec<float, N>::from_raw(vcvt_f32_f16((float16x4_t)raw));
#endif
    using U = Vec<uint32_t, N>;
    const U all = convert<uint32_t>(bits), magnitude = all & 0x7fff;
    const U subnormal = bitcast<uint32_t>(convert<float>(bitcast<int32_t>(magnitude)) * 0x1p-24f);
    const U finite = where(lt(magnitude, U(0x400)), subnormal, (magnitude << 13) + kBiasGap);
    const U wide = where(lt(magnitude, U(0x7c00)), finite, (magnitude << 13) | 0x7f800000);
    return bitcast<float>(wide | ((all & 0x8000) << 16));
  }

  template <int N>
  static EDGEKERN_INLINE Vec<uint16_t, N> narrow(Vec<float, N> x) {
    using Bits = Vec<uint16_t, N>;
    using Raw [[maybe_unused]] = typename Bits::Raw;
#if defined(EDGEKERN_SIMD_AVX512) && defined(__AVX512F__)
    if constexpr (N == 16) return Bits::from_raw((Raw)_mm512_maskz_cvtps_ph(0xffff, x.raw, 0));
#elif defined(EDGEKERN_SIMD_AVX2) && defined(__F16C__)
    if constexpr (N == 8) return Bits::from_raw((Raw)_mm256_cvtps_ph(x.raw, 0));
#elif defined(EDGEKERN_SIMD_NEON)
    if constexpr (N == 4) return Bits::from_raw((Raw)vcvt_f16_f32(x.raw));
#endif
    using U = Vec<uint32_t, N>;
    const U magnitude = bitcast<uint32_t>(absolute(x));
    // Floats from 0.5 to 1 are 2^-24 apart, as the subnormals are, so this sum does the rounding.
    const U subnormal = bitcast<uint32_t>(absolute(x) + 0.5f) - 0x3f000000;
    const U normal = shift_rounding<13>(magnitude - kBiasGap);
    const U finite = where(lt(magnitude, U(0x38800000)), subnormal, normal);
    const U special = where(ne(x, x), U(0x7e00), U(0x7c00));
    const U bits = where(lt(magnitude, U(0x47800000)), finite, special);
    return convert<uint16_t>(bits | ((bitcast<uint32_t>(x) >> 16) & 0x8000));
  }

 private:
  static constexpr uint32_t kBiasGap = uint32_t{127 - 15} << 23;
};

template <typename T>
using Held = typename Format<T>::Held;
template <typename T>
using Stored = typename Format<T>::Stored;

template <typename T, int N>
EDGEKERN_INLINE Vec<Held<T>, N> widen(Vec<Stored<T>, N> bits) {
  return Format<T>::widen(bits);
}

template <typename T>
EDGEKERN_INLINE Held<T> widen(Stored<T> bits) {
  return widen<T>(splat<1>(bits)).raw;
}

template <typename T, int N>
EDGEKERN_INLINE Vec<Stored<T>, N> narrow(Vec<Held<T>, N> x) {
  return Format<T>::narrow(x);
}

template <typename T>
EDGEKERN_INLINE Stored<T> narrow(Held<T> x) {
  return narrow<T>(splat<1>(x)).raw;
}

template <typename T, typename Floats>
EDGEKERN_INLINE Floats round_to(Floats x) {
  return widen<T>(narrow<T>(x));
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
