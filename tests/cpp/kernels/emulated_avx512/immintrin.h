// The AVX-512 intrinsics that simd/ uses, lane by lane, for processors that lack them.
#pragma once

typedef float __m512 __attribute__((vector_size(64)));
typedef int __m512i __attribute__((vector_size(64)));
typedef unsigned short __mmask16;

#define EDGEKERN_EMULATED static __attribute__((noinline, unused))

EDGEKERN_EMULATED __m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c) {
  for (int i = 0; i < 16; ++i) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return c;
}

EDGEKERN_EMULATED __mmask16 _mm512_test_epi32_mask(__m512i a, __m512i b) {
  __mmask16 mask = 0;
  for (int i = 0; i < 16; ++i) mask |= ((a[i] & b[i]) != 0) << i;
  return mask;
}

EDGEKERN_EMULATED __m512 _mm512_mask_i32gather_ps(__m512 rest, __mmask16 mask, __m512i offsets,
                                                  const void* base, long scale) {
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) rest[i] = *(const float*)((const char*)base + offsets[i] * scale);
  }
  return rest;
}

EDGEKERN_EMULATED __m512 _mm512_maskz_loadu_ps(__mmask16 mask, const void* from) {
  __m512 lanes = {};
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) lanes[i] = ((const float*)from)[i];
  }
  return lanes;
}

EDGEKERN_EMULATED void _mm512_mask_storeu_ps(void* to, __mmask16 mask, __m512 lanes) {
  for (int i = 0; i < 16; ++i) {
    if (mask >> i & 1) ((float*)to)[i] = lanes[i];
  }
}

EDGEKERN_EMULATED __m512 _mm512_maskz_max_ps(__mmask16 mask, __m512 a, __m512 b) {
  for (int i = 0; i < 16; ++i) a[i] = !(mask >> i & 1) ? 0 : a[i] > b[i] ? a[i] : b[i];
  return a;
}

EDGEKERN_EMULATED __m512 _mm512_maskz_min_ps(__mmask16 mask, __m512 a, __m512 b) {
  for (int i = 0; i < 16; ++i) a[i] = !(mask >> i & 1) ? 0 : a[i] < b[i] ? a[i] : b[i];
  return a;
}
