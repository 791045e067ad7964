// The steps of a matrix product.
#pragma once

#include "cuda/tile/memory.h"

namespace edgekern::gpu {

template <typename Sum, typename T>
EDGEKERN_DEVICE void multiply_add(Sum& sum, T a, T b) {
  if constexpr (std::is_integral_v<Sum>) {
    sum = add(sum, mul<Sum>(a, b));
  } else {
    sum = math::fma<Sum>(a, b, sum);
  }
}

// A lane's part of 16 by 16 elements of 16 bits: two neighbours from each of four 8 by 8 matrices.
struct Fragment {
  uint32_t words[4];
};

// Lanes 8i to 8i + 7 give the places in shared memory of the rows of matrix i.
template <bool kTransposed>
EDGEKERN_DEVICE Fragment load_fragment(int32_t offset) {
  Fragment f;
#define EDGEKERN_LOAD(form)                                                               \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(f.words[0]), "=r"(f.words[1]), "=r"(f.words[2]), "=r"(f.words[3])   \
               : "r"(shared_address(offset))                                              \
               : "memory")
  if constexpr (kTransposed) {
    EDGEKERN_LOAD(".trans");
  } else {
    EDGEKERN_LOAD("");
  }
#undef EDGEKERN_LOAD
  return f;
}

template <typename T>
EDGEKERN_DEVICE Fragment pack_fragment(const float* values) {
  return bitcast<Fragment>(pack<T, 8>(values));
}

// Adds the product of `a` and the left or the right half of `b` to 16 by 8 sums.
template <typename T>
EDGEKERN_DEVICE void mma(const Fragment& a, const Fragment& b, int half, float& c0, float& c1,
                         float& c2, float& c3) {
#define EDGEKERN_MMA(type)                                                           \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                \
               ".f32 "                                                               \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"     \
               : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)                              \
               : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), \
                 "r"(b.words[2 * half]), "r"(b.words[2 * half + 1]))
  if constexpr (std::is_same_v<T, F16>) {
    EDGEKERN_MMA("f16");
  } else {
    EDGEKERN_MMA("bf16");
  }
#undef EDGEKERN_MMA
}

}  // namespace edgekern::gpu
