// What types.h asks of AVX2 and AVX-512.
#pragma once

#include <cstdint>

#include "model/integer/vector/types.h"

#if defined(EDGEKERN_SIMD_AVX512)
#include <immintrin.h>  // For AVX-512BW.
#define EDGEKERN_X86(name, ...) _mm512_##name(__VA_ARGS__)
#else
#define EDGEKERN_X86(name, ...) _mm256_##name(__VA_ARGS__)
#endif

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

using Bits = Vector<long long, kLanes / 2>;

EDGEKERN_INLINE Ints multiply_high(Ints a, Ints b) {
  const Bits even = EDGEKERN_X86(mul_epi32, Bits(a), Bits(b));
  const Bits odd = EDGEKERN_X86(mul_epi32, Bits(a) >> 32, Bits(b) >> 32);
#if defined(EDGEKERN_SIMD_AVX512)
  return Ints(_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB));
#else
  return Ints(_mm256_blend_epi32(odd, _mm256_srli_epi64(even, 32), 0x55));
#endif
}

EDGEKERN_INLINE Ints widened(Bytes<kLanes> codes) {
  return Ints(EDGEKERN_X86(cvtepi8_epi32, load<__m128i, kLanes>(&codes)));
}

EDGEKERN_INLINE Ints rounded(Reals reals) { return Ints(EDGEKERN_X86(cvtps_epi32, reals)); }

// Each 16 bytes of the result have four codes of each operand.
EDGEKERN_INLINE Ints packed(Ints a, Ints b, Ints c, Ints d) {
  const Bits first = EDGEKERN_X86(packs_epi32, Bits(a), Bits(b));
  return Ints(EDGEKERN_X86(packs_epi16, first, EDGEKERN_X86(packs_epi32, Bits(c), Bits(d))));
}

// Lane i of the result is lane source(i).
template <typename Source>
EDGEKERN_INLINE Ints permuted(Ints lanes, const Source& source) {
  Ints index{};
  EDGEKERN_UNROLL for (int i = 0; i < kLanes; ++i) index[i] = source(i);
#if defined(EDGEKERN_SIMD_AVX512)
  return Ints(_mm512_permutexvar_epi32(Bits(index), Bits(lanes)));
#else
  return Ints(_mm256_permutevar8x32_epi32(Bits(lanes), Bits(index)));
#endif
}

EDGEKERN_INLINE Bytes<4 * kLanes> narrowed(Ints a, Ints b, Ints c, Ints d) {
  constexpr int kParts = kLanes / 4;
  const auto source = [](int i) EDGEKERN_INLINE_LAMBDA { return i % kParts * 4 + i / kParts; };
  return Bytes<4 * kLanes>(permuted(packed(a, b, c, d), source));
}

template <int Kept>
EDGEKERN_INLINE Bytes<4 * kLanes> compacted(Ints lanes) {
  Ints index{};
  EDGEKERN_UNROLL for (int i = 0; i < kLanes; ++i) {
    EDGEKERN_UNROLL for (int j = 0; j < 4; ++j) {
      const int place = i % 4 * 4 + j;
      index[i] |= (place / Kept * 4 + place % Kept) % 16 << 8 * j;
    }
  }
  const auto source = [](int i) EDGEKERN_INLINE_LAMBDA { return i / Kept * 4 + i % Kept; };
  const Bits by_part = EDGEKERN_X86(shuffle_epi8, Bits(lanes), Bits(index));
  return Bytes<4 * kLanes>(permuted(Ints(by_part), source));
}

// Products of 16-bit numbers. Those of bytes would saturate.
template <>
struct Products<false> {
  using Element = int16_t;
  using Operand = Ints;
  static constexpr int kGroup = 2;

  static EDGEKERN_INLINE Operand broadcast(const Element* at) { return Ints{} + load<int32_t>(at); }

  static EDGEKERN_INLINE Operand weights(const int8_t* at) {
    return Ints(EDGEKERN_X86(cvtepi8_epi16, load<Vector<long long, kLanes / 4>>(at)));
  }

  static EDGEKERN_INLINE void add(Ints& sums, Operand inputs, Operand weights) {
    sums += Ints(EDGEKERN_X86(madd_epi16, Bits(inputs), Bits(weights)));
    // Or GCC reorders the additions, and runs out of registers.
    asm("" : "+v"(sums));
  }

  static EDGEKERN_INLINE void interleave(Operand (&taps)[2]) {
    const Bits a = Bits(taps[0]), b = Bits(taps[1]);
    taps[0] = Ints(EDGEKERN_X86(unpacklo_epi16, a, b));
    taps[1] = Ints(EDGEKERN_X86(unpackhi_epi16, a, b));
  }

  static EDGEKERN_INLINE Bytes<2 * kLanes> deinterleaved(const Ints (&values)[2]) {
    const auto source = [](int i) EDGEKERN_INLINE_LAMBDA { return i / 2 * 4 + i % 2; };
    const Ints codes = permuted(packed(values[0], values[1], values[0], values[1]), source);
    return load<Bytes<2 * kLanes>>(&codes);
  }
};

// VNNI, whose inputs are unsigned.
template <>
struct Products<true> {
  using Element = uint8_t;
  using Operand = Ints;
  static constexpr int kGroup = 4;

  static EDGEKERN_INLINE Operand broadcast(const Element* at) { return Ints{} + load<int32_t>(at); }
  static EDGEKERN_INLINE Operand weights(const int8_t* at) { return load<Ints>(at); }

  // With the intrinsic, GCC copies each sum to another register and back.
  static EDGEKERN_INLINE void add(Ints& sums, Operand inputs, Operand weights) {
#if defined(EDGEKERN_SIMD_AVX512)
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
#endif
  }

  static EDGEKERN_INLINE void interleave(Operand (&taps)[4]) {
    const Bits a = Bits(taps[0]), b = Bits(taps[1]), c = Bits(taps[2]), d = Bits(taps[3]);
    const Bits low[] = {EDGEKERN_X86(unpacklo_epi8, a, b), EDGEKERN_X86(unpacklo_epi8, c, d)};
    const Bits high[] = {EDGEKERN_X86(unpackhi_epi8, a, b), EDGEKERN_X86(unpackhi_epi8, c, d)};
    taps[0] = Ints(EDGEKERN_X86(unpacklo_epi16, low[0], low[1]));
    taps[1] = Ints(EDGEKERN_X86(unpackhi_epi16, low[0], low[1]));
    taps[2] = Ints(EDGEKERN_X86(unpacklo_epi16, high[0], high[1]));
    taps[3] = Ints(EDGEKERN_X86(unpackhi_epi16, high[0], high[1]));
  }

  static EDGEKERN_INLINE Bytes<4 * kLanes> deinterleaved(const Ints (&values)[4]) {
    return Bytes<4 * kLanes>(packed(values[0], values[1], values[2], values[3]));
  }
};

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer

#undef EDGEKERN_X86
