#include "cpu/gemm.h"

#include <utility>

#include "cpu/resources.h"
#include "cpu/tuned/gemm.h"

namespace edgekern::cpu {
namespace {

// A block of packed B stays in the second-level cache, and a strip of A in the first.
constexpr ptrdiff_t kMostBlockFloats = 48 * 1024;
constexpr ptrdiff_t kMostDepth = 512;
constexpr ptrdiff_t kMostWidth = 256;
// Below this, a block is no better than the buffer on the stack.
constexpr ptrdiff_t kLeastDepth = 32;
constexpr ptrdiff_t kFewRows = 3;
constexpr ptrdiff_t kLeastProductsPerThread = 1 << 19;
// Bringing in a matrix takes about as long as multiplying it with so many rows or columns.
constexpr ptrdiff_t kFetchCost = 16;
constexpr ptrdiff_t kFloatsPerCacheLine = 16;

constexpr float kZero = 0;

// Vectors run along the rows of C, so those should be contiguous, and long rather than many.
bool prefers_transpose(const Gemm& problem) {
  if (problem.pack_b) return false;
  if (lesser(problem.m, problem.n) <= kFewRows) return problem.n < problem.m;
  return problem.c.column_stride != 1 && problem.c.row_stride == 1;
}

// Leaves the tuned code no special cases: it always has a bias to add.
Gemm normalized(const Gemm& given, bool transpose) {
  Gemm problem = given;
  Epilogue& epilogue = problem.epilogue;
  if (!epilogue.bias.data || epilogue.beta == 0) {
    epilogue.bias = {&kZero, 0, 0};
    epilogue.beta = 1;
    problem.batch.bias = 0;
  }
  if (problem.k == 0) {
    problem.a = problem.b = {&kZero, 0, 0};
    problem.batch.a = problem.batch.b = 0;
    problem.k = 1;
    problem.pack_b = nullptr;
    epilogue.alpha = 1;
  }
  if (transpose) {
    std::swap(problem.m, problem.n);
    std::swap(problem.batch.a, problem.batch.b);
    problem.a = transposed(std::exchange(problem.b, transposed(problem.a)));
    problem.c = transposed(problem.c);
    epilogue.bias = transposed(epilogue.bias);
  }
  return problem;
}

// The size of the fewest equal pieces of `total` that are at most `most`, in whole `unit`s.
ptrdiff_t even_piece(ptrdiff_t total, ptrdiff_t most, ptrdiff_t unit) {
  return round_up(divide_up(total, divide_up(total, most)), unit);
}

}  // namespace

GemmPlan::GemmPlan(KernelContext& context, const Gemm& example)
    : context_(context), scope_(context), transpose_(prefers_transpose(example)) {
  if (example.m == 0 || example.n == 0 || example.batch.count == 0) return;
  const Gemm problem = normalized(example, transpose_);

  method_ = Method::Packed;
  if (problem.m <= kFewRows && !problem.pack_b) {
    if (problem.b.column_stride == 1) method_ = Method::ScaledRows;
    if (problem.b.row_stride == 1 && problem.a.column_stride == 1) method_ = Method::Dots;
  }
  share_among_threads(problem);
  if (method_ == Method::Packed) take_scratch(problem);
}

void GemmPlan::share_among_threads(const Gemm& problem) {
  const ptrdiff_t m = problem.m, n = problem.n, count = problem.batch.count;
  const ptrdiff_t least_outputs =
      divide_up(kLeastProductsPerThread, problem.k * (m <= kFewRows ? kFetchCost / 2 / m : 1));
  const ptrdiff_t threads = threads_for(context_, count * m * n / least_outputs);
  part_size_ = count;
  if (threads == 1) return;

  // Threads that split one product each fetch the whole of one of its factors.
  const TileShape tile = EDGEKERN_TUNED(gemm_tile_shape)();
  const ptrdiff_t totals[] = {count, m, n}, units[] = {1, 2, tile.lanes};
  int64_t least_cost = INT64_MAX;
  for (int way = 0; way < 3; ++way) {
    ptrdiff_t part[] = {count, m, n};
    part[way] = round_up(divide_up(totals[way], threads), units[way]);
    const int64_t cost = part[0] * (int64_t{kFetchCost} + part[1]) * (kFetchCost + part[2]);
    if (cost >= least_cost) continue;
    least_cost = cost;
    split_ = static_cast<Split>(way);
    part_size_ = part[way];
    parts_ = divide_up(totals[way], part_size_);
  }
}

void GemmPlan::take_scratch(const Gemm& problem) {
  const TileShape tile = EDGEKERN_TUNED(gemm_tile_shape)();
  if (problem.k <= kLeastDepth && problem.n <= tile.columns) return;
  block_depth_ = even_piece(problem.k, kMostDepth, 1);
  const ptrdiff_t most_tiles = lesser(kMostWidth, kMostBlockFloats / block_depth_) / tile.columns;
  block_width_ = even_piece(split_ == Split::Columns ? part_size_ : problem.n,
                            most_tiles * tile.columns, tile.columns);
  for (;;) {
    floats_per_part_ = round_up(block_depth_ * (block_width_ + tile.rows), kFloatsPerCacheLine);
    scratch_ = try_scratch(context_, parts_ * floats_per_part_);
    if (scratch_) return;
    if (block_width_ > tile.columns) {
      block_width_ = round_up(block_width_ / 2, tile.columns);
    } else if (block_depth_ >= 2 * kLeastDepth) {
      block_depth_ = divide_up(block_depth_, 2);
    } else {
      return;
    }
  }
}

void GemmPlan::run(const Gemm& given) const {
  if (method_ == Method::Nothing) return;
  const Gemm problem = normalized(given, transpose_);
  context_.run_tasks(static_cast<size_t>(parts_),
                     [&](size_t part) { run_part(problem, static_cast<ptrdiff_t>(part)); });
}

void GemmPlan::run_part(Gemm problem, ptrdiff_t part) const {
  Range ranges[] = {{0, problem.batch.count}, {0, problem.m}, {0, problem.n}};
  Range& share = ranges[static_cast<int>(split_)];
  share = {part * part_size_, lesser((part + 1) * part_size_, share.last)};
  const auto& [items, rows, columns] = ranges;
  float* const buffer = scratch_ ? scratch_ + part * floats_per_part_ : nullptr;

  for (ptrdiff_t item = items.first, step = item; item < items.last; ++item, step = 1) {
    problem.a.data += step * problem.batch.a;
    problem.b.data += step * problem.batch.b;
    problem.c.data += step * problem.batch.c;
    problem.epilogue.bias.data += step * problem.batch.bias;
    if (method_ == Method::Dots) {
      EDGEKERN_TUNED(gemm_dots)(problem, rows, columns);
    } else if (method_ == Method::ScaledRows) {
      EDGEKERN_TUNED(gemm_scaled_rows)(problem, rows, columns);
    } else {
      EDGEKERN_TUNED(gemm_packed)(problem, rows, columns, {block_depth_, block_width_, buffer});
    }
  }
}

void gemm(KernelContext& context, const Gemm& problem) { GemmPlan(context, problem).run(problem); }

}  // namespace edgekern::cpu
