// Loads and stores of some lanes only. A lane that is left out touches no memory and loads as 0.
#pragma once

#include "simd/vec.h"

namespace edgekern::simd {
inline namespace EDGEKERN_SIMD_ISA {

// The first `count` lanes, for 0 <= count <= kLanes.
EDGEKERN_INLINE Mask first_lanes(ptrdiff_t count) {
  return Mask::iota() < static_cast<int32_t>(count);
}

// Lane i is base[offsets[i]].
EDGEKERN_INLINE Floats gather_where(Mask mask, const float* base, Vec<int32_t> offsets) {
#if defined(EDGEKERN_SIMD_AVX512)
  const __mmask16 bits = _mm512_test_epi32_mask((__m512i)mask.raw, (__m512i)mask.raw);
  return Floats::from_raw(_mm512_mask_i32gather_ps(__m512{}, bits, (__m512i)offsets.raw, base, 4));
#elif defined(EDGEKERN_SIMD_AVX2)
  return Floats::from_raw(
      _mm256_mask_i32gather_ps(__m256{}, base, (__m256i)offsets.raw, (__m256)mask.raw, 4));
#elif defined(EDGEKERN_SIMD_NEON) || defined(EDGEKERN_SIMD_HELIUM)
  Floats vec = 0.0f;
  EDGEKERN_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    if (mask[lane]) vec.raw[lane] = base[offsets[lane]];
  }
  return vec;
#else
  return mask.raw ? base[offsets.raw] : 0.0f;
#endif
}

// Lane i is from[i].
EDGEKERN_INLINE Floats load_where(Mask mask, const float* from) {
#if defined(EDGEKERN_SIMD_AVX512)
  const __mmask16 bits = _mm512_test_epi32_mask((__m512i)mask.raw, (__m512i)mask.raw);
  return Floats::from_raw(_mm512_maskz_loadu_ps(bits, from));
#elif defined(EDGEKERN_SIMD_AVX2)
  return Floats::from_raw(_mm256_maskload_ps(from, (__m256i)mask.raw));
#elif defined(EDGEKERN_SIMD_HELIUM)
  return Floats::from_raw(vldrwq_z_f32(from, vcmpneq_n_s32((int32x4_t)mask.raw, 0)));
#else
  return all(mask) ? Floats::load(from) : gather_where(mask, from, Mask::iota());
#endif
}

// The functions below move min(count, kLanes) lanes, for count >= 1.

EDGEKERN_INLINE Floats load_some(const float* from, ptrdiff_t count) {
  if (kLanes == 1 || count >= kLanes) return Floats::load(from);
#if defined(EDGEKERN_SIMD_AVX512)
  // A masked access pays for each cache line that the whole vector would touch.
  if (__builtin_constant_p(count) && count == 8) {
    const auto half = (__m256d)_mm256_loadu_ps(from);
    return Floats::from_raw((__m512)_mm512_maskz_insertf64x4(0xff, __m512d{}, half, 0));
  }
#endif
#if defined(EDGEKERN_SIMD_HELIUM)
  return Floats::from_raw(vldrwq_z_f32(from, vctp32q(static_cast<uint32_t>(count))));
#else
  return load_where(first_lanes(count), from);
#endif
}

EDGEKERN_INLINE void store_some(Floats vec, float* to, ptrdiff_t count) {
  if (kLanes == 1 || count >= kLanes) return vec.store(to);
#if defined(EDGEKERN_SIMD_AVX512)
  if (__builtin_constant_p(count) && count == 8) return void(__builtin_memcpy(to, &vec.raw, 32));
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1u << count) - 1), vec.raw);
#elif defined(EDGEKERN_SIMD_AVX2)
  _mm256_maskstore_ps(to, (__m256i)first_lanes(count).raw, vec.raw);
#else
  // Helium has a masked store, but GCC 12.2 takes it to overwrite all four lanes.
  EDGEKERN_UNROLL
  for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) to[lane] = vec[lane];
  }
#endif
}

// With a stride of 0, every lane gets the value.
EDGEKERN_INLINE Floats load_strided(const float* from, ptrdiff_t stride, ptrdiff_t count) {
  if (kLanes == 1 || stride == 0) return *from;
  if (stride == 1) return load_some(from, count);
  float lanes[kLanes] = {};
  for (int lane = 0; lane < kLanes && lane < count; ++lane) lanes[lane] = from[lane * stride];
  return Floats::load(lanes);
}

EDGEKERN_INLINE void store_strided(Floats vec, float* to, ptrdiff_t stride, ptrdiff_t count) {
  if (kLanes == 1 || stride == 1) return store_some(vec, to, count);
  float lanes[kLanes];
  vec.store(lanes);
  for (int lane = 0; lane < kLanes && lane < count; ++lane) to[lane * stride] = lanes[lane];
}

// Calls step(index, lanes) over [0, count): whole vectors, then at most one partial vector.
// Once inlined, the first loop's `lanes` is a constant, so load_some and store_some cost nothing.
template <typename Step>
EDGEKERN_INLINE void for_each_vector(ptrdiff_t count, const Step& step) {
  ptrdiff_t index = 0;
  for (; index + kLanes <= count; index += kLanes) step(index, ptrdiff_t{kLanes});
  if (kLanes > 1 && index < count) step(index, (count - index) & (kLanes - 1));
}

// to[i] = function(from[i]), a vector at a time. The two may be the same memory.
template <typename Function>
EDGEKERN_INLINE void map_line(const float* from, float* to, ptrdiff_t count,
                              const Function& function) {
  for_each_vector(count, [&](ptrdiff_t index, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    store_some(function(load_some(from + index, lanes)), to + index, lanes);
  });
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
