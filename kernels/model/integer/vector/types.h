// Vectors of integers, and what each instruction set defines for them in a header of its own:
//
//   multiply_high(a, b)     of each lane. Those of `b` are even.
//   widened(codes)          int8 to int32
//   rounded(reals)          to the nearest integer, and halves to even
//   narrowed(a, b, c, d)    int32 to int8, saturating
//   compacted<Kept>(lanes)  the first bytes of each lane, side by side
//   Products<HasDot>        see below
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/target.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

constexpr int kLanes = EDGEKERN_SIMD_LANES;

template <typename T, int Count>
struct VectorOf {
  typedef T Type __attribute__((vector_size(Count * sizeof(T))));
};
template <typename T, int Count>
using Vector = typename VectorOf<T, Count>::Type;
template <int Count>
using Bytes = Vector<int8_t, Count>;
using Ints = Vector<int32_t, kLanes>;
using Reals = Vector<float, kLanes>;

// From any address. What it does not read is zero.
template <typename T, size_t Size = sizeof(T)>
EDGEKERN_INLINE T load(const void* from) {
  T value{};
  __builtin_memcpy(&value, from, Size);
  return value;
}

// Sums of products, with or without an instruction for the dot product of bytes. An `Operand` has
// `kGroup` elements for each lane of the sums.
//
//   Element                     how inputs are staged. An unsigned one is 128 more than the code.
//   broadcast(at)               one group of inputs, for every lane
//   weights(at)                 a group of int8 for each lane
//   add(sums, inputs, weights)
//   interleave(taps)            from an operand of channels for each tap, to a group of taps for
//                               each channel. On x86, that happens within each 16 bytes.
//   deinterleaved(values)       the codes of those channels, in their first order
template <bool HasDot>
struct Products;

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
