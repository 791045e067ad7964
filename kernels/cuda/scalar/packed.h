// Neighbouring elements that move in one access of up to 16 bytes.
#pragma once

#include "cuda/scalar/formats.h"

namespace edgekern::gpu {

// How many elements fill the widest access.
template <typename T>
inline constexpr int kPackedLanes = 16 / sizeof(Stored<T>);

// N elements as they lie in memory. N is a power of two; over 16 bytes take several accesses.
template <typename T, int N>
struct alignas(N < kPackedLanes<T> ? N * sizeof(Stored<T>) : 16) Packed {
  static constexpr int kSize = sizeof(Stored<T>), kBytes = N * kSize;
  // Small elements stay together in words, or each would take a register.
  using Word = Bits<kSize == 8 ? 8 : kBytes < 4 ? kBytes : 4>;
  static constexpr int kWords = kBytes / sizeof(Word), kPerWord = N / kWords;

  Word words[kWords];

  EDGEKERN_DEVICE Held<T> operator[](int lane) const {
    const Word word = words[lane / kPerWord];
    if constexpr (std::is_same_v<T, BF16> && kPerWord == 2) {
      return __uint_as_float(lane % 2 ? word & 0xffff0000u : word << 16);
    } else {
      const auto bits = static_cast<Bits<kSize>>(word >> lane % kPerWord * 8 * kSize);
      return widen<T>(bitcast<Stored<T>>(bits));
    }
  }
};

// Rounds values[0] to values[N - 1] to T.
template <typename T, int N>
EDGEKERN_DEVICE Packed<T, N> pack(const Held<T>* values) {
  using Result = Packed<T, N>;
  Result packed;
#pragma unroll
  for (int i = 0; i < Result::kWords; ++i) {
    if constexpr (kIsHalf<T> && N > 1) {
      packed.words[i] = narrow_pair<T>(values[2 * i], values[2 * i + 1]);
    } else {
      packed.words[i] = 0;
#pragma unroll
      for (int j = 0; j < Result::kPerWord; ++j) {
        const typename Result::Word bits =
            bitcast<Bits<Result::kSize>>(narrow<T>(values[i * Result::kPerWord + j]));
        packed.words[i] |= bits << j * 8 * Result::kSize;
      }
    }
  }
  return packed;
}

// The address must be a multiple of alignof(Packed<T, N>), here and in store_packed.
template <typename T, int N>
EDGEKERN_DEVICE void load_packed(const void* address, Held<T>* values) {
  const Packed<T, N> packed = *static_cast<const Packed<T, N>*>(address);
#pragma unroll
  for (int lane = 0; lane < N; ++lane) values[lane] = packed[lane];
}

template <typename T, int N>
EDGEKERN_DEVICE void store_packed(void* address, const Held<T>* values) {
  *static_cast<Packed<T, N>*>(address) = pack<T, N>(values);
}

}  // namespace edgekern::gpu
