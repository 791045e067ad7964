// Products of a few rows. A team takes each column, whose weights it reads once.
#pragma once

#include "model/cuda/finish.h"
#include "model/cuda/teams.h"

namespace edgekern::model::device {

// Besides what finish.h lists, Problem has kThreads and kTeam, which is no less than the rows.
// Neither operand has padding, and Finish has one lane.
template <typename Problem, typename Element, typename Finish>
__global__ void __launch_bounds__(Problem::kThreads)
    gemv_kernel(const Element* __restrict__ left, const Element* __restrict__ right,
                Finish finish) {
  using Format = typename Problem::Format;
  using Left = typename Problem::Left;
  using Right = typename Problem::Right;
  using Threads = Team<Problem::kThreads, Problem::kTeam>;
  constexpr int kRows = Left::kLines, kLanes = lesser(Left::kLanes, Right::kLanes);
  constexpr unsigned kItems = Problem::kBatch * Right::kLines;

  const unsigned member = Threads::member(), given = Threads::item(blockIdx.x);
  const unsigned item = min(given, kItems - 1);
  const unsigned matrix = item / Right::kLines, column = item % Right::kLines;
  auto sums = filled<float, kRows>(0.0f);
#pragma unroll 4
  for (int first = 0; first < Left::kLength; first += Problem::kTeam * kLanes) {
    // Without a branch, the reads of several rounds are under way together.
    const bool is_inside = first + member * kLanes < Left::kLength;
    const unsigned k = is_inside ? first + member * kLanes : 0;
    const auto weights = read_packed<Format, kLanes>(right + Right::offset(matrix, column, k));
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const auto inputs = read_packed<Format, kLanes>(left + Left::offset(matrix, row, k));
      float sum = sums[row];
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) sum = fmaf(inputs[lane], weights[lane], sum);
      sums[row] = is_inside ? sum : sums[row];
    }
  }
  Threads::fold(sums, [](float a, float b) { return a + b; });

  float own = sums[0];
#pragma unroll
  for (int row = 1; row < kRows; ++row) own = member == row ? sums[row] : own;
  if (given < kItems && member < kRows) finish_at<Problem>(finish, {{own}}, matrix, member, column);
}

template <typename Problem, typename Element, typename Finish>
void gemv(const DeviceStep& step, const Element* left, const Element* right, const Finish& finish) {
  constexpr int kBlocks =
      parts_of(Problem::kBatch * Problem::Right::kLines, Problem::kThreads / Problem::kTeam);
  gemv_kernel<Problem><<<kBlocks, Problem::kThreads, 0, step.stream>>>(left, right, finish);
}

}  // namespace edgekern::model::device
