// The DSP instructions, on words of four int8 or two int16. GCC's intrinsics lack the packs, and
// the operands that rotate or shift for free.
#pragma once

#include <cstddef>
#include <cstdint>

#include "model/integer/plain.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace dsp {

// A function that the compiler wrote for one layer (graph/integer/routines/dsp/).
using Inner = void(const void* input, const int8_t* weights, int8_t* out);

// Each of these two takes any address.
EDGEKERN_INLINE uint32_t load_four(const int8_t* from) {
  uint32_t word;
  __builtin_memcpy(&word, from, sizeof word);
  return word;
}

EDGEKERN_INLINE void store_four(int8_t* to, uint32_t word) {
  __builtin_memcpy(to, &word, sizeof word);
}

// Bytes 0 and 2, as int16.
EDGEKERN_INLINE uint32_t even_bytes(uint32_t word) {
  uint32_t pair;
  asm("sxtb16 %0, %1" : "=r"(pair) : "r"(word));
  return pair;
}

EDGEKERN_INLINE uint32_t odd_bytes(uint32_t word) {
  uint32_t pair;
  asm("sxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(word));
  return pair;
}

EDGEKERN_INLINE void add_bytes(uint32_t& even, uint32_t& odd, uint32_t word) {
  asm("sxtab16 %0, %0, %1" : "+r"(even) : "r"(word));
  asm("sxtab16 %0, %0, %1, ror #8" : "+r"(odd) : "r"(word));
}

EDGEKERN_INLINE uint32_t lower_halves(uint32_t a, uint32_t b) {
  uint32_t both;
  asm("pkhbt %0, %1, %2, lsl #16" : "=r"(both) : "r"(a), "r"(b));
  return both;
}

EDGEKERN_INLINE uint32_t upper_halves(uint32_t a, uint32_t b) {
  uint32_t both;
  asm("pkhtb %0, %2, %1, asr #16" : "=r"(both) : "r"(a), "r"(b));
  return both;
}

EDGEKERN_INLINE int32_t add_products(int32_t sum, uint32_t pair, uint32_t factors) {
  int32_t result;
  asm("smlad %0, %1, %2, %3" : "=r"(result) : "r"(pair), "r"(factors), "r"(sum));
  return result;
}

// For each byte: that of `if_greater` where a >= b, and that of `otherwise` elsewhere.
EDGEKERN_INLINE uint32_t select_bytes(uint32_t a, uint32_t b, uint32_t if_greater,
                                      uint32_t otherwise) {
  uint32_t chosen;
  asm("ssub8 %0, %1, %2\n"
      "sel %0, %3, %4"
      : "=&r"(chosen)
      : "r"(a), "r"(b), "r"(if_greater), "r"(otherwise)
      : "cc");
  return chosen;
}

EDGEKERN_INLINE int32_t saturating_difference(int32_t a, int32_t b) {
  int32_t difference;
  asm("qsub %0, %1, %2" : "=r"(difference) : "r"(a), "r"(b));
  return difference;
}

// clamped(value >> Right, Low, High)
template <int Right, int Low, int High>
EDGEKERN_INLINE int8_t narrowed(int32_t value) {
  if constexpr (Low > INT8_MIN || High < INT8_MAX) {
    return clamped(value >> Right, Low, High);
  } else if constexpr (Right > 0) {
    asm("ssat %0, #8, %1, asr %2" : "=r"(value) : "r"(value), "n"(Right));
  } else {
    asm("ssat %0, #8, %1" : "=r"(value) : "r"(value));
  }
  return static_cast<int8_t>(value);
}

constexpr uint32_t four_of(int32_t byte) { return static_cast<uint8_t>(byte) * 0x01010101u; }

// Calls visit(first) for fours that cover at least four channels. The last may overlap another.
template <typename Visit>
EDGEKERN_INLINE void each_four(ptrdiff_t channels, const Visit& visit) {
  for (ptrdiff_t first = 0; first < channels; first += 4) {
    visit(channels % 4 != 0 && first > channels - 4 ? channels - 4 : first);
  }
}

}  // namespace dsp
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
