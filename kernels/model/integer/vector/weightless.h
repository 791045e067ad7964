// The integer layers without weights.
#pragma once

#include "model/integer/plain.h"
#include "model/integer/vector/codes.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

// Stores the codes of a run, four vectors at a time. value(Piece<size>, first) gives one vector.
template <ptrdiff_t Count, int Low, int High, typename Value>
EDGEKERN_INLINE void fill(int8_t* out, const Value& value) {
  each_piece<Count, 4 * kLanes>([=](auto piece, ptrdiff_t first) EDGEKERN_INLINE_LAMBDA {
    constexpr int kSize = decltype(piece)::kSize;
    store_values<kSize, Low, High>(out + first, [=](int i) EDGEKERN_INLINE_LAMBDA {
      if constexpr (kSize % kLanes != 0) {
        if (i == kSize / kLanes) return value(Piece<kSize % kLanes>{}, first + i * kLanes);
      }
      return value(Piece<kLanes>{}, first + i * kLanes);
    });
  });
}

template <typename Layer>
EDGEKERN_INLINE void add(const Step&, const int8_t* a, const int8_t* b, int8_t* out) {
  static constexpr Add kShape = Layer::kShape;
  fill<kShape.count, kShape.low, kShape.high>(
      out, [=](auto piece, ptrdiff_t i) EDGEKERN_INLINE_LAMBDA {
        const Ints first = load_codes<decltype(piece)::kSize>(a + i),
                   second = load_codes<decltype(piece)::kSize>(b + i);
        // Or GCC spells a multiplication as a longer series of shifts.
        int32_t factors[] = {kShape.first, kShape.second};
        asm("" : "+r"(factors[0]), "+r"(factors[1]));
        return (first * factors[0] + second * factors[1] + kShape.offset) >> kShape.right;
      });
}

// It takes up to four planes.
template <typename Layer>
EDGEKERN_INLINE void quantize(const Step&, const float* input, int8_t* out) {
  static constexpr Quantize kShape = Layer::kShape;
  constexpr int kPlanes = kShape.planes;
  constexpr ptrdiff_t kImage = ptrdiff_t{kPlanes} * kShape.pixels;
  for (ptrdiff_t image = 0; image < kShape.batch; ++image, input += kImage, out += kImage) {
    const auto codes = [=](auto piece, ptrdiff_t i) EDGEKERN_INLINE_LAMBDA {
      constexpr float kLeast = kShape.low - kShape.zero, kMost = kShape.high - kShape.zero;
      Reals steps =
          load<Reals, decltype(piece)::kSize * sizeof(float)>(input + i) * kShape.inverse_scale;
      steps = steps > kLeast ? steps : kLeast;
      return rounded(steps < kMost ? steps : kMost) + kShape.zero;
    };
    if constexpr (kPlanes == 1) {
      fill<kImage, INT8_MIN, INT8_MAX>(out, codes);
    } else {
      each_piece<kShape.pixels, kLanes>([=](auto piece, ptrdiff_t i) EDGEKERN_INLINE_LAMBDA {
        Ints pixels{};
        EDGEKERN_UNROLL for (int plane = 0; plane < kPlanes; ++plane) {
          pixels |= (codes(piece, plane * kShape.pixels + i) & 0xff) << 8 * plane;
        }
        store_codes<decltype(piece)::kSize * kPlanes, INT8_MIN, INT8_MAX>(
            out + i * kPlanes, compacted<kPlanes>(pixels));
      });
    }
  }
}

// `fold` takes one more input into a total, and `finish` makes the result of that.
template <typename Layer, typename Fold, typename Finish>
EDGEKERN_INLINE void pool(const int8_t* input, const int32_t* spans, const int32_t* rescales,
                          int8_t* out, int32_t start, const Fold& fold, const Finish& finish) {
  static constexpr Pool kShape = Layer::kShape;
  constexpr ptrdiff_t kAcross = kShape.x.dilation * kShape.channels;
  constexpr ptrdiff_t kDown = ptrdiff_t{kShape.y.dilation} * kShape.x.input * kShape.channels;
  const auto visit = [=](const int8_t* corner, ptrdiff_t rows, ptrdiff_t columns,
                         const int32_t* rescale, int8_t* to) EDGEKERN_INLINE_LAMBDA {
    fill<kShape.channels, kShape.narrowing.low, kShape.narrowing.high>(
        to, [=](auto piece, ptrdiff_t channel) EDGEKERN_INLINE_LAMBDA {
          Ints total = Ints{} + start;
          for (ptrdiff_t y = 0; y < rows; ++y) {
            for (ptrdiff_t x = 0; x < columns; ++x) {
              const int8_t* const tap = corner + y * kDown + x * kAcross + channel;
              total = fold(total, load_codes<decltype(piece)::kSize>(tap));
            }
          }
          return finish(total, rescale);
        });
  };
  plain::each_window(kShape, input, spans, rescales, out, visit);
}

template <typename Layer>
EDGEKERN_INLINE void max_pool(const Step&, const int8_t* input, const int32_t* spans, int8_t* out) {
  const auto greater = [](Ints a, Ints b) { return a > b ? a : b; };
  const auto finish = [](Ints total, const int32_t*) { return total; };
  pool<Layer>(input, spans, nullptr, out, INT8_MIN, greater, finish);
}

template <typename Layer>
EDGEKERN_INLINE void average_pool(const Step&, const int8_t* input, const int32_t* spans,
                                  const int32_t* rescales, int8_t* out) {
  const auto sum = [](Ints a, Ints b) { return a + b; };
  const auto finish = [](Ints total, const int32_t* rescale) {
    return Rescale{{}, Ints{} + rescale[0], Ints{} + rescale[1]}(total, Layer::kShape.narrowing);
  };
  pool<Layer>(input, spans, rescales, out, 0, sum, finish);
}

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
