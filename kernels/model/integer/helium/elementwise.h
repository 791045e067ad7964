// Addition and quantization on Helium, four elements at a time.
#pragma once

#include "model/integer/arithmetic.h"
#include "model/integer/helium/rescale.h"
#include "model/step.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// Calls four() and then one() until `Count` elements are done. The loop holds `Turn` of the first.
template <int32_t Count, int Turn, typename Four, typename One>
EDGEKERN_INLINE void sweep(const Four& four, const One& one) {
  const auto unrolled = [&](auto) EDGEKERN_INLINE_LAMBDA { four(); };
  _Pragma("GCC unroll 1") for (int32_t left = Count / (4 * Turn); left != 0; --left) {
    repeat<Turn>(unrolled);
  }
  repeat<Count / 4 % Turn>(unrolled);
  _Pragma("GCC unroll 1") for (int32_t left = Count % 4; left != 0; --left) one();
}

template <typename Layer>
EDGEKERN_INLINE void add(const Step&, const int8_t* a, const int8_t* b, int8_t* out) {
  static constexpr Add kAdd = Layer::kShape;
  constexpr int32_t kOffset = kAdd.offset - (1 << (kAdd.right - 1));
  const Vector first = splat_s32(kAdd.first);
  sweep<kAdd.count, Layer::kTurn>(
      [&]() EDGEKERN_INLINE_LAMBDA {
        Vector sums = multiply_add_s32(load_as_s32<4>(a), first, kOffset);
        sums = multiply_add_s32(load_as_s32<4>(b), kAdd.second, sums);
        const Vector values = narrow_s32<kAdd.right>(sums, kAdd.right);
        store_from_s32<4>(clamp_s16(values, kAdd.low, kAdd.high), out);
      },
      [&]() EDGEKERN_INLINE_LAMBDA { *out++ = added(*a++, *b++, kAdd); });
}

template <typename Layer>
EDGEKERN_INLINE void quantize(const Step&, const float* input, int8_t* out) {
  static constexpr Quantize q = Layer::kShape;
  const Vector inverse = splat_f32(q.inverse_scale);
  const Vector least = splat_f32(q.low - q.zero), most = splat_f32(q.high - q.zero);
  for (int32_t image = 0; image < q.batch; ++image, out += q.planes * q.pixels) {
    _Pragma("GCC unroll 1") for (int32_t plane = 0; plane < q.planes; ++plane) {
      int8_t* to = out + plane;
      sweep<q.pixels, Layer::kTurn>(
          [&]() EDGEKERN_INLINE_LAMBDA {
            const Vector steps = multiply_f32(load<4>(input), inverse);
            const Vector codes = add_s32(round_f32(min_f32(max_f32(steps, least), most)), q.zero);
            if constexpr (q.planes == 1) {
              store_from_s32<4>(codes, to);
            } else {
              scatter_from_s32(codes, to, Vector{0, 1, 2, 3} * q.planes);
              to += 4 * q.planes;
            }
          },
          [&]() EDGEKERN_INLINE_LAMBDA {
            *to = quantized(*input++, q);
            to += q.planes;
          });
    }
  }
}

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
