// Vec<T, N>: N lanes of T, on the compiler's vector extensions. One lane is a plain scalar.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "simd/raw.h"

namespace edgekern::simd {
inline namespace EDGEKERN_SIMD_ISA {

// Lanes of 32 bits in one register.
inline constexpr int kLanes = EDGEKERN_SIMD_LANES;

// Helium has only eight vector registers.
#if defined(EDGEKERN_SIMD_HELIUM)
inline constexpr bool kHasFewRegisters = true;
#else
inline constexpr bool kHasFewRegisters = false;
#endif

template <typename T, int N = kLanes>
struct Vec {
  using Raw = typename Register<T, N>::Type;
  // What a comparison of 32-bit lanes gives: all bits set where it holds, none elsewhere.
  using Mask = Vec<int32_t, N>;

  Raw raw;

  Vec() = default;
  EDGEKERN_INLINE Vec(T value) : raw(value - Raw{}) {}

  static EDGEKERN_INLINE Vec from_raw(const Raw& raw) {
    Vec vec;
    vec.raw = raw;
    return vec;
  }

  // 0, 1, 2, ...
  static EDGEKERN_INLINE Vec iota() {
    T lanes[N];
    EDGEKERN_UNROLL
    for (int lane = 0; lane < N; ++lane) lanes[lane] = static_cast<T>(lane);
    return load(lanes);
  }

  // Neither needs more than the alignment of T.
  static EDGEKERN_INLINE Vec load(const T* from) {
    Raw raw;
    __builtin_memcpy(&raw, from, sizeof raw);
    return from_raw(raw);
  }
  EDGEKERN_INLINE void store(T* to) const {
    const Raw value = raw;
    __builtin_memcpy(to, &value, sizeof value);
  }

  EDGEKERN_INLINE T operator[]([[maybe_unused]] int lane) const {
    if constexpr (N == 1) {
      return raw;
    } else {
      return raw[lane];
    }
  }

  // The same bits, as lanes of another type.
  template <typename U>
  EDGEKERN_INLINE Vec<U, N> as() const {
    static_assert(sizeof(U) == sizeof(T));
    typename Vec<U, N>::Raw bits;
    const Raw value = raw;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return Vec<U, N>::from_raw(bits);
  }

#define EDGEKERN_DEFINE(op)                                                                 \
  friend EDGEKERN_INLINE Vec operator op(Vec a, Vec b) { return from_raw(a.raw op b.raw); } \
  friend EDGEKERN_INLINE Vec& operator op## = (Vec & a, Vec b) { return a = a op b; }
  EDGEKERN_DEFINE(+)
  EDGEKERN_DEFINE(-)
  EDGEKERN_DEFINE(*)
  EDGEKERN_DEFINE(/)
  EDGEKERN_DEFINE(&)
  EDGEKERN_DEFINE(|)
  EDGEKERN_DEFINE(^)
#undef EDGEKERN_DEFINE

#define EDGEKERN_DEFINE(op, name)                                            \
  friend EDGEKERN_INLINE Mask operator op(Vec a, Vec b) {                    \
    if constexpr (N == 1) {                                                  \
      return Mask(a.raw op b.raw ? -1 : 0);                                  \
    } else {                                                                 \
      return Mask::from_raw((typename Mask::Raw)native::name(a.raw, b.raw)); \
    }                                                                        \
  }
  EDGEKERN_DEFINE(==, equal)
  EDGEKERN_DEFINE(!=, unequal)
  EDGEKERN_DEFINE(<, less)
  EDGEKERN_DEFINE(>, greater)
  EDGEKERN_DEFINE(<=, at_most)
  EDGEKERN_DEFINE(>=, at_least)
#undef EDGEKERN_DEFINE

  friend EDGEKERN_INLINE Vec operator-(Vec a) { return from_raw(-a.raw); }
  friend EDGEKERN_INLINE Vec operator~(Vec a) { return from_raw(~a.raw); }
  friend EDGEKERN_INLINE Vec operator<<(Vec a, int bits) { return from_raw(a.raw << bits); }
  friend EDGEKERN_INLINE Vec operator>>(Vec a, int bits) { return from_raw(a.raw >> bits); }

  friend EDGEKERN_INLINE Vec select(Mask mask, Vec yes, Vec no) {
    return from_raw(native::if_negative(mask.raw, yes.raw, no.raw));
  }
};

using Floats = Vec<float>;
using Mask = Vec<int32_t>;

// a * b + c. Rounds once, except on the generic path, where that is up to the compiler.
EDGEKERN_INLINE Floats fma(Floats a, Floats b, Floats c) {
#if defined(EDGEKERN_SIMD_AVX512)
  return Floats::from_raw(_mm512_fmadd_ps(a.raw, b.raw, c.raw));
#elif defined(EDGEKERN_SIMD_AVX2)
  return Floats::from_raw(_mm256_fmadd_ps(a.raw, b.raw, c.raw));
#elif defined(EDGEKERN_SIMD_NEON) || defined(EDGEKERN_SIMD_HELIUM)
  return Floats::from_raw(vfmaq_f32(c.raw, a.raw, b.raw));
#else
  return a * b + c;
#endif
}

#if defined(EDGEKERN_SIMD_HELIUM)
// The factor stays in a general register.
EDGEKERN_INLINE Floats fma(float a, Floats b, Floats c) {
  return Floats::from_raw(vfmaq_n_f32(c.raw, b.raw, a));
}
#endif

// max and min give `b` when either is NaN. GCC does not find x86's instructions by itself.
EDGEKERN_INLINE Floats max(Floats a, Floats b) {
#if defined(EDGEKERN_SIMD_AVX512)
  return Floats::from_raw(_mm512_maskz_max_ps(0xffff, a.raw, b.raw));
#elif defined(EDGEKERN_SIMD_AVX2)
  return Floats::from_raw(_mm256_max_ps(a.raw, b.raw));
#else
  return Floats::from_raw(native::max(a.raw, b.raw));
#endif
}

EDGEKERN_INLINE Floats min(Floats a, Floats b) {
#if defined(EDGEKERN_SIMD_AVX512)
  return Floats::from_raw(_mm512_maskz_min_ps(0xffff, a.raw, b.raw));
#elif defined(EDGEKERN_SIMD_AVX2)
  return Floats::from_raw(_mm256_min_ps(a.raw, b.raw));
#else
  return Floats::from_raw(native::min(a.raw, b.raw));
#endif
}

// NaN stays NaN.
EDGEKERN_INLINE Floats clamp(Floats x, Floats low, Floats high) { return min(high, max(low, x)); }

EDGEKERN_INLINE Floats abs(Floats x) { return (x.as<uint32_t>() & 0x7fffffffu).as<float>(); }

EDGEKERN_INLINE bool all(Mask mask) {
#if defined(EDGEKERN_SIMD_AVX512)
  return _mm512_test_epi32_mask((__m512i)mask.raw, (__m512i)mask.raw) == 0xffff;
#elif defined(EDGEKERN_SIMD_AVX2)
  return _mm256_movemask_ps((__m256)mask.raw) == 0xff;
#elif defined(EDGEKERN_SIMD_NEON)
  return vmaxvq_s32(mask.raw) < 0;
#elif defined(EDGEKERN_SIMD_HELIUM)
  return vmaxvq_s32(-1, (int32x4_t)mask.raw) < 0;
#else
  return mask.raw < 0;
#endif
}

// The lanes from `First` on. By way of memory, GCC would keep a loop's running sum there too.
template <int First, typename T, int N, int... I>
EDGEKERN_INLINE Vec<T, sizeof...(I)> lanes_from(Vec<T, N> vec, std::integer_sequence<int, I...>) {
  using Part = Vec<T, sizeof...(I)>;
#if __has_builtin(__builtin_shufflevector)
  if constexpr (sizeof...(I) > 1) {
    return Part::from_raw(__builtin_shufflevector(vec.raw, vec.raw, (First + I)...));
  }
#endif
  return Part::from_raw(typename Part::Raw{vec.raw[First + I]...});
}

// Folds the lanes into one, half against half. `combine` takes two Vecs of any width.
template <typename T, int N, typename Combine>
EDGEKERN_INLINE T reduce(Vec<T, N> vec, const Combine& combine) {
  if constexpr (N == 1) {
    return vec.raw;
  } else {
    constexpr std::make_integer_sequence<int, N / 2> kHalf;
    return reduce(combine(lanes_from<0>(vec, kHalf), lanes_from<N / 2>(vec, kHalf)), combine);
  }
}

EDGEKERN_INLINE float reduce_sum(Floats vec) {
  return reduce(vec, [](auto a, auto b) { return a + b; });
}

// May or may not give NaN when a lane is NaN.
EDGEKERN_INLINE float reduce_max(Floats vec) {
#if defined(EDGEKERN_SIMD_HELIUM)
  return vmaxnmvq_f32(vec[0], vec.raw);
#else
  return reduce(vec, [](auto a, auto b) { return select(a > b, a, b); });
#endif
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
