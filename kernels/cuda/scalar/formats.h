// How elements lie in memory. In a register, a 16-bit float is a float.
#pragma once

#include "cuda/scalar/arithmetic.h"

namespace edgekern::gpu {

struct F16;
struct BF16;

template <typename T>
inline constexpr bool kIsHalf = std::is_same_v<T, F16> || std::is_same_v<T, BF16>;

template <typename T>
using Held = std::conditional_t<kIsHalf<T>, float, T>;
template <typename T>
using Stored = std::conditional_t<kIsHalf<T>, uint16_t,
                                  std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>;

template <typename T>
EDGEKERN_DEVICE Held<T> widen(Stored<T> bits) {
  if constexpr (std::is_same_v<T, F16>) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  } else if constexpr (std::is_same_v<T, BF16>) {
    return __uint_as_float(uint32_t{bits} << 16);
  } else {
    return static_cast<T>(bits);
  }
}

// Two 16-bit floats in a word, rounded by one instruction.
template <typename T>
EDGEKERN_DEVICE uint32_t narrow_pair(float low, float high) {
  uint32_t word;
  if constexpr (std::is_same_v<T, F16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  }
  return word;
}

template <typename T>
EDGEKERN_DEVICE Stored<T> narrow(Held<T> x) {
  if constexpr (kIsHalf<T>) {
    return static_cast<uint16_t>(narrow_pair<T>(x, 0.0f));
  } else {
    return x;
  }
}

template <typename T>
EDGEKERN_DEVICE float round_to(float x) {
  if constexpr (std::is_same_v<T, BF16>) {
    return __uint_as_float(narrow_pair<T>(0.0f, x));
  } else {
    return widen<T>(narrow<T>(x));
  }
}

template <typename T>
EDGEKERN_DEVICE Held<T> load(const void* address) {
  return widen<T>(*static_cast<const Stored<T>*>(address));
}

// Rounds to T.
template <typename T>
EDGEKERN_DEVICE void store(void* address, Held<T> x) {
  *static_cast<Stored<T>*>(address) = narrow<T>(x);
}

}  // namespace edgekern::gpu
