// Maxima and averages over windows, with vectors across the channels.
#pragma once

#include "model/window.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

enum class Pooling { kMax, kAverage, kAdaptiveAverage };

// Besides what window.h lists, Layer has:
//   kPooling
//   kVectors         how many vectors of channels go through a window together
//   kCountsPadding   whether an average counts the padding
//   kDivisor         of every average, or else 0
template <typename Layer>
class Pool {
  static constexpr Axis kY = Layer::kY, kX = Layer::kX;
  static constexpr ptrdiff_t kChannels = Layer::kInputs;
  static constexpr bool kIsMax = Layer::kPooling == Pooling::kMax;
  using Results = Tile<1, Layer::kVectors>;

  // The inputs of one output along an axis, and what they count for in an average.
  struct Reach {
    ptrdiff_t first, last, count;
  };

 public:
  static constexpr ptrdiff_t kPlaces = Layer::kBatch * kY.output;
  static constexpr ptrdiff_t kUnit = 1;
  static constexpr ptrdiff_t kChannelParts = parts_of(kChannels, Results::kWidth);

  template <typename Input, typename Output, typename Epilogue>
  static EDGEKERN_INLINE void run(Input input, const float* /*weights*/, Output output,
                                  const Epilogue& epilogue, Part part, float* /*scratch*/) {
    for (ptrdiff_t row = part.places.first; row < part.places.last; ++row) {
      const ptrdiff_t image = Layer::kBatch == 1 ? 0 : row / kY.output;
      const Reach down = reach(kY, row - image * kY.output);
      for (ptrdiff_t x = 0; x < kX.output; ++x) {
        const Reach across = reach(kX, x);
        const float divisor = Layer::kDivisor ? Layer::kDivisor : down.count * across.count;
        for (ptrdiff_t panel = part.channels.first; panel < part.channels.last; ++panel) {
          Results results{};
          for_each_vector(results, panel,
                          [](Floats& result, ptrdiff_t, int) EDGEKERN_INLINE_LAMBDA {
                            result = kIsMax ? -__builtin_inff() : 0.0f;
                          });
          for (ptrdiff_t i = down.first; i < down.last; i += kY.dilation) {
            const float* pixels = input[image * kY.input + i];
            for (ptrdiff_t j = across.first; j < across.last; j += kX.dilation) {
              for_each_vector(
                  results, panel,
                  [=](Floats& result, ptrdiff_t channel, int lanes) EDGEKERN_INLINE_LAMBDA {
                    result =
                        combine(result, simd::load_some(pixels + j * kChannels + channel, lanes));
                  });
            }
          }
          for_each_vector(results, panel,
                          [&](Floats result, ptrdiff_t channel, int lanes) EDGEKERN_INLINE_LAMBDA {
                            if (!kIsMax) result /= divisor;
                            simd::store_some(epilogue(result, row * kX.output + x, channel, lanes),
                                             output[row] + x * Layer::kPitch + channel, lanes);
                          });
        }
      }
    }
  }

 private:
  static EDGEKERN_INLINE Reach reach(const Axis& axis, ptrdiff_t at) {
    if (Layer::kPooling == Pooling::kAdaptiveAverage) {
      const ptrdiff_t first = at * axis.input / axis.output;
      const ptrdiff_t last = parts_of((at + 1) * axis.input, axis.output);
      return {first, last, last - first};
    }
    const ptrdiff_t origin = axis.origin(at), end = origin + axis.span(1);
    const ptrdiff_t first = origin + parts_of(greater(-origin, 0), axis.dilation) * axis.dilation;
    const ptrdiff_t last = lesser(end, axis.input);
    return {first, last,
            Layer::kCountsPadding ? lesser(end, axis.input + axis.padding) - origin : last - first};
  }

  // A maximum is NaN if any input is.
  static EDGEKERN_INLINE Floats combine(Floats result, Floats value) {
    return kIsMax ? select(value == value, max(value, result), value) : result + value;
  }

  // Calls visit(result, channel, lanes) for the vectors of a panel that hold channels.
  template <typename Visit>
  static EDGEKERN_INLINE void for_each_vector(Results& results, ptrdiff_t panel,
                                              const Visit& visit) {
    const ptrdiff_t first = kChannelParts == 1 ? 0 : panel * Results::kWidth;
    const ptrdiff_t count = kChannels % Results::kWidth == 0 ? Results::kWidth : kChannels - first;
    results.for_each([&](Floats& result, int, int vector) EDGEKERN_INLINE_LAMBDA {
      const int at = vector * kLanes, lanes = static_cast<int>(lesser(count - at, kLanes));
      if (lanes > 0) visit(result, first + at, lanes);
    });
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
