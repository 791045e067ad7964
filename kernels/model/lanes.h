// How fused loops and epilogues reach their tensors. T names the format in memory, and positions
// and steps count elements. Only the first `count` lanes touch memory, with 1 <= count <= kLanes.
#pragma once

#include "simd/memory.h"
#include "tile/ops.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

template <typename T>
using Lanes = simd::Vec<tile::Held<T>>;

template <typename T>
EDGEKERN_INLINE tile::Held<T> read_one(const void* tensor, ptrdiff_t position) {
  const auto* from = static_cast<const tile::Stored<T>*>(tensor) + position;
  return tile::widen<T>(simd::Vec<tile::Stored<T>, 1>::load(from)).raw;
}

template <typename T>
EDGEKERN_INLINE void write_one(void* tensor, ptrdiff_t position, tile::Held<T> value) {
  tile::narrow<T>(tile::splat<1>(value)).store(static_cast<tile::Stored<T>*>(tensor) + position);
}

// Builds the vector in registers: through memory, the wide load would wait for the narrow stores.
template <ptrdiff_t kStep, typename Stored, int... I>
EDGEKERN_INLINE simd::Vec<Stored> read_each(const Stored* from, ptrdiff_t count,
                                            std::integer_sequence<int, I...>) {
  using Result = simd::Vec<Stored>;
  return Result::from_raw(typename Result::Raw{(I < count ? from[I * kStep] : Stored{})...});
}

template <typename T, ptrdiff_t kStep>
EDGEKERN_INLINE Lanes<T> read_lanes(const void* tensor, ptrdiff_t position, ptrdiff_t count) {
  const auto* from = static_cast<const tile::Stored<T>*>(tensor) + position;
  if constexpr (kStep == 1 && std::is_same_v<T, float>) {
    return simd::load_some(from, count);
  } else {
    if constexpr (kStep == 1 || kStep == 2) {
      if (count >= simd::kLanes) return tile::widen<T>(tile::read_tile<simd::kLanes, kStep>(from));
    }
    return tile::widen<T>(
        read_each<kStep>(from, count, std::make_integer_sequence<int, simd::kLanes>{}));
  }
}

template <typename T, ptrdiff_t kStep>
EDGEKERN_INLINE void write_lanes(void* tensor, ptrdiff_t position, ptrdiff_t count,
                                 Lanes<T> values) {
  auto* to = static_cast<tile::Stored<T>*>(tensor) + position;
  const auto stored = tile::narrow<T>(values);
  if constexpr (kStep == 1 && std::is_same_v<T, float>) {
    simd::store_some(stored, to, count);
  } else if (kStep == 1 && count >= simd::kLanes) {
    stored.store(to);
  } else {
    EDGEKERN_UNROLL
    for (int lane = 0; lane < simd::kLanes; ++lane) {
      if (lane < count) to[lane * kStep] = stored[lane];
    }
  }
}

// Several threads may fail at once.
EDGEKERN_INLINE void fail(const char** failure, const char* message) {
  __atomic_store_n(failure, message, __ATOMIC_RELAXED);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
