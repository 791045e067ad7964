// 3 x 3 convolution with fewer multiplications, by Winograd's minimal filtering.
//
// The output is cut into patches of 2 or 4 pixels each way. The inputs under a patch become as many
// *points*; each point is a matrix product of its own over the channels; and the patch is a linear
// map of the products. A block of patches goes through all three steps in a thread's scratch.
#pragma once

#include "model/window.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

// Along one axis, in place: the inputs under Size outputs to points, and points to those outputs.
// The points are the first of 0, 1, -1, 2 and -2, and then infinity. graph/windowed/winograd.py
// holds the weights' side of it.
//
// With a stride of 2, the outer taps are a filter over the even inputs. The odd inputs meet the
// middle tap alone, and follow as they are.
template <int Size, int Stride>
struct Filtering;

template <>
struct Filtering<2, 1> {
  static EDGEKERN_INLINE void to_points(Floats (&v)[4]) {
    const Floats a = v[1], b = v[2];
    v[0] = b - v[0], v[1] = a + b, v[2] = b - a, v[3] -= a;
  }

  static EDGEKERN_INLINE void to_outputs(Floats (&v)[4]) {
    const Floats sum = v[1] + v[2], difference = v[1] - v[2];
    v[0] += sum, v[1] = difference + v[3];
  }
};

template <>
struct Filtering<4, 1> {
  static EDGEKERN_INLINE void to_points(Floats (&v)[6]) {
    const Floats even1 = fma(v[2], -4.0f, v[4]), odd1 = fma(v[1], -4.0f, v[3]);
    const Floats even2 = v[4] - v[2], odd2 = v[3] - v[1];
    v[0] = fma(v[2] - v[0], -4.0f, even2);
    v[5] = fma(odd2, -4.0f, v[5] - v[3]);
    v[1] = even1 + odd1, v[2] = even1 - odd1;
    v[3] = fma(odd2, 2.0f, even2), v[4] = fma(odd2, -2.0f, even2);
  }

  static EDGEKERN_INLINE void to_outputs(Floats (&v)[6]) {
    const Floats even1 = v[1] + v[2], odd1 = v[1] - v[2], even2 = v[3] + v[4], odd2 = v[3] - v[4];
    v[0] += even1 + even2;
    v[1] = fma(odd2, 2.0f, odd1);
    v[2] = fma(even2, 4.0f, even1);
    v[3] = fma(odd2, 8.0f, odd1 + v[5]);
  }
};

template <>
struct Filtering<2, 2> {
  static EDGEKERN_INLINE void to_points(Floats (&v)[5]) {
    const Floats middle = v[2], first = v[1], second = v[3];
    v[0] = middle - v[0], v[1] = middle, v[2] = v[4] - middle;
    v[3] = first, v[4] = second;
  }

  static EDGEKERN_INLINE void to_outputs(Floats (&v)[5]) {
    v[0] += v[1] + v[3];
    v[1] += v[2] + v[4];
  }
};

template <>
struct Filtering<4, 2> {
  static EDGEKERN_INLINE void to_points(Floats (&v)[9]) {
    const Floats odd[] = {v[1], v[3], v[5], v[7]};
    const Floats b = v[2], c = v[4], d = v[6], outer = d - b;
    v[0] = fma(v[0] - c, 2.0f, outer);
    v[1] = fma(b, -2.0f, d - c);
    v[2] = fma(b - c, 2.0f, d - c);
    v[3] = outer;
    v[4] = fma(outer, -2.0f, v[8] - c);
    v[5] = odd[0], v[6] = odd[1], v[7] = odd[2], v[8] = odd[3];
  }

  static EDGEKERN_INLINE void to_outputs(Floats (&v)[9]) {
    const Floats even = v[1] + v[2], odd = v[1] - v[2];
    v[0] += even + (v[3] + v[5]);
    v[1] = fma(v[3], 2.0f, odd + v[6]);
    v[2] = fma(v[3], 4.0f, even + v[7]);
    v[3] = fma(v[3], 8.0f, odd + (v[4] + v[8]));
  }
};

// Besides what window.h lists, Layer has:
//   kHeight, kWidth      of a patch
//   kPatches, kVectors   the register tile
//   kBlock               patches in scratch at once, a multiple of kPatches
//   kPointStride         floats from one point of a patch to the next
//   kPatchStride         floats from one patch's points to the next one's
//   kPrefetch            floats of the next point's weights to fetch for each line of this one's
// A panel of the weights is a line of biases, then for each point a line for each input channel.
template <typename Layer>
class Winograd {
  static constexpr Axis kY = Layer::kY, kX = Layer::kX;
  static constexpr int kHeight = Layer::kHeight, kWidth = Layer::kWidth;
  static constexpr int kRows = kY.span(kHeight), kColumns = kX.span(kWidth);
  static constexpr int kPoints = kRows * kColumns;
  using Down = Filtering<kHeight, kY.stride>;
  using Across = Filtering<kWidth, kX.stride>;
  static constexpr size_t kDown = parts_of(kY.output, kHeight);
  static constexpr size_t kAcross = parts_of(kX.output, kWidth);
  using Sums = Tile<Layer::kPatches, Layer::kVectors>;

  // With only one panel, a point is not needed again, and its products take its place.
  static constexpr bool kIsInPlace = Layer::kOutputs <= Sums::kWidth;
  static constexpr ptrdiff_t kPointStride = Layer::kPointStride;
  static constexpr ptrdiff_t kProductStride = kIsInPlace ? kPointStride : Sums::kWidth;
  static constexpr ptrdiff_t kPatchProducts =
      kIsInPlace ? Layer::kPatchStride : kPoints * Sums::kWidth;
  static constexpr ptrdiff_t kPointFloats = Layer::kInputs * Sums::kWidth;

  // Of a patch's first output.
  struct Corner {
    ptrdiff_t image, y, x;

    explicit EDGEKERN_INLINE Corner(size_t patch)
        : image(Layer::kBatch == 1 ? 0 : patch / (kDown * kAcross)),
          y((patch / kAcross - image * kDown) * kHeight),
          x(patch % kAcross * kWidth) {}
  };

 public:
  static constexpr ptrdiff_t kPlaces = Layer::kBatch * kDown * kAcross;
  static constexpr ptrdiff_t kUnit = Layer::kPatches;
  static constexpr ptrdiff_t kChannelParts = parts_of(Layer::kOutputs, Sums::kWidth);

  template <typename Input, typename Output, typename Epilogue>
  static EDGEKERN_INLINE void run(Input input, const float* weights, Output output,
                                  const Epilogue& epilogue, Part part, float* scratch) {
    float* const points = scratch;
    float* const products = scratch + (kIsInPlace ? 0 : Layer::kBlock * Layer::kPatchStride);
    for (ptrdiff_t first = part.places.first; first < part.places.last; first += Layer::kBlock) {
      const ptrdiff_t count = lesser(part.places.last - first, Layer::kBlock);
      EDGEKERN_KEEP_LOOP
      for (ptrdiff_t i = 0; i < count; ++i) {
        to_points(input, Corner(first + i), points + i * Layer::kPatchStride);
      }
      for (ptrdiff_t panel = part.channels.first; panel < part.channels.last; ++panel) {
        const float* biases = weights + panel * (Sums::kWidth + kPoints * kPointFloats);
        multiply(points, biases + Sums::kWidth, products, count);
        EDGEKERN_KEEP_LOOP
        for (ptrdiff_t i = 0; i < count; ++i) {
          to_outputs(products + i * kPatchProducts, biases, Corner(first + i), panel, output,
                     epilogue);
        }
      }
    }
  }

 private:
  template <typename Input>
  static EDGEKERN_INLINE void to_points(Input input, Corner corner, float* points) {
    const auto transform = [&](ptrdiff_t channel, int lanes) EDGEKERN_INLINE_LAMBDA {
      Floats columns[kColumns][kRows];
      EDGEKERN_UNROLL
      for (int i = 0; i < kRows; ++i) {
        Floats row[kColumns] = {};
        if (kY.holds(corner.y, i, kHeight)) {
          const float* from = input[corner.image * kY.input + kY.origin(corner.y) + i] + channel;
          EDGEKERN_UNROLL
          for (int j = 0; j < kColumns; ++j) {
            if (!kX.holds(corner.x, j, kWidth)) continue;
            row[j] = simd::load_some(from + (kX.origin(corner.x) + j) * Layer::kInputs, lanes);
          }
          Across::to_points(row);
        }
        EDGEKERN_UNROLL
        for (int j = 0; j < kColumns; ++j) columns[j][i] = row[j];
      }
      EDGEKERN_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        Down::to_points(columns[j]);
        EDGEKERN_UNROLL
        for (int i = 0; i < kRows; ++i) {
          columns[j][i].store(points + (i * kColumns + j) * kPointStride + channel);
        }
      }
    };
    for_each_channel_vector<Layer::kInputs>({0, vectors_for(Layer::kInputs)}, transform);
  }

  // The last tile may run over patches that are not there. Nothing reads their products.
  static __attribute__((noinline)) void multiply(const float* points, const float* weights,
                                                 float* products, ptrdiff_t count) {
    EDGEKERN_KEEP_LOOP
    for (ptrdiff_t point = 0; point < kPoints; ++point, weights += kPointFloats) {
      Prefetcher<Layer::kPrefetch> prefetcher(weights, kPointFloats);
      EDGEKERN_KEEP_LOOP
      for (ptrdiff_t patch = 0; patch < count; patch += Layer::kPatches) {
        const float* from = points + patch * Layer::kPatchStride + point * kPointStride;
        Sums tile;
        tile.clear();
        EDGEKERN_KEEP_LOOP
        for (ptrdiff_t k = 0; k < Layer::kInputs; ++k) {
          tile.add([=](int i) EDGEKERN_INLINE_LAMBDA { return from[i * Layer::kPatchStride + k]; },
                   weights + k * Sums::kWidth);
          prefetcher.advance();
        }
        float* to = products + patch * kPatchProducts + point * kProductStride;
        tile.for_each([=](Floats sum, int i, int vector) EDGEKERN_INLINE_LAMBDA {
          sum.store(to + i * kPatchProducts + vector * kLanes);
        });
      }
    }
  }

  template <typename Output, typename Epilogue>
  static EDGEKERN_INLINE void to_outputs(const float* products, const float* biases, Corner corner,
                                         ptrdiff_t panel, Output output, const Epilogue& epilogue) {
    const auto transform = [&](ptrdiff_t channel, int lanes) EDGEKERN_INLINE_LAMBDA {
      const ptrdiff_t in_panel = channel - panel * Sums::kWidth;
      Floats rows[kHeight][kColumns];
      EDGEKERN_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        Floats column[kRows];
        EDGEKERN_UNROLL
        for (int i = 0; i < kRows; ++i) {
          column[i] = Floats::load(products + (i * kColumns + j) * kProductStride + in_panel);
        }
        // Every output takes the point (1, 1) exactly once.
        if (j == 1) column[1] += Floats::load(biases + in_panel);
        Down::to_outputs(column);
        EDGEKERN_UNROLL
        for (int i = 0; i < kHeight; ++i) rows[i][j] = column[i];
      }
      EDGEKERN_UNROLL
      for (int i = 0; i < kHeight; ++i) {
        if (!kY.gives(corner.y, i, kHeight)) break;
        Across::to_outputs(rows[i]);
        const ptrdiff_t row = corner.image * kY.output + corner.y + i;
        EDGEKERN_UNROLL
        for (int j = 0; j < kWidth; ++j) {
          if (!kX.gives(corner.x, j, kWidth)) break;
          simd::store_some(epilogue(rows[i][j], row * kX.output + corner.x + j, channel, lanes),
                           output[row] + (corner.x + j) * Layer::kPitch + channel, lanes);
        }
      }
    };
    const Range vectors{panel * Layer::kVectors, (panel + 1) * Layer::kVectors};
    for_each_channel_vector<Layer::kOutputs>(vectors, transform);
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
