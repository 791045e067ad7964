// Atomic operations on global memory. Each gives what memory held. Only fence() orders them.
#pragma once

#include "cuda/scalar.h"

namespace edgekern::gpu {

EDGEKERN_DEVICE void fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

// CUDA's atomics know `long long`, which is not int64_t.
template <typename T>
using AtomicBits = std::conditional_t<sizeof(T) == 8, unsigned long long, Bits<sizeof(T)>>;
template <typename T>
using AtomicInteger =
    std::conditional_t<std::is_signed_v<T>, std::make_signed_t<AtomicBits<T>>, AtomicBits<T>>;

template <typename T>
EDGEKERN_DEVICE T* global_pointer(Address address) {
  return static_cast<T*>(__cvta_global_to_generic(address));
}

// Compares bits.
template <typename T>
EDGEKERN_DEVICE Held<T> compare_and_swap(Address address, Held<T> expected, Held<T> desired) {
  using Word = AtomicBits<Stored<T>>;
  const Word old = atomicCAS(global_pointer<Word>(address), bitcast<Word>(narrow<T>(expected)),
                             bitcast<Word>(narrow<T>(desired)));
  return widen<T>(bitcast<Stored<T>>(old));
}

// For what has no instruction on every card.
template <typename T, typename Update>
EDGEKERN_DEVICE Held<T> atomic_update(Address address, const Update& update) {
  using Word = AtomicBits<Stored<T>>;
  Word* const place = global_pointer<Word>(address);
  for (Word seen = *static_cast<volatile Word*>(place);;) {
    const Held<T> old = widen<T>(bitcast<Stored<T>>(seen));
    const Word found = atomicCAS(place, seen, bitcast<Word>(narrow<T>(update(old))));
    if (found == seen) return old;
    seen = found;
  }
}

#define EDGEKERN_DEFINE(name, function)                                           \
  template <typename T>                                                           \
  EDGEKERN_DEVICE T name(Address address, T x) {                                  \
    using Word = AtomicBits<T>;                                                   \
    return bitcast<T>(function(global_pointer<Word>(address), bitcast<Word>(x))); \
  }
EDGEKERN_DEFINE(atomic_and, atomicAnd)
EDGEKERN_DEFINE(atomic_or, atomicOr)
EDGEKERN_DEFINE(atomic_xor, atomicXor)
EDGEKERN_DEFINE(atomic_exchange, atomicExch)
#undef EDGEKERN_DEFINE

#define EDGEKERN_DEFINE(name, function, pick)                                          \
  template <typename T>                                                                \
  EDGEKERN_DEVICE T name(Address address, T x) {                                       \
    if constexpr (std::is_integral_v<T>) {                                             \
      return function(global_pointer<AtomicInteger<T>>(address), AtomicInteger<T>{x}); \
    } else {                                                                           \
      return atomic_update<T>(address, [x](T old) { return pick(old, x); });           \
    }                                                                                  \
  }
EDGEKERN_DEFINE(atomic_min, atomicMin, minimum)
EDGEKERN_DEFINE(atomic_max, atomicMax, maximum)
#undef EDGEKERN_DEFINE

template <typename T>
EDGEKERN_DEVICE Held<T> atomic_add(Address address, Held<T> x) {
  if constexpr (std::is_same_v<T, F16>) {
    uint16_t old;
    asm volatile("atom.global.add.noftz.f16 %0, [%1], %2;"
                 : "=h"(old)
                 : "l"(address), "h"(narrow<T>(x))
                 : "memory");
    return widen<T>(old);
  } else if constexpr (std::is_same_v<T, BF16>) {
    return atomic_update<T>(address, [x](float old) { return old + x; });
  } else {
    using Word = std::conditional_t<std::is_integral_v<T>, AtomicBits<T>, T>;
    return static_cast<T>(atomicAdd(global_pointer<Word>(address), static_cast<Word>(x)));
  }
}

}  // namespace edgekern::gpu
