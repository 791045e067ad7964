// The AVX-512 intrinsics that the kernels use, lane by lane, for processors that lack them.
#pragma once

// Without optimisation, GCC has some of these names as macros, which the last lines replace.
#pragma GCC system_header

#define EDGEKERN_SIMD_AVX512
#include "simd/target.h"

#define EDGEKERN_EMULATED static __attribute__((noinline, unused))

EDGEKERN_EMULATED __m512 emulated_fmadd_ps(__m512 a, __m512 b, __m512 c) {
  for (int i = 0; i < 16; ++i) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return c;
}

EDGEKERN_EMULATED __mmask16 emulated_test_epi32_mask(__m512i a, __m512i b) {
  __mmask16 mask = 0;
  for (int i = 0; i < 16; ++i) mask |= ((((__v16si)a)[i] & ((__v16si)b)[i]) != 0) << i;
  return mask;
}

EDGEKERN_EMULATED __m512 emulated_mask_i32gather_ps(__m512 rest, __mmask16 mask, __m512i offsets,
                                                    const void* base, long scale) {
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) rest[i] = *(const float*)((const char*)base + ((__v16si)offsets)[i] * scale);
  }
  return rest;
}

EDGEKERN_EMULATED __m512 emulated_maskz_loadu_ps(__mmask16 mask, const void* from) {
  __m512 lanes = {};
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) lanes[i] = ((const float*)from)[i];
  }
  return lanes;
}

EDGEKERN_EMULATED void emulated_mask_storeu_ps(void* to, __mmask16 mask, __m512 lanes) {
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) ((float*)to)[i] = lanes[i];
  }
}

EDGEKERN_EMULATED __m512 emulated_maskz_max_ps(__mmask16 mask, __m512 a, __m512 b) {
  for (int i = 0; i < 16; ++i) a[i] = !(mask >> i & 1) ? 0 : a[i] > b[i] ? a[i] : b[i];
  return a;
}

EDGEKERN_EMULATED __m512 emulated_maskz_min_ps(__mmask16 mask, __m512 a, __m512 b) {
  for (int i = 0; i < 16; ++i) a[i] = !(mask >> i & 1) ? 0 : a[i] < b[i] ? a[i] : b[i];
  return a;
}

EDGEKERN_EMULATED __m512 emulated_maskz_sqrt_ps(__mmask16 mask, __m512 x) {
  for (int i = 0; i < 16; ++i) x[i] = mask >> i & 1 ? __builtin_sqrtf(x[i]) : 0;
  return x;
}

EDGEKERN_EMULATED __m512d emulated_maskz_insertf64x4(__mmask8 mask, __m512d x, __m256d half,
                                                     int at) {
  for (int i = 0; i < 8; ++i) x[i] = !(mask >> i & 1) ? 0 : i / 4 == at ? half[i % 4] : x[i];
  return x;
}

// The lanes of `from` as `From`s, each converted by `expression` of `x` to a `To`.
#define EDGEKERN_CONVERSION(name, Result, To, Source, From, expression) \
  EDGEKERN_EMULATED Result name(__mmask16 mask, Source from, int = 0) { \
    From in[16];                                                        \
    To out[16];                                                         \
    __builtin_memcpy(in, &from, sizeof in);                             \
    for (int i = 0; i < 16; ++i) {                                      \
      const From x = in[i];                                             \
      out[i] = mask >> i & 1 ? static_cast<To>(expression) : 0;         \
    }                                                                   \
    Result result;                                                      \
    __builtin_memcpy(&result, out, sizeof out);                         \
    return result;                                                      \
  }
EDGEKERN_CONVERSION(emulated_maskz_cvtepi8_epi32, __m512i, int, __m128i, signed char, x)
EDGEKERN_CONVERSION(emulated_maskz_cvtepu8_epi32, __m512i, int, __m128i, unsigned char, x)
EDGEKERN_CONVERSION(emulated_maskz_cvtepi16_epi32, __m512i, int, __m256i, short, x)
EDGEKERN_CONVERSION(emulated_maskz_cvtepu16_epi32, __m512i, int, __m256i, unsigned short, x)
EDGEKERN_CONVERSION(emulated_maskz_cvtepi32_epi8, __m128i, signed char, __m512i, int, x)
EDGEKERN_CONVERSION(emulated_maskz_cvtepi32_epi16, __m256i, short, __m512i, int, x)
EDGEKERN_CONVERSION(emulated_maskz_cvtph_ps, __m512, float, __m256i, unsigned short, _cvtsh_ss(x))
EDGEKERN_CONVERSION(emulated_maskz_cvtps_ph, __m256i, unsigned short, __m512, float,
                    _cvtss_sh(x, 0))

#define _mm512_fmadd_ps emulated_fmadd_ps
#define _mm512_test_epi32_mask emulated_test_epi32_mask
#define _mm512_mask_i32gather_ps emulated_mask_i32gather_ps
#define _mm512_maskz_loadu_ps emulated_maskz_loadu_ps
#define _mm512_mask_storeu_ps emulated_mask_storeu_ps
#define _mm512_maskz_max_ps emulated_maskz_max_ps
#define _mm512_maskz_min_ps emulated_maskz_min_ps
#define _mm512_maskz_sqrt_ps emulated_maskz_sqrt_ps
#define _mm512_maskz_insertf64x4 emulated_maskz_insertf64x4
#define _mm512_maskz_cvtepi8_epi32 emulated_maskz_cvtepi8_epi32
#define _mm512_maskz_cvtepu8_epi32 emulated_maskz_cvtepu8_epi32
#define _mm512_maskz_cvtepi16_epi32 emulated_maskz_cvtepi16_epi32
#define _mm512_maskz_cvtepu16_epi32 emulated_maskz_cvtepu16_epi32
#define _mm512_maskz_cvtepi32_epi8 emulated_maskz_cvtepi32_epi8
#define _mm512_maskz_cvtepi32_epi16 emulated_maskz_cvtepi32_epi16
#define _mm512_maskz_cvtph_ps emulated_maskz_cvtph_ps
#define _mm512_maskz_cvtps_ph emulated_maskz_cvtps_ph
