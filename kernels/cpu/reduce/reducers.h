// The work of the reductions, for arguments that were checked and outputs that have their final
// shapes. Each takes any dim orders, needs no scratch memory, and never fails.
#pragma once

#include "cpu/reduce/reduction.h"

namespace edgekern::cpu {

// These first cast each element to the dtype of `out`, and then accumulate in 64 bits.
void sum(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out);
void mean(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out);
void product(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out);
void running_sum(const KernelContext& context, const Tensor& self, ptrdiff_t dim,
                 const Tensor& out);

// `out` is Bool or Byte.
void any(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out);
// The same for all of `self`.
bool any_element(const Tensor& self);

enum class Extreme { least, greatest };

// NaN beats every number, and the first of equals wins. Either output may be null.
void find_extreme(const KernelContext& context, const Tensor& self, DimSet dims, Extreme extreme,
                  const Tensor* values, const Tensor* indices);

// As many as the outputs hold along `dim`, best first. NaN is greater than every number, and the
// first of equals comes first.
void find_top(const KernelContext& context, const Tensor& self, ptrdiff_t dim, Extreme extreme,
              const Tensor& values, const Tensor& indices);

// Divides by `correction` less than the number of elements. `means` may be null.
void variance(const KernelContext& context, const Tensor& self, DimSet dims, double correction,
              const Tensor& out, const Tensor* means);

// out[..., i, j] is the p-norm of a[..., i, :] - b[..., j, :]. All three have the same batch sizes.
void cross_distances(const KernelContext& context, const View& a, const View& b, double p,
                     const View& out);

// The p-norm of rows[i] - rows[j] for each i < j, in that order.
void pair_distances(const KernelContext& context, const View& rows, double p, const View& out);

}  // namespace edgekern::cpu
