// Matrix products of a compiled model. graph/blocking.py chooses the constants.
//
// The right operand is read in panels one tile wide, which were packed when the model was compiled
// or are packed here. Each strip of the left operand, one tile high, meets the panel where it lies.
#pragma once

#include <cstdint>

#include "model/step.h"
#include "model/tile.h"
#include "model/transpose.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

enum class Panels { kPacked, kInPlace, kCopied };
enum class Prefetch { kNone, kNextBlock, kLaterLines };

inline constexpr size_t kCacheLine = 64, kPrefetchDistance = 4096;

// The address is a number, since it may lie past the weights: those of the next layer follow.
template <int CacheLevel>
EDGEKERN_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 4 - CacheLevel);
}

// `Problem` has the constants that emit/model/matmul.py writes. `Epilogue` sees the rows of all the
// batch's matrices as one sequence.
template <typename Problem, typename Epilogue>
struct Matmul : Problem {
  using Problem::kBatch, Problem::kRows, Problem::kDepth, Problem::kColumns;
  using Problem::kLeft, Problem::kRight, Problem::kOut, Problem::kPanels;
  using Problem::kTileRows, Problem::kTileVectors, Problem::kRowBlock, Problem::kDepthBlock;

  static constexpr int kWidth = kTileVectors * kLanes;
  static constexpr ptrdiff_t kStrips = (kRows + kTileRows - 1) / kTileRows;
  static constexpr ptrdiff_t kPanelCount = (kColumns + kWidth - 1) / kWidth;
  static constexpr bool kSplitsDepth = kDepthBlock < kDepth;

  const float* left;
  const float* right;
  // Padded to whole vectors.
  const float* bias;
  float* out;
  Epilogue epilogue;

  // A panel, or as much of its depth as is used at once.
  struct Block {
    ptrdiff_t batch, column, first, depth;
    const float* lines;
    // What the next block will read, and how far to go on with it for each line of this one.
    uintptr_t ahead, ahead_step;
  };

  template <int Rows, int Columns>
  EDGEKERN_INLINE void finish(Tile<Rows, vectors_for(Columns)>& tile, const Block& block,
                              ptrdiff_t row) const {
    const Epilogue apply = epilogue;
    const ptrdiff_t first_row = block.batch * kRows + row, column = block.column;
    float* const corner = out + Problem::out_offset(block.batch) + row * kOut.row + column;
    const auto write = [&](Floats sum, ptrdiff_t i, int j, int count) EDGEKERN_INLINE_LAMBDA {
      store_some(apply(sum, first_row + i, column + j, count), corner + i * kOut.row + j, count);
    };
    if constexpr (Problem::kFinishesInRegisters) {
      tile.template finish<Columns>(write);
    } else {
      Tile<1, vectors_for(Columns)> rows[Rows];
      tile.for_each([&](Floats& sum, int i, int j)
                        EDGEKERN_INLINE_LAMBDA { rows[i].sums[0][j] = sum; });
      EDGEKERN_KEEP_LOOP
      for (ptrdiff_t i = 0; i < Rows; ++i) {
        rows[i].template finish<Columns>([&](Floats sum, int, int j, int count)
                                             EDGEKERN_INLINE_LAMBDA { write(sum, i, j, count); });
      }
    }
  }

  // `partial` keeps the tile's sums from one block of depth to the next.
  template <int Rows, int Columns>
  __attribute__((noinline)) void multiply_tile(Block& block, ptrdiff_t row, float* partial) const {
    Tile<Rows, vectors_for(Columns)> tile;
    if (kSplitsDepth && block.first > 0) {
      tile.load(partial);
    } else if constexpr (Problem::kHasBias) {
      tile.start_at(bias + block.column);
    } else {
      tile.clear();
    }

    constexpr int kLine = vectors_for(Columns) * kLanes;
    constexpr int kReadable = kPanels == Panels::kInPlace ? Columns : kLine;
    constexpr ptrdiff_t kStride = kPanels == Panels::kInPlace ? kRight.row : kLine;
    const ptrdiff_t depth = kDepth % kDepthBlock == 0 ? kDepthBlock : block.depth;
    const float* strip =
        left + Problem::left_offset(block.batch) + row * kLeft.row + block.first * kLeft.column;
    const float* line = block.lines;
    const auto add_line = [&]() EDGEKERN_INLINE_LAMBDA {
      if constexpr (Problem::kPrefetch == Prefetch::kLaterLines) {
        EDGEKERN_UNROLL
        for (size_t byte = 0; byte < kLine * sizeof(float); byte += kCacheLine) {
          prefetch<1>(reinterpret_cast<uintptr_t>(line) + kPrefetchDistance + byte);
        }
      }
      tile.template add<kReadable>(
          [&](int i) EDGEKERN_INLINE_LAMBDA { return strip[i * kLeft.row]; }, line);
      strip += kLeft.column;
      line += kStride;
    };
    uintptr_t ahead = block.ahead;
    const uintptr_t ahead_step = block.ahead_step;
    EDGEKERN_KEEP_LOOP
    for (ptrdiff_t turn = depth / Problem::kUnroll; turn > 0; --turn) {
      if constexpr (Problem::kPrefetch == Prefetch::kNextBlock) {
        prefetch<2>(ahead);
        ahead += ahead_step;
      }
      EDGEKERN_UNROLL
      for (int k = 0; k < Problem::kUnroll; ++k) add_line();
    }
    EDGEKERN_KEEP_LOOP
    for (ptrdiff_t k = depth % Problem::kUnroll; k > 0; --k) add_line();
    block.ahead = ahead;

    if (kSplitsDepth && block.first + depth < kDepth) return tile.store(partial);
    finish<Rows, Columns>(tile, block, row);
  }

  template <int Columns>
  EDGEKERN_INLINE const float* lines_of(const Block& block, float* copy) const {
    constexpr int kLine = vectors_for(Columns) * kLanes;
    const float* const matrix = right + Problem::right_offset(block.batch);
    if constexpr (kPanels == Panels::kPacked) {
      return matrix + block.column * kDepth + block.first * kLine;
    }
    const float* const corner = matrix + block.first * kRight.row + block.column * kRight.column;
    if constexpr (kPanels == Panels::kInPlace) return corner;
    copy_to_panel<kRight.row, kRight.column, kLine>(corner, block.depth, Columns, copy);
    return copy;
  }

  template <int Columns>
  void multiply_panel(ptrdiff_t batch, ptrdiff_t first_row, ptrdiff_t last_row, ptrdiff_t column,
                      float* scratch) const {
    constexpr ptrdiff_t kLine = vectors_for(Columns) * kLanes;
    float* const partials = scratch + (kPanels == Panels::kCopied ? kDepthBlock * kWidth : 0);
    for (ptrdiff_t first = 0; first < kDepth; first += kDepthBlock) {
      Block block{batch, column, first, lesser(kDepthBlock, kDepth - first), nullptr, 0, 0};
      block.lines = lines_of<Columns>(block, scratch);
      if constexpr (Problem::kPrefetch == Prefetch::kNextBlock) {
        const ptrdiff_t strips = (last_row - first_row + kTileRows - 1) / kTileRows;
        const ptrdiff_t bytes = Problem::kUnroll * kWidth * sizeof(float);
        block.ahead = reinterpret_cast<uintptr_t>(block.lines + block.depth * kLine);
        block.ahead_step =
            static_cast<uintptr_t>(lesser((bytes + strips - 1) / strips, kCacheLine));
      }
      ptrdiff_t row = first_row;
      const auto partial = [&] {
        return kSplitsDepth ? partials + (row - first_row) * kLine : nullptr;
      };
      for (; row + kTileRows <= last_row; row += kTileRows) {
        multiply_tile<kTileRows, Columns>(block, row, partial());
      }
      if constexpr (kRows % kTileRows != 0) {
        if (row < last_row) multiply_tile<kRows % kTileRows, Columns>(block, row, partial());
      }
    }
  }

  // Strips count on through the batch.
  void multiply(ptrdiff_t first_strip, ptrdiff_t last_strip, ptrdiff_t first_panel,
                ptrdiff_t last_panel, float* scratch) const {
    while (first_strip < last_strip) {
      const ptrdiff_t batch = first_strip / kStrips, strip = first_strip % kStrips;
      const ptrdiff_t strips =
          lesser(lesser(kRowBlock / kTileRows, kStrips - strip), last_strip - first_strip);
      const ptrdiff_t first = strip * kTileRows, last = lesser(first + strips * kTileRows, kRows);
      for (ptrdiff_t panel = first_panel; panel < last_panel; ++panel) {
        if (panel < kColumns / kWidth) {
          multiply_panel<kWidth>(batch, first, last, panel * kWidth, scratch);
        } else if constexpr (kColumns % kWidth != 0) {
          multiply_panel<kColumns % kWidth>(batch, first, last, panel * kWidth, scratch);
        }
      }
      first_strip += strips;
    }
  }

  // The threads make a grid. They divide the rows as far as that pays, and then the columns.
  void run(const Step& step) const {
    const ptrdiff_t parts = lesser(static_cast<ptrdiff_t>(step.threads), Problem::kMostParts);
    ptrdiff_t down = lesser(parts, Problem::kMostRowParts);
    while (parts % down != 0) --down;
    const ptrdiff_t across = parts / down;
    share(step, parts, 1, [&](ptrdiff_t part, ptrdiff_t, char* scratch) {
      const ptrdiff_t i = part / across, j = part % across;
      multiply(kBatch * kStrips * i / down, kBatch * kStrips * (i + 1) / down,
               kPanelCount * j / across, kPanelCount * (j + 1) / across,
               reinterpret_cast<float*>(scratch));
    });
  }
};

template <typename Problem, typename Epilogue>
EDGEKERN_INLINE void matmul(const Step& step, const float* left, const float* right,
                            const float* bias, float* out, const Epilogue& epilogue) {
  Matmul<Problem, Epilogue>{{}, left, right, bias, out, epilogue}.run(step);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
