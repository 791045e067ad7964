// Which instruction set the including file is compiled for.
//
// The compiler's flags decide, unless one of EDGEKERN_SIMD_GENERIC, EDGEKERN_SIMD_AVX2,
// EDGEKERN_SIMD_AVX512, EDGEKERN_SIMD_NEON and EDGEKERN_SIMD_HELIUM is defined. All of simd/ lives
// in a namespace named EDGEKERN_SIMD_ISA, so the linker never swaps one instruction set's inline
// function for another's.
#pragma once

#if defined(EDGEKERN_SIMD_GENERIC) || defined(EDGEKERN_SIMD_AVX2) || \
    defined(EDGEKERN_SIMD_AVX512) || defined(EDGEKERN_SIMD_NEON) || defined(EDGEKERN_SIMD_HELIUM)
#elif defined(__AVX512F__)
#define EDGEKERN_SIMD_AVX512
#elif defined(__AVX2__) && defined(__FMA__)
#define EDGEKERN_SIMD_AVX2
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define EDGEKERN_SIMD_NEON
#elif defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2)
#define EDGEKERN_SIMD_HELIUM
#else
#define EDGEKERN_SIMD_GENERIC
#endif

#if defined(EDGEKERN_SIMD_AVX512)
#include "simd/x86_intrinsics.h"
#define EDGEKERN_SIMD_ISA avx512
#define EDGEKERN_SIMD_LANES 16
#elif defined(EDGEKERN_SIMD_AVX2)
#include "simd/x86_intrinsics.h"
#define EDGEKERN_SIMD_ISA avx2
#define EDGEKERN_SIMD_LANES 8
#elif defined(EDGEKERN_SIMD_NEON)
#include <arm_neon.h>
#define EDGEKERN_SIMD_ISA neon
#define EDGEKERN_SIMD_LANES 4
#elif defined(EDGEKERN_SIMD_HELIUM)
#include <arm_mve.h>
#define EDGEKERN_SIMD_ISA helium
#define EDGEKERN_SIMD_LANES 4
#else
#define EDGEKERN_SIMD_ISA generic
#define EDGEKERN_SIMD_LANES 1
#endif

// Arrays of vectors stay in registers only when inlined and unrolled, at -Os too.
#define EDGEKERN_INLINE inline __attribute__((always_inline))
#define EDGEKERN_INLINE_LAMBDA __attribute__((always_inline))
#define EDGEKERN_UNROLL _Pragma("GCC unroll 16")
