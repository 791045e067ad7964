// Integer lanes of 8 or 16 bits, to and from 32. Left to itself, GCC moves them one at a time.
#pragma once

#include <type_traits>

#include "simd/vec.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {
namespace widths {

using simd::Vec;

// The same first bytes; any further ones are 0.
template <typename To, typename From>
EDGEKERN_INLINE To resized(From from) {
  if constexpr (sizeof(To) == 16 && sizeof(From) < 16) {
    return (To)(typename Vec<uint64_t, 2>::Raw{resized<uint64_t>(from), 0});
  } else {
    To to{};
    __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
  }
}

// These two are for an N of 4 or more, and only where kHasInstructions.
template <typename T, int N>
EDGEKERN_INLINE Vec<int32_t, N> extend(Vec<T, N> x);
template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> shorten(Vec<int32_t, N> x);

#if (defined(EDGEKERN_SIMD_AVX512) && defined(__AVX512F__)) || defined(EDGEKERN_SIMD_AVX2)

inline constexpr bool kHasInstructions = true;

template <typename T, int N>
EDGEKERN_INLINE Vec<int32_t, N> extend(Vec<T, N> x) {
  using Wide = Vec<int32_t, N>;
#define EDGEKERN_EXTEND(prefix, ...)                                                         \
  if constexpr (sizeof(T) == 1) {                                                            \
    const auto bytes = resized<__m128i>(x.raw);                                              \
    return Wide::from_raw((typename Wide::Raw)(std::is_signed_v<T>                           \
                                                   ? prefix##i8_epi32(__VA_ARGS__ bytes)     \
                                                   : prefix##u8_epi32(__VA_ARGS__ bytes)));  \
  } else {                                                                                   \
    const auto words = resized<Register>(x.raw);                                             \
    return Wide::from_raw((typename Wide::Raw)(std::is_signed_v<T>                           \
                                                   ? prefix##i16_epi32(__VA_ARGS__ words)    \
                                                   : prefix##u16_epi32(__VA_ARGS__ words))); \
  }
  using Register [[maybe_unused]] = typename Vec<long long, N == 16 ? 4 : 2>::Raw;
  if constexpr (N == 4) {
    EDGEKERN_EXTEND(_mm_cvtep, )
  } else if constexpr (N == 8) {
    EDGEKERN_EXTEND(_mm256_cvtep, )
  } else {
    EDGEKERN_EXTEND(_mm512_maskz_cvtep, 0xffff, )
  }
#undef EDGEKERN_EXTEND
}

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> shorten(Vec<int32_t, N> x) {
  const auto finish = [](auto lanes) EDGEKERN_INLINE_LAMBDA {
    return Vec<T, N>::from_raw(resized<typename Vec<T, N>::Raw>(lanes));
  };
  // Moves the low bytes of four lanes to the front.
  [[maybe_unused]] const __m128i low{sizeof(T) == 1 ? 0x0c080400 : 0x0d0c090805040100, 0};
  if constexpr (N == 4) {
    return finish(_mm_shuffle_epi8((__m128i)x.raw, low));
  } else if constexpr (N == 8) {
    const __m256i halves = _mm256_shuffle_epi8((__m256i)x.raw, _mm256_broadcastsi128_si256(low));
    const __m128i first = _mm256_castsi256_si128(halves);
    const __m128i second = _mm256_extracti128_si256(halves, 1);
    return finish(sizeof(T) == 1 ? _mm_unpacklo_epi32(first, second)
                                 : _mm_unpacklo_epi64(first, second));
#ifdef EDGEKERN_SIMD_AVX512
  } else if constexpr (sizeof(T) == 1) {
    return finish(_mm512_maskz_cvtepi32_epi8(0xffff, (__m512i)x.raw));
  } else {
    return finish(_mm512_maskz_cvtepi32_epi16(0xffff, (__m512i)x.raw));
#endif
  }
}

#elif defined(EDGEKERN_SIMD_NEON)

inline constexpr bool kHasInstructions = true;

template <typename T, int N>
EDGEKERN_INLINE Vec<int32_t, N> extend(Vec<T, N> x) {
  int16x4_t words = vcreate_s16(resized<uint64_t>(x.raw));
  if constexpr (sizeof(T) == 1) {
    words = vget_low_s16(std::is_signed_v<T> ? vmovl_s8((int8x8_t)words)
                                             : (int16x8_t)vmovl_u8((uint8x8_t)words));
  }
  return Vec<int32_t, N>::from_raw(std::is_signed_v<T> ? vmovl_s16(words)
                                                       : (int32x4_t)vmovl_u16((uint16x4_t)words));
}

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> shorten(Vec<int32_t, N> x) {
  int16x4_t words = vmovn_s32(x.raw);
  if constexpr (sizeof(T) == 1) words = (int16x4_t)vmovn_s16(vcombine_s16(words, words));
  return Vec<T, N>::from_raw(resized<typename Vec<T, N>::Raw>(words));
}

#elif defined(EDGEKERN_SIMD_HELIUM)

inline constexpr bool kHasInstructions = true;

// Only loads and stores change the width of lanes. They are assembly because they take only a low
// register for an address, which GCC 12.2's intrinsics forget.
template <typename T, int N>
EDGEKERN_INLINE Vec<int32_t, N> extend(Vec<T, N> x) {
  typename Vec<int32_t, N>::Raw wide;
#define EDGEKERN_EXTEND(Type, load)                        \
  if constexpr (std::is_same_v<T, Type>) {                 \
    asm(load " %q0, [%1]" : "=w"(wide) : "l"(&x), "m"(x)); \
  }
  EDGEKERN_EXTEND(int8_t, "vldrb.s32")
  EDGEKERN_EXTEND(uint8_t, "vldrb.u32")
  EDGEKERN_EXTEND(int16_t, "vldrh.s32")
  EDGEKERN_EXTEND(uint16_t, "vldrh.u32")
#undef EDGEKERN_EXTEND
  return Vec<int32_t, N>::from_raw(wide);
}

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> shorten(Vec<int32_t, N> x) {
  Vec<T, N> narrow;
  if constexpr (sizeof(T) == 1) {
    asm("vstrb.32 %q1, [%2]" : "=m"(narrow) : "w"(x.raw), "l"(&narrow));
  } else {
    asm("vstrh.32 %q1, [%2]" : "=m"(narrow) : "w"(x.raw), "l"(&narrow));
  }
  return narrow;
}

#else

inline constexpr bool kHasInstructions = false;

#endif

}  // namespace widths
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
