// Accesses of up to 16 bytes to global and shared memory. A place in shared memory is an offset.
//
// Masks are predicates, not branches, so that all of a thread's loads can be in flight at once.
#pragma once

#include "cuda/scalar.h"

namespace edgekern::gpu {

template <typename T>
EDGEKERN_DEVICE Packed<T, 1> pack_one(Held<T> x) {
  return pack<T, 1>(&x);
}

// Operand `mask` says whether `access` happens.
#define EDGEKERN_MASKED(mask, access) \
  "{ .reg .pred p; setp.ne.b32 p, %" #mask ", 0; @p " access "; }"

// Gives `other` if the mask is false.
template <typename T, int N>
EDGEKERN_DEVICE Packed<T, N> load_global(Address address, Bool mask, Packed<T, N> other = {}) {
  constexpr int kBytes = sizeof other;
  const int32_t on = mask;
  uint32_t w[4] = {};
  memcpy(w, &other, kBytes);
  if constexpr (kBytes == 16) {
    asm volatile(EDGEKERN_MASKED(5, "ld.global.v4.b32 {%0, %1, %2, %3}, [%4]")
                 : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3])
                 : "l"(address), "r"(on)
                 : "memory");
  } else if constexpr (kBytes == 8) {
    asm volatile(EDGEKERN_MASKED(3, "ld.global.v2.b32 {%0, %1}, [%2]")
                 : "+r"(w[0]), "+r"(w[1])
                 : "l"(address), "r"(on)
                 : "memory");
  } else {
#define EDGEKERN_LOAD(type)                                      \
  asm volatile(EDGEKERN_MASKED(2, "ld.global." type " %0, [%1]") \
               : "+r"(w[0])                                      \
               : "l"(address), "r"(on)                           \
               : "memory")
    if constexpr (kBytes == 4) EDGEKERN_LOAD("u32");
    if constexpr (kBytes == 2) EDGEKERN_LOAD("u16");
    if constexpr (kBytes == 1) EDGEKERN_LOAD("u8");
#undef EDGEKERN_LOAD
  }
  memcpy(&other, w, kBytes);
  return other;
}

template <typename T, int N>
EDGEKERN_DEVICE void store_global(Address address, Bool mask, Packed<T, N> values) {
  constexpr int kBytes = sizeof values;
  const int32_t on = mask;
  uint32_t w[4] = {};
  memcpy(w, &values, kBytes);
#define EDGEKERN_STORE(access, ...)                    \
  asm volatile(EDGEKERN_MASKED(1, "st.global." access) \
               :                                       \
               : "l"(address), "r"(on), __VA_ARGS__    \
               : "memory")
  if constexpr (kBytes == 16) {
    EDGEKERN_STORE("v4.b32 [%0], {%2, %3, %4, %5}", "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));
  }
  if constexpr (kBytes == 8) EDGEKERN_STORE("v2.b32 [%0], {%2, %3}", "r"(w[0]), "r"(w[1]));
  if constexpr (kBytes == 4) EDGEKERN_STORE("u32 [%0], %2", "r"(w[0]));
  if constexpr (kBytes == 2) EDGEKERN_STORE("u16 [%0], %2", "r"(w[0]));
  if constexpr (kBytes == 1) EDGEKERN_STORE("u8 [%0], %2", "r"(w[0]));
#undef EDGEKERN_STORE
}

#undef EDGEKERN_MASKED

EDGEKERN_DEVICE char* shared_memory() {
  extern __shared__ __align__(1024) char edgekern_tiles[];
  return edgekern_tiles;
}

// As instructions on shared memory take it.
EDGEKERN_DEVICE uint32_t shared_address(int32_t offset) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(shared_memory())) + offset;
}

template <typename T, int N>
EDGEKERN_DEVICE Packed<T, N> load_shared(int32_t offset) {
  return *reinterpret_cast<const Packed<T, N>*>(shared_memory() + offset);
}

template <typename T, int N>
EDGEKERN_DEVICE void store_shared(int32_t offset, Packed<T, N> values) {
  *reinterpret_cast<Packed<T, N>*>(shared_memory() + offset) = values;
}

// Starts to copy 4, 8 or 16 bytes to shared memory. If the mask is false, they are zeros.
template <int kBytes>
EDGEKERN_DEVICE void copy_async(int32_t offset, Address source, Bool mask) {
  const uint32_t target = shared_address(offset), size = mask ? kBytes : 0;
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(target), "l"(source), "r"(size)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;"
                 :
                 : "r"(target), "l"(source), "r"(size), "n"(kBytes)
                 : "memory");
  }
}

// Makes one group of the copies that this thread has started since the last.
EDGEKERN_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all of this thread's groups but the latest kPending.
template <int kPending>
EDGEKERN_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(kPending) : "memory");
}

}  // namespace edgekern::gpu
