// Matrix products by four warps together, with wgmma. Only a build for sm_90a has them.
#pragma once

#include "cuda/tile/dot.h"

#ifndef __CUDA_ARCH_FEAT_SM90_ALL
#define EDGEKERN_WARPGROUPS 0
#else
#define EDGEKERN_WARPGROUPS 1

namespace edgekern::gpu {

// A factor in shared memory, from some corner on. It lies in panels of swizzled rows, which run
// along the summed axis unless it is transposed.
template <int kRowBytes, int kPanelBytes, bool kIsTransposed>
struct Panels {
  static constexpr int kTransposed = kIsTransposed;
  uint64_t descriptor;

  EDGEKERN_DEVICE explicit Panels(int32_t offset) {
    // In units of 16 bytes: the start, the step to the next panel, and the step of eight rows.
    constexpr uint64_t kSwizzle = kRowBytes == 128 ? 1 : kRowBytes == 64 ? 2 : 3;
    constexpr uint64_t kPanel = kTransposed ? kPanelBytes / 16 : 0, kRows = 8 * kRowBytes / 16;
    const uint32_t start = (shared_address(0) >> 4 & 0x3fff) + (static_cast<uint32_t>(offset) >> 4);
    descriptor = start | kPanel << 16 | kRows << 32 | kSwizzle << 62;
  }
};

// Call it after stores to a factor, or the wait for its copies, and before the barrier.
EDGEKERN_DEVICE void show_to_warpgroups() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// These keep the compiler from moving work on registers to where the tensor cores have them.
EDGEKERN_DEVICE Fragment pinned(Fragment fragment) {
#pragma unroll
  for (uint32_t& word : fragment.words) asm volatile("" : "+r"(word) : : "memory");
  return fragment;
}

template <int N>
EDGEKERN_DEVICE void pin(float (&sums)[N]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum) : : "memory");
}

template <int N>
EDGEKERN_DEVICE void begin_products(float (&sums)[N]) {
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

EDGEKERN_DEVICE void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int N>
EDGEKERN_DEVICE void wait_for_products(float (&sums)[N]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sums);
}

// The sums of 16 to 256 columns, as an instruction names them and as its operands.
#define EDGEKERN_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define EDGEKERN_NAMES_32 EDGEKERN_NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define EDGEKERN_NAMES_64                                        \
  EDGEKERN_NAMES_32                                              \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27" \
  ", %28, %29, %30, %31"
#define EDGEKERN_NAMES_128                                       \
  EDGEKERN_NAMES_64                                              \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43" \
  ", %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55" \
  ", %56, %57, %58, %59, %60, %61, %62, %63"
#define EDGEKERN_NAMES_256                                                   \
  EDGEKERN_NAMES_128                                                         \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75"             \
  ", %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87"             \
  ", %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99"             \
  ", %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123" \
  ", %124, %125, %126, %127"
#define EDGEKERN_SUMS_8(i) "+f"(upper[i]), "+f"(upper[i + 1]), "+f"(lower[i]), "+f"(lower[i + 1])
#define EDGEKERN_SUMS_16(i) EDGEKERN_SUMS_8(i), EDGEKERN_SUMS_8(i + 2)
#define EDGEKERN_SUMS_32(i) EDGEKERN_SUMS_16(i), EDGEKERN_SUMS_16(i + 4)
#define EDGEKERN_SUMS_64(i) EDGEKERN_SUMS_32(i), EDGEKERN_SUMS_32(i + 8)
#define EDGEKERN_SUMS_128(i) EDGEKERN_SUMS_64(i), EDGEKERN_SUMS_64(i + 16)
#define EDGEKERN_SUMS_256(i) EDGEKERN_SUMS_128(i), EDGEKERN_SUMS_128(i + 32)

#define EDGEKERN_WGMMA(n, type, factors, ...)                                  \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type \
               " {" EDGEKERN_NAMES_##n "}, " factors ";"                       \
               : EDGEKERN_SUMS_##n(0)                                          \
               : "l"(b.descriptor), "n"(B::kTransposed), __VA_ARGS__)

// i0 to i5 are the numbers of the operands that follow the sums.
#define EDGEKERN_EITHER_FORM(n, type, i0, i1, i2, i3, i4, i5)                                     \
  if constexpr (std::is_same_v<A, Fragment>) {                                                    \
    EDGEKERN_WGMMA(n, type, "{%" #i2 ", %" #i3 ", %" #i4 ", %" #i5 "}, %" #i0 ", 1, 1, 1, %" #i1, \
                   "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]));           \
  } else {                                                                                        \
    EDGEKERN_WGMMA(n, type, "%" #i2 ", %" #i0 ", 1, 1, 1, %" #i3 ", %" #i1, "l"(a.descriptor),    \
                   "n"(A::kTransposed));                                                          \
  }

#define EDGEKERN_CASE(n, ...)                              \
  if constexpr (kColumns == n && std::is_same_v<T, F16>) { \
    EDGEKERN_EITHER_FORM(n, "f16", __VA_ARGS__)            \
  } else if constexpr (kColumns == n) {                    \
    EDGEKERN_EITHER_FORM(n, "bf16", __VA_ARGS__)           \
  }

// Starts to add 64 by 16 of `a` times 16 by kColumns of `b` to this thread's two rows of sums.
template <typename T, int kColumns, typename A, typename B>
EDGEKERN_DEVICE void multiply(const A& a, const B& b, float* upper, float* lower) {
  EDGEKERN_CASE(16, 8, 9, 10, 11, 12, 13)
  EDGEKERN_CASE(32, 16, 17, 18, 19, 20, 21)
  EDGEKERN_CASE(64, 32, 33, 34, 35, 36, 37)
  EDGEKERN_CASE(128, 64, 65, 66, 67, 68, 69)
  EDGEKERN_CASE(256, 128, 129, 130, 131, 132, 133)
}

#undef EDGEKERN_CASE
#undef EDGEKERN_EITHER_FORM
#undef EDGEKERN_WGMMA

}  // namespace edgekern::gpu

#endif
