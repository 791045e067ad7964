// The work of the smaller float operators, for arguments that were checked and an `out` that has
// its final shape. Each takes any dim orders, needs no scratch memory of its own, and never fails.
// Each lives in the file of its name, so that the linker takes only those in use.
#pragma once

#include "cpu/basics.h"
#include "edgekern/context.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// Window o covers [o * stride - padding, o * stride - padding + kernel).
struct PoolAxis {
  int64_t kernel, stride, padding;
};

// How many windows an axis of `size` has; 0 if none fits. Rounding up adds a last, partial window,
// unless that would start in the padding.
inline int64_t pooled_size(const PoolAxis& axis, int64_t size, bool round_up) {
  const int64_t room = size + 2 * axis.padding - axis.kernel + (round_up ? axis.stride - 1 : 0);
  if (room < 0) return 0;
  const int64_t last = room / axis.stride;
  return round_up && last * axis.stride >= size + axis.padding ? last : last + 1;
}

struct AveragePool {
  PoolAxis height, width;
  bool count_padding;
  // 0 divides by the number of values in the window.
  int64_t divisor;
};

// `self` is [channel, height, width], perhaps after a batch dimension.
void average_pool(const KernelContext& context, const Tensor& self, const AveragePool& pool,
                  const Tensor& out);

// One value for each channel; `weight` and `bias` may be null.
struct BatchNorm {
  const float *weight, *bias, *mean, *variance;
  float epsilon;
};

void batch_norm(const KernelContext& context, const Tensor& input, const BatchNorm& norm,
                const Tensor& out);

// out[..., n] = activation(input[..., k] weight[n, k] + bias[n]). `bias` may be null.
void linear(KernelContext& context, const Tensor& input, const Tensor& weight, const float* bias,
            const Activation& activation, const Tensor& out);

void softmax(const KernelContext& context, const Tensor& self, ptrdiff_t dim, const Tensor& out);

}  // namespace edgekern::cpu
