// Convolution as a matrix product whose rows are read where they lie in the image.
//
// A register tile holds neighbouring pixels, which may run on from one row into the next, by a
// panel of output channels. Where the window overhangs, a few rows are first copied into scratch
// with their padding, so that one tile serves every place.
#pragma once

#include "model/window.h"
#include "simd/shuffle.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

// Besides what window.h lists, Layer has:
//   kGroups
//   kPlanes             kInputs if each channel of the input is an image of its own, or else 1
//   kPixels, kVectors   the register tile
//   kDepth              2 if neighbouring lanes sum the even and the odd terms of one channel,
//                       which fills vectors with half as many channels, or else 1
//   kBand               how many rows all panels go over before the next rows are begun
//   kIsStaged           whether a band's input is copied
//   kPrefetchesRows     whether copying a band fetches the input of the next
//   kPrefetch           floats of the next panel to fetch for each line of this one
// A panel of the weights is a line of biases, then a line for each kDepth terms. Where a run of
// terms leaves one over, both of its lanes hold half of the weight.
template <typename Layer>
class Direct {
  static constexpr Axis kY = Layer::kY, kX = Layer::kX;
  static constexpr int kPixels = Layer::kPixels, kDepth = Layer::kDepth;
  using Sums = Tile<kPixels, Layer::kVectors>;

  static constexpr ptrdiff_t kGroupInputs = Layer::kInputs / Layer::kGroups;
  static constexpr ptrdiff_t kGroupOutputs = Layer::kOutputs / Layer::kGroups;
  static constexpr ptrdiff_t kColumns = Sums::kWidth / kDepth;
  static constexpr ptrdiff_t kGroupPanels = parts_of(kGroupOutputs, kColumns);

  // The strides of what tiles read: the image, or the copy of a band.
  static constexpr bool kIsPlanar = Layer::kPlanes > 1;
  static constexpr ptrdiff_t kPixel = Layer::kInputs / Layer::kPlanes;
  static constexpr ptrdiff_t kRow = (Layer::kIsStaged ? kX.span(kX.output) : kX.input) * kPixel;
  static constexpr ptrdiff_t kPlane = (Layer::kIsStaged ? kY.span(Layer::kBand) : kY.input) * kRow;
  static constexpr ptrdiff_t kChannel = kIsPlanar ? kPlane : 1;

  // The terms of a sum are three loops, of which the innermost runs along memory.
  struct Loop {
    ptrdiff_t count, stride;
  };
  static constexpr Loop kDown{kY.taps, kY.dilation * kRow}, kAcross{kX.taps, kX.dilation * kPixel};
  static constexpr Loop kChannels{kGroupInputs, kChannel};
  static constexpr bool kIsOneRun = !kIsPlanar && kAcross.stride == kGroupInputs;
  static constexpr Loop kOuter = kIsPlanar ? kChannels : kDown;
  static constexpr Loop kMiddle = kIsPlanar ? kDown : kIsOneRun ? Loop{1, 0} : kAcross;
  static constexpr Loop kInner = kIsPlanar   ? kAcross
                                 : kIsOneRun ? Loop{kX.taps * kGroupInputs, 1}
                                             : kChannels;
  static_assert(kDepth == 1 || kInner.stride == 1);

  static constexpr ptrdiff_t kPanelFloats =
      (1 + kOuter.count * kMiddle.count * parts_of(kInner.count, kDepth)) * Sums::kWidth;

  // If a tile's pixels lie at equal distances, one pointer reaches them all.
  static constexpr bool kFitsRows = kX.output % kPixels == 0;
  static constexpr bool kIsRegular = kFitsRows || kX.output == 1 || Layer::kBand == 1;

 public:
  static constexpr ptrdiff_t kPlaces = Layer::kBatch * kY.output;
  static constexpr ptrdiff_t kUnit = kX.output == 1 ? kPixels : 1;
  static constexpr ptrdiff_t kChannelParts = Layer::kGroups * kGroupPanels;

  template <typename Input, typename Output, typename Epilogue>
  static EDGEKERN_INLINE void run(Input input, const float* weights, Output output,
                                  const Epilogue& epilogue, Part part, float* scratch) {
    for (ptrdiff_t row = part.places.first, rows = 0; row < part.places.last; row += rows) {
      const ptrdiff_t image = Layer::kBatch == 1 ? 0 : row / kY.output, y = row - image * kY.output;
      rows = Layer::kBand == 1
                 ? 1
                 : lesser(lesser(part.places.last - row, kY.output - y), Layer::kBand);

      const ptrdiff_t top = image * Layer::kPlanes * kY.input;
      const float* source = scratch;
      if constexpr (Layer::kIsStaged) {
        stage(input, top, y, rows, scratch);
      } else {
        source = input[top + kY.origin(y)];
      }
      for (ptrdiff_t panel = part.channels.first; panel < part.channels.last; ++panel) {
        sweep(source, weights, panel, output[row], row * kX.output, rows * kX.output, epilogue);
      }
    }
  }

 private:
  template <typename Input>
  static EDGEKERN_INLINE void stage(Input input, ptrdiff_t top, ptrdiff_t y, ptrdiff_t rows,
                                    float* scratch) {
    constexpr ptrdiff_t kBefore = lesser(kX.padding * kPixel, kRow);
    constexpr ptrdiff_t kCopied = lesser(kX.input * kPixel, kRow - kBefore);
    constexpr ptrdiff_t kAhead = Layer::kBand * kY.stride * kX.input * kPixel;
    for (ptrdiff_t plane = 0; plane < Layer::kPlanes; ++plane) {
      for (ptrdiff_t row = 0; row < kY.span(rows); ++row) {
        float* to = scratch + plane * kPlane + row * kRow;
        const ptrdiff_t from = kY.origin(y) + row;
        if (from < 0 || from >= kY.input) {
          clear<kRow>(to);
          continue;
        }
        if (Layer::kPrefetchesRows && row >= kY.span(rows) - rows * kY.stride) {
          Prefetcher<kCopied>(input[top + plane * kY.input + from], kAhead).advance();
        }
        clear<kBefore>(to);
        simd::map_line(input[top + plane * kY.input + from], to + kBefore, kCopied,
                       [](Floats same) EDGEKERN_INLINE_LAMBDA { return same; });
        clear<kRow - kBefore - kCopied>(to + kBefore + kCopied);
      }
    }
  }

  template <ptrdiff_t Count>
  static EDGEKERN_INLINE void clear(float* to) {
    simd::for_each_vector(Count, [=](ptrdiff_t at, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
      simd::store_some(0.0f, to + at, lanes);
    });
  }

  static EDGEKERN_INLINE ptrdiff_t offset_of(size_t pixel) {
    const size_t y = Layer::kBand == 1 && kX.output > 1 ? 0 : pixel / kX.output;
    return y * (kY.stride * kRow) + (pixel - y * kX.output) * (kX.stride * kPixel);
  }

  // One panel over the `count` pixels of a band, of which the first is `pixel` of the output.
  template <typename Epilogue>
  static EDGEKERN_INLINE void sweep(const float* source, const float* weights, ptrdiff_t panel,
                                    float* output, ptrdiff_t pixel, ptrdiff_t count,
                                    const Epilogue& epilogue) {
    const ptrdiff_t group = Layer::kGroups == 1 ? 0 : panel / kGroupPanels;
    const ptrdiff_t before = kGroupPanels == 1 ? 0 : (panel - group * kGroupPanels) * kColumns;
    const ptrdiff_t columns =
        kGroupOutputs % kColumns == 0 ? kColumns : lesser(kGroupOutputs - before, kColumns);
    const ptrdiff_t column = group * kGroupOutputs + before;
    source += group * kGroupInputs * kChannel;
    weights += panel * kPanelFloats;
    Prefetcher<Layer::kPrefetch> prefetcher(weights, kPanelFloats);

    // A sequence that is read in place may have too few rows left for a tile, but has earlier ones.
    const ptrdiff_t earliest = kX.output == 1 && !Layer::kIsStaged ? -(pixel % kY.output) : 0;
    EDGEKERN_KEEP_LOOP
    for (ptrdiff_t next = 0; next < count; next += kPixels) {
      // The last tile steps back over pixels that are done, and does not store them again.
      const ptrdiff_t start = kFitsRows ? next : greater(lesser(next, count - kPixels), earliest);
      const float* origins[kPixels];
      EDGEKERN_UNROLL_TILE
      for (int i = 0; i < kPixels; ++i) {
        origins[i] = source + (kIsRegular ? offset_of(start) + i * offset_of(1)
                                          : offset_of(lesser(start + i, count - 1)));
      }
      Sums tile;
      add_terms(tile, origins, weights, prefetcher);

      float* const corner = output + start * Layer::kPitch + column;
      EDGEKERN_UNROLL_TILE
      for (int i = 0; i < kPixels; ++i) {
        if (!kFitsRows && (start + i < next || start + i >= count)) continue;
        EDGEKERN_UNROLL_TILE
        for (int at = 0; at < kColumns; at += kLanes) {
          if (at > 0 && at >= columns) break;
          const int lanes = static_cast<int>(lesser(columns - at, kLanes));
          simd::store_some(epilogue(total(tile.sums[i], at), pixel + start + i, column + at, lanes),
                           corner + i * Layer::kPitch + at, lanes);
        }
      }
    }
  }

  static EDGEKERN_INLINE void add_terms(Sums& tile, const float* const (&origins)[kPixels],
                                        const float* line,
                                        Prefetcher<Layer::kPrefetch>& prefetcher) {
    tile.start_at(line);
    EDGEKERN_KEEP_LOOP
    for (ptrdiff_t outer = 0; outer < kOuter.count; ++outer) {
      EDGEKERN_KEEP_LOOP
      for (ptrdiff_t middle = 0; middle < kMiddle.count; ++middle) {
        const ptrdiff_t run = outer * kOuter.stride + middle * kMiddle.stride;
        EDGEKERN_UNROLL_TERMS
        for (ptrdiff_t inner = 0; inner + kDepth <= kInner.count; inner += kDepth) {
          add_line<kDepth>(tile, origins, run + inner * kInner.stride, line += Sums::kWidth);
          prefetcher.advance();
        }
        if constexpr (kInner.count % kDepth > 0) {
          add_line<1>(tile, origins, run + kInner.count - 1, line += Sums::kWidth);
        }
      }
    }
  }

  template <int Terms>
  static EDGEKERN_INLINE void add_line(Sums& tile, const float* const (&origins)[kPixels],
                                       ptrdiff_t term, const float* line) {
    const float* const first = kIsRegular ? opaque(origins[0] + term) : nullptr;
    const ptrdiff_t offset = kIsRegular ? 0 : opaque(term);
    const auto of_pixel = [&](int i) EDGEKERN_INLINE_LAMBDA {
      return factor<Terms>(kIsRegular ? first + i * offset_of(1) : origins[i] + offset);
    };
    tile.add(of_pixel, line);
  }

  template <int Terms>
  static EDGEKERN_INLINE auto factor(const float* terms) {
    if constexpr (Terms == 1) {
      return *terms;
    } else {
      return simd::repeat_pair<Terms / 2 * kLanes>(terms);
    }
  }

  // Neighbouring pixels read the same inputs at different steps. A compiler that sees this keeps
  // them in registers, and spills the sums.
  template <typename T>
  static EDGEKERN_INLINE T opaque(T address) {
    if constexpr (kX.taps * kY.taps > 1) asm volatile("" : "+r"(address));
    return address;
  }

  // The vector of sums that starts at a column of the panel.
  static EDGEKERN_INLINE Floats total(const Floats (&sums)[Layer::kVectors], int column) {
    const int vector = column / kLanes * kDepth;
    if constexpr (kDepth == 1) {
      return sums[vector];
    } else {
      const Floats low = sums[vector], high = sums[lesser(vector + 1, Layer::kVectors - 1)];
      return simd::even_lanes(low, high) + simd::odd_lanes(low, high);
    }
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
