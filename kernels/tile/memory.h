// Loads, stores and atomics on a kernel's arguments. T names the format in memory.
#pragma once

#include <initializer_list>
#include <utility>

#include "simd/memory.h"
#include "tile/formats.h"
#include "tile/program.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

template <typename T>
EDGEKERN_INLINE Stored<T>* pointer_at(Address address) {
  return reinterpret_cast<Stored<T>*>(address);
}

template <typename T, int N>
EDGEKERN_INLINE Vec<Held<T>, N> load(Address address) {
  return widen<T>(Vec<Stored<T>, N>::load(pointer_at<T>(address)));
}

template <typename T>
EDGEKERN_INLINE Held<T> load(Address address) {
  return load<T, 1>(address).raw;
}

template <typename T, int N>
EDGEKERN_INLINE void store(Address address, Vec<Held<T>, N> values) {
  narrow<T>(values).store(pointer_at<T>(address));
}

template <typename T>
EDGEKERN_INLINE void store(Address address, Held<T> value) {
  store<T>(address, splat<1>(value));
}

template <int N>
EDGEKERN_INLINE bool all_of(Bools<N> mask) {
  if constexpr (N == simd::kLanes) {
    return simd::all(mask);
  } else {
    return fold_lanes(mask, [](auto a, auto b) { return a & b; }) < 0;
  }
}

// Where a vector's lanes are: evenly spaced, or anywhere.
struct Spaced {
  Address first, step;
  EDGEKERN_INLINE Address operator[](int lane) const { return first + step * Address(lane); }
};

// Builds the vector in registers: through memory, the wide load would wait for the narrow stores.
template <typename T, typename Addresses, int... Lanes>
EDGEKERN_INLINE auto load_each(Addresses addresses, std::integer_sequence<int, Lanes...>) {
  using Result = Vec<T, sizeof...(Lanes)>;
  return Result::from_raw(typename Result::Raw{load<T>(addresses[Lanes])...});
}

// These two are out of line: they are rarely hot, and their copies took a long time to compile.
template <typename T, int N, typename Addresses>
__attribute__((noinline)) void load_lanes(const Addresses& addresses, const Bools<N>& mask, T* to) {
  for (int lane = 0; lane < N; ++lane) to[lane] = mask[lane] ? load<T>(addresses[lane]) : T{};
}

template <typename T, int N, typename Addresses>
__attribute__((noinline)) void store_lanes(const Addresses& addresses, const Bools<N>& mask,
                                           const Vec<T, N>& values) {
  for (int lane = 0; lane < N; ++lane) {
    if (mask[lane]) store<T>(addresses[lane], values[lane]);
  }
}

template <typename T, int N, typename Addresses>
EDGEKERN_INLINE Vec<Held<T>, N> gather(Addresses addresses, Bools<N> mask, Vec<Held<T>, N> other) {
  if constexpr (std::is_same_v<Addresses, Spaced>) {
    if (addresses.step == sizeof(Stored<T>)) {
      if (all_of(mask)) return load<T, N>(addresses.first);
      if constexpr (std::is_same_v<Vec<T, N>, simd::Floats>) {
        return where(mask, simd::load_where(mask, pointer_at<T>(addresses.first)), other);
      }
    }
  }
  if (all_of(mask))
    return widen<T>(load_each<Stored<T>>(addresses, std::make_integer_sequence<int, N>{}));
  if constexpr (N == 1) return other;
  Stored<T> lanes[N];
  load_lanes(addresses, mask, lanes);
  return where(mask, widen<T>(Vec<Stored<T>, N>::load(lanes)), other);
}

template <typename T, int N, typename Addresses>
EDGEKERN_INLINE void scatter(Addresses addresses, Vec<Held<T>, N> values, Bools<N> mask) {
  if constexpr (std::is_same_v<Addresses, Spaced>) {
    if (addresses.step == sizeof(Stored<T>) && all_of(mask))
      return store<T>(addresses.first, values);
  }
  if constexpr (N == 1) {
    if (mask.raw) store<T>(addresses[0], values);
  } else {
    store_lanes(addresses, mask, narrow<T>(values));
  }
}

template <typename T>
EDGEKERN_INLINE T* tile_at(char* frame) {
  return reinterpret_cast<T*>(frame);
}

// Replaces a value by update(old), and gives the old one. Where the core cannot do that atomically
// for this size, it is taken to have no other thread.
template <typename T, typename Update>
EDGEKERN_INLINE Held<T> atomic_update(Address address, const Update& update) {
  using Bits = SignedLike<Stored<T>>;
  const auto held = [](Bits bits) { return widen<T>(bitcast<Stored<T>>(bits)); };
  const auto next = [&](Bits bits) { return bitcast<Bits>(narrow<T>(update(held(bits)))); };
  if constexpr (__atomic_always_lock_free(sizeof(Bits), nullptr)) {
    Bits* const slot = pointer_at<Bits>(address);
    Bits old = __atomic_load_n(slot, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(slot, &old, next(old), true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED)) {
    }
    return held(old);
  } else {
    const Bits old = load<Bits>(address);
    store<Bits>(address, next(old));
    return held(old);
  }
}

template <typename T>
EDGEKERN_INLINE Held<T> compare_and_swap(Address address, Held<T> expected, Held<T> desired) {
  using Bits = SignedLike<Stored<T>>;
  const Bits wanted = bitcast<Bits>(narrow<T>(expected)), next = bitcast<Bits>(narrow<T>(desired));
  const Bits old =
      atomic_update<Bits>(address, [&](Bits now) { return now == wanted ? next : now; });
  return widen<T>(bitcast<Stored<T>>(old));
}

// For checked kernels: whether an access that is not masked off lies in one of these parameters.
template <typename T>
bool in_bounds(const Program& program, std::initializer_list<int> parameters, Address address,
               Bool mask) {
  if (!mask) return true;
  for (const int parameter : parameters) {
    const Extent& extent = program.extents[parameter];
    if (address >= extent.begin && address < extent.end &&
        extent.end - address >= sizeof(Stored<T>)) {
      return true;
    }
  }
  *program.stray = address;
  return false;
}

template <typename T, int N, typename Addresses>
bool in_bounds(const Program& program, std::initializer_list<int> parameters,
               const Addresses& addresses, const Bools<N>& mask) {
  for (int lane = 0; lane < N; ++lane) {
    if (!in_bounds<T>(program, parameters, addresses[lane], mask[lane])) return false;
  }
  return true;
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
