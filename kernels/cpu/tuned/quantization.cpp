#include "cpu/tuned/quantization.h"

#include "cpu/tuned/prelude.h"
#include "tile/floats.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// to[i] = function(from[i], factor, zero), a vector at a time.
template <typename From, typename To, typename Function>
EDGEKERN_INLINE void map_affine(const From* from, ptrdiff_t count, const Affine& affine, To* to,
                                const Function& function) {
  const float *const factors = affine.factors, *const zeros = affine.zeros;
  const bool is_per_element = affine.is_per_element;
  Floats factor = *factors, zero = *zeros;
  if (kLanes > 1 && count < kLanes) {
    const size_t lanes = count & (kLanes - 1);
    if (is_per_element) factor = load_some(factors, count), zero = load_some(zeros, count);
    From some[kLanes] = {};
    To results[kLanes];
    __builtin_memcpy(some, from, lanes * sizeof(From));
    function(Vec<From>::load(some), factor, zero).store(results);
    __builtin_memcpy(to, results, lanes * sizeof(To));
    return;
  }
  ptrdiff_t next = 0;
  if (!kForSize && kLanes > 1 && !is_per_element) {
    const auto map = [&](ptrdiff_t i) EDGEKERN_INLINE_LAMBDA {
      function(Vec<From>::load(from + i), factor, zero).store(to + i);
    };
    // After the first vector, no store straddles two cache lines.
    map(0);
    next = kLanes - reinterpret_cast<uintptr_t>(to) / sizeof(To) % kLanes;
    for (; next + 2 * kLanes <= count; next += 2 * kLanes) map(next), map(next + kLanes);
  }
  // The last vector may overlap the one before it.
  for (; next < count; next += kLanes) {
    const ptrdiff_t i = lesser(next, count - kLanes);
    if (is_per_element) factor = Floats::load(factors + i), zero = Floats::load(zeros + i);
    function(Vec<From>::load(from + i), factor, zero).store(to + i);
  }
}

// GCC would narrow one lane at a time.
template <typename Code>
EDGEKERN_INLINE Vec<Code> narrowed(Vec<int32_t> codes) {
#ifdef EDGEKERN_SIMD_AVX2
  if constexpr (sizeof(Code) == 1) {
    const __m256i bytes = (__m256i)(codes & 0xff).raw;
    const __m128i words =
        _mm_packs_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
    return Vec<Code>::from_raw((typename Vec<Code>::Raw)_mm_packus_epi16(words, words)[0]);
  }
#elif defined(EDGEKERN_SIMD_NEON)
  if constexpr (sizeof(Code) == 1) {
    const uint8x8_t bytes = vreinterpret_u8_s16(vmovn_s32(codes.raw));
    return Vec<Code>::from_raw(
        (typename Vec<Code>::Raw)vget_lane_u32(vreinterpret_u32_u8(vuzp1_u8(bytes, bytes)), 0));
  }
#endif
  return tile::convert<Code>(codes);
}

template <typename Code>
void quantize_to(const float* from, ptrdiff_t count, const Affine& affine, const CodeRange& range,
                 Code* to) {
  constexpr float kBelowInt32Max = 0x1.fffffep30f;
  const float least = static_cast<float>(range.least),
              greatest = static_cast<float>(range.greatest);
  const float high = greatest < kBelowInt32Max ? greatest : kBelowInt32Max;
  const float early = range.rounds_last, late = !range.rounds_last;
  const int32_t top = range.greatest;
  map_affine(from, count, affine, to,
             [=](Floats x, Floats factor, Floats zero) EDGEKERN_INLINE_LAMBDA {
               const Floats code = tile::floats::rint(x * factor + zero * early) + zero * late;
               Vec<int32_t> codes = tile::convert<int32_t>(min(max(code, least), high));
               if constexpr (sizeof(Code) == 4)
                 codes = select(code >= greatest, Vec<int32_t>(top), codes);
               return narrowed<Code>(codes);
             });
}

template <typename Code>
EDGEKERN_INLINE Floats dequantized(Vec<Code> code, Floats factor, Floats zero) {
  return (tile::convert<float>(code) - zero) * factor;
}

template <typename Code>
void dequantize_from(const void* from, ptrdiff_t count, const Affine& affine, float* to) {
  map_affine(static_cast<const Code*>(from), count, affine, to,
             [](Vec<Code> code, Floats factor, Floats zero)
                 EDGEKERN_INLINE_LAMBDA { return dequantized(code, factor, zero); });
}

// A group's last vector spills into the groups after it, which then overwrite that.
template <typename Code>
void dequantize_groups_from(const void* source, ptrdiff_t groups, ptrdiff_t length,
                            const Affine& affine, float* to) {
  const auto* from = static_cast<const Code*>(source);
  const float *factor = affine.factors, *zero = affine.zeros;
  const ptrdiff_t padded = round_up(length, kLanes);
  for (; groups > 0; --groups, from += length, to += length, ++factor, ++zero) {
    if (padded > groups * length) {
      dequantize_from<Code>(from, length, {factor, zero, false}, to);
      continue;
    }
    const Floats factors = *factor, zeros = *zero;
    for (ptrdiff_t i = 0; i < padded; i += kLanes) {
      dequantized(Vec<Code>::load(from + i), factors, zeros).store(to + i);
    }
  }
}

}  // namespace

void quantize_line(const float* from, ptrdiff_t count, const Affine& affine, const CodeRange& range,
                   size_t bytes, void* to) {
  if (bytes == 1) return quantize_to(from, count, affine, range, static_cast<uint8_t*>(to));
  if (bytes == 2) return quantize_to(from, count, affine, range, static_cast<uint16_t*>(to));
  quantize_to(from, count, affine, range, static_cast<int32_t*>(to));
}

void dequantize_line(CodeFormat format, const void* from, ptrdiff_t count, const Affine& affine,
                     float* to) {
  switch (format) {
    case CodeFormat::unsigned_bytes: return dequantize_from<uint8_t>(from, count, affine, to);
    case CodeFormat::signed_bytes: return dequantize_from<int8_t>(from, count, affine, to);
    case CodeFormat::floats: return dequantize_from<float>(from, count, affine, to);
  }
}

void dequantize_groups(CodeFormat format, const void* from, ptrdiff_t groups, ptrdiff_t length,
                       const Affine& affine, float* to) {
  const bool is_signed = format == CodeFormat::signed_bytes;
  (is_signed ? dequantize_groups_from<int8_t>
             : dequantize_groups_from<uint8_t>)(from, groups, length, affine, to);
}

void widen_extremes(const float* from, ptrdiff_t count, Extremes& extremes) {
  // The zeros that fill up the last vector do no harm.
  Floats least = extremes.least, greatest = extremes.greatest;
  for_each_vector(count, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    const Floats x = load_some(from + i, lanes);
    least = min(x, least);
    greatest = max(x, greatest);
  });
  extremes = {-reduce_max(-least), reduce_max(greatest)};
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
