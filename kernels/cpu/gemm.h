// The float matrix product under mm, addmm, bmm, linear and convolution.
#pragma once

#include "cpu/gemm_problem.h"
#include "edgekern/context.h"

namespace edgekern::cpu {

// Chooses blocks and threads, and takes scratch memory, once for any number of products that have
// the same sizes and strides. It never fails: with little scratch it uses smaller blocks, and with
// none, a small buffer on the stack.
class GemmPlan {
 public:
  GemmPlan(KernelContext& context, const Gemm& example);

  void run(const Gemm& problem) const;

 private:
  enum class Method : uint8_t { Nothing, Dots, ScaledRows, Packed };
  enum class Split : uint8_t { Batch, Rows, Columns };

  void share_among_threads(const Gemm& problem);
  void take_scratch(const Gemm& problem);
  void run_part(Gemm problem, ptrdiff_t part) const;

  KernelContext& context_;
  KernelContext::ScratchScope scope_;
  Method method_ = Method::Nothing;
  // Whether to compute the transpose of C instead, from those of B and A.
  bool transpose_ = false;

  // Each thread takes `part_size_` products, or rows or columns of each C.
  Split split_ = Split::Batch;
  ptrdiff_t parts_ = 1;
  ptrdiff_t part_size_ = 0;

  ptrdiff_t block_depth_ = 0;
  ptrdiff_t block_width_ = 0;
  ptrdiff_t floats_per_part_ = 0;
  float* scratch_ = nullptr;
};

void gemm(KernelContext& context, const Gemm& problem);

}  // namespace edgekern::cpu
