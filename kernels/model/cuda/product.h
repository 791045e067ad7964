// Matrix products and convolutions, a tile of the output to each block.
//
// A batch of one has too few tiles to fill a device, so the depth is shared out as well: among the
// warps of a block, and then among blocks, whose sums a second kernel adds up in a fixed order.
#pragma once

#include "model/cuda/finish.h"
#include "model/cuda/tiles.h"

namespace edgekern::model::device {

// Besides what finish.h lists, Problem has:
//   kTileRows, kTileColumns   of a block
//   kWarpRows, kWarpColumns   of a warp
//   kSlices                   how many warps share the depth of each such part
//   kSplits                   how many blocks share the depth of each tile
//   kStageDepth               how much of the depth is copied to shared memory at a time
//   kAhead                    how many stages are on their way while one is multiplied
template <typename Problem, typename Finish>
struct Tiled : Problem {
  using Problem::kAhead, Problem::kSlices, Problem::kSplits, Problem::kStageDepth;
  using Problem::kTileColumns, Problem::kTileRows, Problem::kWarpColumns, Problem::kWarpRows;
  using typename Problem::Format;
  using typename Problem::Left;
  using typename Problem::Right;
  using Sums = WarpTile<Format, kWarpRows, kWarpColumns>;

  static constexpr int kWarpsDown = kTileRows / kWarpRows;
  static constexpr int kWarpsAcross = kTileColumns / kWarpColumns;
  static constexpr int kThreads = kWarpsDown * kWarpsAcross * kSlices * kWarpSize;
  static constexpr int kTilesDown = parts_of(Left::kLines, kTileRows);
  static constexpr int kTilesAcross = parts_of(Right::kLines, kTileColumns);
  static constexpr int kBlocks = Problem::kBatch * kSplits * kTilesDown * kTilesAcross;
  static constexpr int kStages = parts_of(Left::kLength, kStageDepth* kSplits);
  static constexpr int kBuffers = lesser(kStages, kAhead + 1);

  struct Stage {
    SharedTile<Format, kTileRows, kStageDepth> left;
    SharedTile<Format, kTileColumns, kStageDepth> right;
  };

  union Shared {
    Stage stages[kBuffers];
    float sums[kSlices][kTileRows][kTileColumns];
  };

  // Where a column lies in a row of sums, so that a warp writes four rows to different banks.
  static EDGEKERN_DEVICE unsigned swizzled(unsigned row, unsigned column) {
    return column ^ 8 * (kTileColumns == 16 ? row / 2 % 2 : row % 4);
  }

  // Of a block.
  struct Origin {
    unsigned matrix, split, row, column;
  };

  static EDGEKERN_DEVICE void run(const Stored<Format>* left, const Stored<Format>* right,
                                  const Finish& finish, float* parts) {
    Shared& shared = shared_memory_as<Shared>();
    const unsigned block = blockIdx.x % kBlocks, layer = block / (kTilesDown * kTilesAcross);
    const Origin origin{layer / kSplits, layer % kSplits,
                        block / kTilesAcross % kTilesDown * kTileRows,
                        block % kTilesAcross * kTileColumns};
    const unsigned warp = threadIdx.x / kWarpSize, slice = warp / (kWarpsDown * kWarpsAcross);
    const unsigned row = warp / kWarpsAcross % kWarpsDown * kWarpRows;
    const unsigned column = warp % kWarpsAcross * kWarpColumns;

    Sums sums;
#pragma unroll 1
    for (int next = 0; next < kStages + kAhead; ++next) {
      if (next >= kAhead) wait_for_tiles<kAhead - 1>();
      if (next < kStages) {
        Stage& stage = shared.stages[next % kBuffers];
        const unsigned depth = (origin.split * kStages + next) * kStageDepth;
        stage.left.template fill<kThreads, Left>(left, origin.matrix, origin.row, depth);
        stage.right.template fill<kThreads, Right>(right, origin.matrix, origin.column, depth);
      }
      commit_copies();
      if (next < kAhead) continue;
      const Stage& stage = shared.stages[(next - kAhead) % kBuffers];
      constexpr int kPitch = decltype(stage.left)::kPitch;
#pragma unroll 2
      for (int first = 0; first < kStageDepth; first += kSlices * Sums::kStep) {
        const unsigned k = first + slice * Sums::kStep;
        sums.template add<kPitch, kPitch>(&stage.left.at[row][k], &stage.right.at[column][k]);
      }
    }

    __syncthreads();
    sums.for_each([&](unsigned i, unsigned j, const Lanes<float, 2>& pair) {
      write_packed<float, 2>(&shared.sums[slice][row + i][swizzled(i, column + j)], pair);
    });
    __syncthreads();
    store(shared, origin, finish, parts);
  }

  static EDGEKERN_DEVICE void store(const Shared& shared, const Origin& origin,
                                    const Finish& finish, float* parts) {
    constexpr int kLanes = Finish::kLanes;
#pragma unroll 2
    for (int first = 0; first < kTileRows * kTileColumns; first += kThreads * kLanes) {
      const unsigned n = first + threadIdx.x * kLanes, i = n / kTileColumns, j = n % kTileColumns;
      const unsigned row = origin.row + i, column = origin.column + j;
      if (i >= kTileRows || row >= Left::kLines || column >= Right::kLines) continue;
      auto sums = read_packed<float, kLanes>(&shared.sums[0][i][swizzled(i, j)]);
#pragma unroll
      for (int slice = 1; slice < kSlices; ++slice) {
        sums += read_packed<float, kLanes>(&shared.sums[slice][i][swizzled(i, j)]);
      }
      if constexpr (kSplits == 1) {
        finish_at<Problem>(finish, sums, origin.matrix, row, column);
      } else {
        const unsigned at = (origin.matrix * Left::kLines + row) * Right::kLines + column;
        write_packed<float, kLanes>(parts + origin.split * kResults<Problem> + at, sums);
      }
    }
  }
};

template <typename Problem, typename Finish>
__global__ void __launch_bounds__(Tiled<Problem, Finish>::kThreads)
    tiled_kernel(const Stored<typename Problem::Format>* left,
                 const Stored<typename Problem::Format>* right, Finish finish, float* parts) {
  Tiled<Problem, Finish>::run(left, right, finish, parts);
}

template <typename Problem, typename Finish>
cudaError_t set_up_tiled() {
  return allow_shared_memory(tiled_kernel<Problem, Finish>,
                             sizeof(typename Tiled<Problem, Finish>::Shared));
}

// With several splits, scratch holds each one's results as floats.
template <typename Problem, typename Element, typename Finish>
void tiled_product(const DeviceStep& step, const Element* left, const Element* right,
                   const Finish& finish) {
  using Kernel = Tiled<Problem, Finish>;
  float* const parts = reinterpret_cast<float*>(step.scratch);
  tiled_kernel<Problem>
      <<<Kernel::kBlocks, Kernel::kThreads, sizeof(typename Kernel::Shared), step.stream>>>(
          left, right, finish, parts);
  if constexpr (Problem::kSplits > 1) {
    finish_parts<Problem, float, Problem::kSplits>(step, parts, finish);
  }
}

}  // namespace edgekern::model::device
