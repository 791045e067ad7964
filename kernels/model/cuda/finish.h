// The end of a matrix product.
//
// A Problem has Format, kBatch, and Left and Right: sources as SharedTile::fill takes them, with a
// line for each row and for each column. Matrix i of the output starts at row i * kRowStep and at
// column i * kColumnStep.
//
// A Finish has kLanes. Its call (sums, row, column) adds the bias, does the epilogue, and stores.
#pragma once

#include "model/cuda/lanes.h"

namespace edgekern::model::device {

template <typename Problem, typename Finish>
EDGEKERN_DEVICE void finish_at(const Finish& finish, const Lanes<float, Finish::kLanes>& sums,
                               unsigned matrix, unsigned row, unsigned column) {
  finish(sums, matrix * Problem::kRowStep + row, matrix * Problem::kColumnStep + column);
}

template <typename Problem>
inline constexpr int kResults = Problem::kBatch * Problem::Left::kLines * Problem::Right::kLines;

inline constexpr int kFinishThreads = 128;

template <typename Problem, typename Format, int kParts, typename Finish>
__global__ void __launch_bounds__(kFinishThreads)
    finish_kernel(const Stored<Format>* parts, Finish finish) {
  constexpr int kRows = Problem::Left::kLines, kColumns = Problem::Right::kLines;
  const unsigned i = (blockIdx.x * kFinishThreads + threadIdx.x) * Finish::kLanes;
  if (i >= kResults<Problem>) return;
  auto sums = read_packed<Format, Finish::kLanes>(parts + i);
#pragma unroll
  for (int part = 1; part < kParts; ++part) {
    sums += read_packed<Format, Finish::kLanes>(parts + part * kResults<Problem> + i);
  }
  finish_at<Problem>(finish, sums, i / (kRows * kColumns), i / kColumns % kRows, i % kColumns);
}

// Adds up kParts dense results that lie one after the other, and finishes them.
template <typename Problem, typename Format, int kParts, typename Finish>
void finish_parts(const DeviceStep& step, const void* parts, const Finish& finish) {
  constexpr int kBlocks = parts_of(kResults<Problem> / Finish::kLanes, kFinishThreads);
  finish_kernel<Problem, Format, kParts><<<kBlocks, kFinishThreads, 0, step.stream>>>(
      static_cast<const Stored<Format>*>(parts), finish);
}

}  // namespace edgekern::model::device
