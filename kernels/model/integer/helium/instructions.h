// The Helium instructions that integer layers use. They are assembly, and volatile, so that they
// come out as written: with intrinsics, GCC misses addressing modes and reorders until it spills.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "simd/target.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// One of the eight vector registers. Each instruction says what its lanes are.
typedef int32_t Vector __attribute__((vector_size(16)));
constexpr int kVectorBytes = sizeof(Vector);

template <typename Body, int... I>
EDGEKERN_INLINE void repeat(const Body& body, std::integer_sequence<int, I...>) {
  (body(std::integral_constant<int, I>{}), ...);
}

// Calls body(i) for each i below `Count`, as a constant that an instruction can hold.
template <int Count, typename Body>
EDGEKERN_INLINE void repeat(const Body& body) {
  repeat(body, std::make_integer_sequence<int, Count>{});
}

// Loads and stores move their pointer on by `Step` elements, for free if an instruction holds that.
constexpr int free_step(int step) { return -128 < step && step < 128 ? step : 0; }

#define EDGEKERN_LOAD(name, Element, instruction, base)                     \
  template <int Step = 0>                                                   \
  EDGEKERN_INLINE Vector name(const Element*& from) {                       \
    Vector vector;                                                          \
    asm volatile(instruction " %q0, [%1], %2"                               \
                 : "=w"(vector), "+" base(from)                             \
                 : "n"(free_step(Step) * static_cast<int>(sizeof(Element))) \
                 : "memory");                                               \
    from += Step - free_step(Step);                                         \
    return vector;                                                          \
  }
EDGEKERN_LOAD(load, int8_t, "vldrb.u8", "r")
EDGEKERN_LOAD(load, int32_t, "vldrw.u32", "r")
EDGEKERN_LOAD(load, float, "vldrw.u32", "r")
// Eight or four bytes, each widened to a lane.
EDGEKERN_LOAD(load_as_s16, int8_t, "vldrb.s16", "l")
EDGEKERN_LOAD(load_as_s32, int8_t, "vldrb.s32", "l")
#undef EDGEKERN_LOAD

#define EDGEKERN_STORE(name, instruction, base)           \
  template <int Step = 0>                                 \
  EDGEKERN_INLINE void name(Vector vector, int8_t*& to) { \
    asm volatile(instruction " %q1, [%0], %2"             \
                 : "+" base(to)                           \
                 : "w"(vector), "n"(free_step(Step))      \
                 : "memory");                             \
    to += Step - free_step(Step);                         \
  }
EDGEKERN_STORE(store, "vstrb.8", "r")
// The lowest byte of each lane.
EDGEKERN_STORE(store_from_s16, "vstrb.16", "l")
EDGEKERN_STORE(store_from_s32, "vstrb.32", "l")
#undef EDGEKERN_STORE

// Two words, `Offset` words after `to`.
template <int Offset>
EDGEKERN_INLINE void store_pair_at(int32_t first, int32_t second, int32_t* to) {
  asm volatile("strd %1, %2, [%0, %3]"
               :
               : "r"(to), "r"(first), "r"(second), "n"(4 * Offset)
               : "memory");
}

EDGEKERN_INLINE void append_pair(int32_t first, int32_t second, int32_t*& to) {
  asm volatile("strd %1, %2, [%0], #8" : "+&r"(to) : "r"(first), "r"(second) : "memory");
}

// The lowest byte of each lane goes to to[offsets[lane]].
EDGEKERN_INLINE void scatter_from_s32(Vector vector, int8_t* to, Vector offsets) {
  asm volatile("vstrb.32 %q0, [%1, %q2]" : : "w"(vector), "r"(to), "w"(offsets) : "memory");
}

EDGEKERN_INLINE Vector add_s32(Vector a, int32_t b) {
  asm volatile("vadd.i32 %q0, %q0, %1" : "+w"(a) : "r"(b));
  return a;
}

// Moves four addresses on by `Step` bytes, and gives the words there.
template <int Step>
EDGEKERN_INLINE Vector gather_next(Vector& addresses) {
  constexpr int kFree = 4 * free_step(Step / 4);
  if constexpr (kFree != Step) addresses = add_s32(addresses, Step);
  Vector words;
  asm volatile("vldrw.u32 %q0, [%q1, %2]!" : "=&w"(words), "+w"(addresses) : "n"(kFree) : "memory");
  return words;
}

// Writes a[0], b[0], c[0], d[0], a[1], ... for 16 bytes of each, and moves `to` past them.
EDGEKERN_INLINE void interleave(const int8_t* a, const int8_t* b, const int8_t* c, const int8_t* d,
                                int8_t*& to) {
  asm volatile(
      "vldrb.u8 q0, [%1]\n vldrb.u8 q1, [%2]\n vldrb.u8 q2, [%3]\n vldrb.u8 q3, [%4]\n"
      "vst40.8 {q0, q1, q2, q3}, [%0]\n vst41.8 {q0, q1, q2, q3}, [%0]\n"
      "vst42.8 {q0, q1, q2, q3}, [%0]\n vst43.8 {q0, q1, q2, q3}, [%0]!"
      : "+r"(to)
      : "r"(a), "r"(b), "r"(c), "r"(d)
      : "q0", "q1", "q2", "q3", "memory");
}

// In the next three, the loop instructions switch off the lanes past `count`, which is above 0.

EDGEKERN_INLINE void copy(const int8_t* from, int8_t* to, ptrdiff_t count) {
  asm volatile("dlstp.8 lr, %2\n 1: vldrb.u8 q0, [%0], #16\n vstrb.8 q0, [%1], #16\n letp lr, 1b"
               : "+&r"(from), "+&r"(to)
               : "r"(count)
               : "q0", "lr", "memory");
}

EDGEKERN_INLINE void fill(Vector bytes, int8_t* to, ptrdiff_t count) {
  asm volatile("dlstp.8 lr, %2\n 1: vstrb.8 %q1, [%0], #16\n letp lr, 1b"
               : "+&r"(to)
               : "w"(bytes), "r"(count)
               : "lr", "memory");
}

// For at most eight lanes.
EDGEKERN_INLINE void store_some_from_s16(Vector vector, int8_t* to, ptrdiff_t count) {
  asm volatile("dlstp.16 lr, %2\n 1: vstrb.16 %q1, [%0]\n letp lr, 1b"
               :
               : "l"(to), "w"(vector), "r"(count)
               : "lr", "memory");
}

// The sum of 16 products of bytes. Only an even register can take one.
EDGEKERN_INLINE int32_t dot(Vector a, Vector b) {
  int32_t sum;
  asm volatile("vmladav.s8 %0, %q1, %q2" : "=Te"(sum) : "w"(a), "w"(b));
  return sum;
}

// Starts or adds to one of six running sums. Each has its own register: left to choose, GCC gives
// even ones to pointers, and then moves sums in and out of the others.
template <int Slot, bool IsFirst>
EDGEKERN_INLINE void add_dot(int32_t& sum, Vector a, Vector b) {
#define EDGEKERN_SLOT(slot, name)                                           \
  if constexpr (Slot == slot && IsFirst) {                                  \
    register int32_t held asm(name);                                        \
    asm volatile("vmladav.s8 %0, %q1, %q2" : "=r"(held) : "w"(a), "w"(b));  \
    sum = held;                                                             \
  } else if constexpr (Slot == slot) {                                      \
    register int32_t held asm(name) = sum;                                  \
    asm volatile("vmladava.s8 %0, %q1, %q2" : "+r"(held) : "w"(a), "w"(b)); \
    sum = held;                                                             \
  }
  EDGEKERN_SLOT(0, "r12")
  EDGEKERN_SLOT(1, "r10")
  EDGEKERN_SLOT(2, "r8")
  EDGEKERN_SLOT(3, "r6")
  EDGEKERN_SLOT(4, "r4")
  EDGEKERN_SLOT(5, "r2")
#undef EDGEKERN_SLOT
}

EDGEKERN_INLINE Vector from_lanes(const int32_t (&lanes)[4]) {
  Vector vector;
  asm volatile("vmov %q0[2], %q0[0], %1, %3\n vmov %q0[3], %q0[1], %2, %4"
               : "=w"(vector)
               : "r"(lanes[0]), "r"(lanes[1]), "r"(lanes[2]), "r"(lanes[3]));
  return vector;
}

// Not volatile, so that they leave loops.
#define EDGEKERN_SPLAT(name, Scalar, instruction)            \
  EDGEKERN_INLINE Vector name(Scalar value) {                \
    Vector vector;                                           \
    asm(instruction " %q0, %1" : "=w"(vector) : "r"(value)); \
    return vector;                                           \
  }
EDGEKERN_SPLAT(splat_s8, int32_t, "vdup.8")
EDGEKERN_SPLAT(splat_s16, int32_t, "vdup.16")
EDGEKERN_SPLAT(splat_s32, int32_t, "vdup.32")
EDGEKERN_SPLAT(splat_f32, float, "vdup.32")
#undef EDGEKERN_SPLAT

#define EDGEKERN_UNARY(name, instruction)                          \
  EDGEKERN_INLINE Vector name(Vector a) {                          \
    Vector result;                                                 \
    asm volatile(instruction " %q0, %q1" : "=w"(result) : "w"(a)); \
    return result;                                                 \
  }
EDGEKERN_UNARY(widen_even_s16, "vmovlb.s16")
EDGEKERN_UNARY(widen_odd_s16, "vmovlt.s16")
// Into the lower byte of each lane.
EDGEKERN_UNARY(saturate_s16, "vqmovnb.s16")
// To int32, with halves to even.
EDGEKERN_UNARY(round_f32, "vcvtn.s32.f32")
#undef EDGEKERN_UNARY

#define EDGEKERN_BINARY(name, instruction)                                      \
  EDGEKERN_INLINE Vector name(Vector a, Vector b) {                             \
    Vector result;                                                              \
    asm volatile(instruction " %q0, %q1, %q2" : "=w"(result) : "w"(a), "w"(b)); \
    return result;                                                              \
  }
EDGEKERN_BINARY(add_s16, "vadd.i16")
EDGEKERN_BINARY(add_s32, "vadd.i32")
EDGEKERN_BINARY(max_s16, "vmax.s16")
EDGEKERN_BINARY(min_s16, "vmin.s16")
EDGEKERN_BINARY(multiply_even_s16, "vmullb.s16")
EDGEKERN_BINARY(multiply_odd_s16, "vmullt.s16")
EDGEKERN_BINARY(multiply_high_s32, "vmulh.s32")
EDGEKERN_BINARY(multiply_f32, "vmul.f32")
// These two pass over NaN.
EDGEKERN_BINARY(max_f32, "vmaxnm.f32")
EDGEKERN_BINARY(min_f32, "vminnm.f32")
#undef EDGEKERN_BINARY

// a * b + c
EDGEKERN_INLINE Vector multiply_add_s32(Vector a, Vector b, int32_t c) {
  asm volatile("vmlas.s32 %q0, %q1, %2" : "+w"(a) : "w"(b), "r"(c));
  return a;
}

EDGEKERN_INLINE Vector multiply_add_s32(Vector a, int32_t b, Vector c) {
  asm volatile("vmla.s32 %q0, %q1, %2" : "+w"(c) : "w"(a), "r"(b));
  return c;
}

// To the right, with halves rounded up, if `left` is negative.
EDGEKERN_INLINE Vector shift_s32(Vector a, int32_t left) {
  asm volatile("vrshl.s32 %q0, %1" : "+w"(a) : "r"(left));
  return a;
}

// Shifts right with halves rounded up, and saturates into the lower half of each lane. `Right` is
// `right`, or 0 if that is known only at run time. There is a shift that rounds down, but GNU as
// 2.40 encodes it as this one. So offsets are taken without the half that they hold for rounding.
template <int Right>
EDGEKERN_INLINE Vector narrow_s32(Vector a, int32_t right) {
  if constexpr (0 < Right && Right <= 16) {
    asm volatile("vqrshrnb.s32 %q0, %q0, %1" : "+w"(a) : "n"(Right));
  } else {
    a = shift_s32(a, -right);
    asm volatile("vqmovnb.s32 %q0, %q0" : "+w"(a));
  }
  return a;
}

// The same, with `odd` in the upper halves.
template <int Right>
EDGEKERN_INLINE Vector narrow_s32(Vector even, Vector odd, int32_t right) {
  even = narrow_s32<Right>(even, right);
  if constexpr (Right > 0) {
    asm volatile("vqrshrnt.s32 %q0, %q1, %2" : "+w"(even) : "w"(odd), "n"(Right));
  } else {
    asm volatile("vqmovnt.s32 %q0, %q1" : "+w"(even) : "w"(shift_s32(odd, -right)));
  }
  return even;
}

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
