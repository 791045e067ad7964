#include "cpu/linear.h"
#include "cpu/gemm.h"
#include "cpu/loop_nest.h"

namespace edgekern::cpu {

// The leading dimensions are the rows of one product, as far as their strides let them merge.
void linear(KernelContext& context, const Tensor& input, const Tensor& weight, const float* bias,
            const Activation& activation, const Tensor& out) {
  if (out.numel() == 0) return;
  const Strides from = input.strides(), to = out.strides(), weights = weight.strides();
  const size_t last = from.size() - 1;
  const bool has_input = input.numel() > 0;
  LoopNest leading;
  for (size_t dim = 0; dim < last; ++dim) {
    leading.add({out.sizes()[dim], has_input ? from[dim] : 0, to[dim]});
  }
  leading.merge();
  const Loop rows = leading.remove_innermost();

  Gemm product;
  product.m = rows.size;
  product.n = weight.size(0);
  product.k = weight.size(1);
  product.a = {nullptr, rows.from_stride, from[last]};
  product.b = {weight.const_data_ptr<float>(), weights[1], weights[0]};
  product.c = {nullptr, rows.to_stride, to[last]};
  product.epilogue.bias = {bias, 0, 1};
  product.epilogue.activation = activation;

  const GemmPlan plan(context, product);
  leading.for_each([&](ptrdiff_t from_offset, ptrdiff_t to_offset) {
    product.a.data = input.const_data_ptr<float>() + from_offset;
    product.c.data = out.mutable_data_ptr<float>() + to_offset;
    plan.run(product);
  });
}

}  // namespace edgekern::cpu
