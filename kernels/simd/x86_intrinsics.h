// The x86 intrinsics that most kernels use: up to AVX2, and AVX-512F.
//
// <immintrin.h> declares those of every extension, which costs GCC about as long as the rest of a
// typical file. Its parts refuse to be included without its guard, so we set that for a moment.
// This is for the versions whose parts we know.
#pragma once

#if !defined(__clang__) && __GNUC__ >= 11 && __GNUC__ <= 15 && !defined(_IMMINTRIN_H_INCLUDED)
#include <smmintrin.h>
#define _IMMINTRIN_H_INCLUDED
// clang-format off
#include <avxintrin.h>
#include <avx2intrin.h>
#ifdef EDGEKERN_SIMD_AVX512
#include <avx512fintrin.h>
#endif
#include <fmaintrin.h>
#include <f16cintrin.h>
// clang-format on
#undef _IMMINTRIN_H_INCLUDED
#else
#include <immintrin.h>
#endif
