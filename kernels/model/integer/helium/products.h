// A few pixels' patches times a layer's weights, by dot products of 16 bytes.
//
// The sums go to a buffer, and are requantized from there as vectors. That takes half the
// instructions of scalar code, and leaves all registers to the products.
#pragma once

#include "model/integer/helium/rescale.h"
#include "model/integer/plain.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// The channels that the buffer holds for each pixel.
constexpr int kChunk = 64;

// A patch is `Head` vectors, and then any number of turns of a loop over `Turn` more.
template <int Pixels, int Head, int Turn, bool IsUnrolled>
class Products {
 public:
  // Writes sums[pixel * kChunk + channel] for whole blocks. Returns the end of their weights.
  static EDGEKERN_INLINE const int8_t* compute(const int8_t* patches, ptrdiff_t stride,
                                               const int8_t* weights, int32_t* sums,
                                               ptrdiff_t blocks, ptrdiff_t turns) {
    if constexpr (kIsShallow) return tiles(patches, stride, weights, sums, blocks, turns);
    return shared_tiles(patches, stride, weights, sums, blocks, turns);
  }

 private:
  static constexpr bool kIsShallow = IsUnrolled && Head <= 2;
  static constexpr int kChannels = Pixels == 1 ? 4 : 2;
  static constexpr int kTilesAtOnce = kIsShallow ? kBlock / kChannels : 1;
  // The patches' first vectors stay in the registers that a tile can spare.
  static constexpr int kSpare = Pixels == 1 || Pixels * Head == 6 ? 6 : 5;
  static constexpr int kHeld = !IsUnrolled ? 0 : Pixels * Head < kSpare ? Pixels * Head : kSpare;

  using Sums = int32_t[Pixels][kChannels];

  // The call costs little beside so many products, and the compiler spills less.
  static EDGEKERN_OUT_OF_LINE const int8_t* shared_tiles(const int8_t* patches, ptrdiff_t stride,
                                                         const int8_t* weights, int32_t* sums,
                                                         ptrdiff_t blocks, ptrdiff_t turns) {
    return tiles(patches, stride, weights, sums, blocks, turns);
  }

  static EDGEKERN_INLINE const int8_t* tiles(const int8_t* patches, ptrdiff_t stride,
                                             const int8_t* weights, int32_t* sums, ptrdiff_t blocks,
                                             ptrdiff_t turns) {
    const int8_t* inputs[Pixels];
    Vector held[kHeld + 1];
    repeat<Pixels>([&](auto pixel)
                       EDGEKERN_INLINE_LAMBDA { inputs[pixel] = patches + pixel * stride; });
    repeat<kHeld>([&](auto i)
                      EDGEKERN_INLINE_LAMBDA { held[i] = load<kVectorBytes>(inputs[i % Pixels]); });
    const int32_t* const end = sums + blocks * kBlock;
    do {
      repeat<kTilesAtOnce>(
          [&](auto) EDGEKERN_INLINE_LAMBDA { tile(inputs, held, turns, weights, sums); });
    } while (sums != end);
    return weights;
  }

  // Adds one vector of each patch, which input(pixel) gives.
  template <bool IsFirst, typename Input>
  static EDGEKERN_INLINE void add(Sums& sums, const int8_t*& weights, const Input& input) {
    Vector factors[kChannels];
    repeat<Pixels>([&](auto pixel) EDGEKERN_INLINE_LAMBDA {
      const Vector values = input(pixel);
      repeat<kChannels>([&](auto channel) EDGEKERN_INLINE_LAMBDA {
        if (pixel == 0) factors[channel] = load<kVectorBytes>(weights);
        constexpr int kSlot = decltype(pixel)::value * kChannels + decltype(channel)::value;
        add_dot<kSlot, IsFirst>(sums[pixel][channel], values, factors[channel]);
      });
    });
  }

  // Leaves `inputs` as it found them.
  static EDGEKERN_INLINE void tile(const int8_t* (&inputs)[Pixels], const Vector* held,
                                   ptrdiff_t turns, const int8_t*& weights, int32_t*& out) {
    Sums sums;
    repeat<Head>([&](auto index) EDGEKERN_INLINE_LAMBDA {
      constexpr int kIndex = decltype(index)::value;
      add<kIndex == 0>(sums, weights, [&](auto pixel) EDGEKERN_INLINE_LAMBDA {
        constexpr int kPixel = decltype(pixel)::value;
        if constexpr (kIndex * Pixels + kPixel < kHeld) {
          return held[kIndex * Pixels + kPixel];
        } else {
          constexpr int kStep = Turn == 0 && kIndex + 1 == Head ? 1 - loads_in_head(kPixel) : 1;
          return load<kStep * kVectorBytes>(inputs[kPixel]);
        }
      });
    });
    if constexpr (Turn > 0) {
      _Pragma("GCC unroll 1") for (ptrdiff_t left = turns; left != 0; --left) {
        repeat<Turn>([&](auto) EDGEKERN_INLINE_LAMBDA {
          add<false>(sums, weights, [&](auto pixel) EDGEKERN_INLINE_LAMBDA {
            return load<kVectorBytes>(inputs[pixel]);
          });
        });
      }
      repeat<Pixels>([&](auto pixel) EDGEKERN_INLINE_LAMBDA {
        inputs[pixel] -= (loads_in_head(pixel) + turns * Turn) * kVectorBytes;
      });
    }
    put(sums, out);
  }

  static constexpr int loads_in_head(int pixel) {
    return Head - (kHeld - pixel + Pixels - 1) / Pixels;
  }

  static EDGEKERN_INLINE void put(const Sums& sums, int32_t*& out) {
    repeat<kChannels / 2>([&](auto pair) EDGEKERN_INLINE_LAMBDA {
      repeat<Pixels - 1>([&](auto before) EDGEKERN_INLINE_LAMBDA {
        constexpr int kPixel = decltype(before)::value + 1;
        store_pair_at<kPixel * kChunk>(sums[kPixel][2 * pair], sums[kPixel][2 * pair + 1], out);
      });
      append_pair(sums[0][2 * pair], sums[0][2 * pair + 1], out);
    });
  }
};

// Requantizes at most a chunk of sums for each pixel, and moves `rescales` and `out` on.
template <int Right, int Pixels>
EDGEKERN_INLINE void requantize(const int32_t* sums, ptrdiff_t channels, Narrowing n,
                                const int32_t*& rescales, int8_t* (&out)[Pixels]) {
  const auto block = [&](const auto& write) EDGEKERN_INLINE_LAMBDA {
    auto rescale = BlockRescale::next(rescales);
    repeat<Pixels>([&](auto pixel) EDGEKERN_INLINE_LAMBDA {
      constexpr bool kIsLast = decltype(pixel)::value + 1 == Pixels;
      const Vector even = load<4>(sums);
      const Vector odd = load<(kIsLast ? kBlock - (Pixels - 1) * kChunk : kChunk) - 4>(sums);
      write(rescale.apply<Right>(even, odd, n), out[pixel]);
    });
  };
  // Code that layers share does without the faster loop for whole blocks.
  if constexpr (Right > 0) {
    _Pragma("GCC unroll 2") for (ptrdiff_t left = channels / kBlock; left != 0; --left) {
      block([](Vector values, int8_t*& to)
                EDGEKERN_INLINE_LAMBDA { store_from_s16<kBlock>(values, to); });
    }
    channels %= kBlock;
  }
  for (; channels > 0; channels -= kBlock) {
    block([=](Vector values, int8_t*& to) EDGEKERN_INLINE_LAMBDA {
      store_some_from_s16(values, to, channels < kBlock ? channels : kBlock);
      to += kBlock;
    });
  }
}

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
