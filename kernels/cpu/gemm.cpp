#include "cpu/gemm.h"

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
    epilogue.beta = 0;
  }
  if (problem.k == 0) {
    problem.a = problem.b = {&kZero, 0, 0};
    problem.k = 1;
    problem.pack_b = nullptr;
    epilogue.alpha = 0;
  }
  if (transpose) {
    const Matrix<const float> a = problem.a;
    problem.m = given.n;
    problem.n = given.m;
    problem.a = transposed(problem.b);
    problem.b = transposed(a);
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
  if (example.m == 0 || example.n == 0) return;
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
  const TileShape tile = EDGEKERN_TUNED(gemm_tile_shape)();
  const ptrdiff_t worthwhile =
      problem.m * problem.n / divide_up(kLeastProductsPerThread, problem.k);
  const ptrdiff_t threads =
      greater(1, lesser(worthwhile, static_cast<ptrdiff_t>(context_.num_threads())));

  // Threads that share columns each pack them, so split the columns unless that is too uneven.
  split_rows_ = problem.n < 4 * threads * tile.columns && problem.m > problem.n;
  const ptrdiff_t total = split_rows_ ? problem.m : problem.n;
  part_size_ = round_up(divide_up(total, threads), split_rows_ ? tile.rows : tile.columns);
  parts_ = divide_up(total, part_size_);
}

void GemmPlan::take_scratch(const Gemm& problem) {
  const TileShape tile = EDGEKERN_TUNED(gemm_tile_shape)();
  block_depth_ = even_piece(problem.k, kMostDepth, 1);
  const ptrdiff_t most_tiles = lesser(kMostWidth, kMostBlockFloats / block_depth_) / tile.columns;
  block_width_ =
      even_piece(split_rows_ ? problem.n : part_size_, most_tiles * tile.columns, tile.columns);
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

void GemmPlan::run_part(const Gemm& problem, ptrdiff_t part) const {
  Range rows{0, problem.m};
  Range columns{0, problem.n};
  Range& share = split_rows_ ? rows : columns;
  share = {part * part_size_, lesser((part + 1) * part_size_, share.last)};

  if (method_ == Method::Dots) {
    EDGEKERN_TUNED(gemm_dots)(problem, rows, columns);
  } else if (method_ == Method::ScaledRows) {
    EDGEKERN_TUNED(gemm_scaled_rows)(problem, rows, columns);
  } else {
    float* const buffer = scratch_ ? scratch_ + part * floats_per_part_ : nullptr;
    EDGEKERN_TUNED(gemm_packed)(problem, rows, columns, {block_depth_, block_width_, buffer});
  }
}

}  // namespace edgekern::cpu
