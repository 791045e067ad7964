// Checks of the arguments that reductions have in common.
#pragma once

#include <optional>

#include "cpu/reduce/reduction.h"

namespace edgekern::cpu {

// The dimensions that a call reduces, or the news that it was refused.
class ReducedDims {
 public:
  // No list, or an empty one, stands for all. Fails the call if one is out of range or repeated.
  ReducedDims(KernelContext& context, const Tensor& self, std::optional<IntArrayRef> dims);
  ReducedDims(KernelContext& context, const Tensor& self, int64_t dim)
      : ReducedDims(context, self, IntArrayRef(&dim, 1)) {}

  operator DimSet() const { return dims_; }

  // Each of these returns false if the call has failed, here or in the constructor.

  // Gives `out` the shape of the result.
  [[nodiscard]] bool resize(const Tensor& out, bool keepdim) const;
  // For reductions that have no answer for no elements.
  [[nodiscard]] bool have_elements() const;

 private:
  KernelContext& context_;
  const Tensor& self_;
  DimSet dims_ = kAllDims;
};

}  // namespace edgekern::cpu
