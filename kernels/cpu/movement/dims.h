// Checks of arguments that name dimensions. Each fails the call if it returns false.
#pragma once

#include "cpu/checks.h"

namespace edgekern::cpu {

// Turns `dim` into a position. As in PyTorch, rank 0 answers to 0 and -1.
[[nodiscard]] inline bool check_dim(KernelContext& context, int64_t& dim, ptrdiff_t rank) {
  dim = wrap_dim(dim, rank);
  EDGEKERN_CHECK(context, dim >= 0, InvalidArgument, false, "a dimension is out of range");
  return true;
}

// The same, for operators that refuse rank 0.
[[nodiscard]] inline bool check_real_dim(KernelContext& context, int64_t& dim, ptrdiff_t rank) {
  EDGEKERN_CHECK(context, rank > 0, InvalidArgument, false, "the tensor has no dimensions");
  return check_dim(context, dim, rank);
}

// Sets one bit for each of `dims`.
[[nodiscard]] inline bool check_dim_set(KernelContext& context, IntArrayRef dims, ptrdiff_t rank,
                                        uint32_t& bits) {
  bits = 0;
  for (int64_t dim : dims) {
    if (!check_dim(context, dim, rank)) return false;
    EDGEKERN_CHECK(context, !(bits >> dim & 1), InvalidArgument, false,
                   "a dimension is named twice");
    bits |= uint32_t{1} << dim;
  }
  return true;
}

[[nodiscard]] inline bool check_permutation(KernelContext& context, IntArrayRef dims, size_t rank) {
  EDGEKERN_CHECK(context, dims.size() == rank, InvalidArgument, false,
                 "each dimension must be named once");
  uint32_t bits;
  return check_dim_set(context, dims, static_cast<ptrdiff_t>(rank), bits);
}

// The `dim_order` argument only repeats what the output says of itself, and the output decides.
[[nodiscard]] inline bool check_dim_order(KernelContext& context,
                                          const std::optional<IntArrayRef>& order, size_t rank) {
  return !order || check_permutation(context, *order, rank);
}

}  // namespace edgekern::cpu
