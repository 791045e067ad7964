// Operators that keep every element once, and give them another shape or the same.
#include "cpu/movement/dims.h"
#include "cpu/movement/flattened.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

// Sees [..., c * r * r, h, w] as [..., c, h, r, w, r].
cpu::View deep_blocks(cpu::View view, ptrdiff_t r) {
  const ptrdiff_t c = view.rank() - 3;
  return view.split(c, r)
      .split(c, r)
      .transpose(c + 1, c + 3)
      .transpose(c + 2, c + 3)
      .transpose(c + 3, c + 4);
}

// Sees [..., c, h * r, w * r] the same way.
cpu::View wide_blocks(cpu::View view, ptrdiff_t r) {
  const ptrdiff_t c = view.rank() - 3;
  return view.split(c + 2, r).split(c + 1, r);
}

bool check_pixel_factor(KernelContext& context, const Tensor& self, int64_t factor) {
  EDGEKERN_CHECK(context, self.dim() >= 3 && self.dim() <= kMaxDim - 2, InvalidArgument, false,
                 "self must have 3 to 14 dimensions");
  EDGEKERN_CHECK(context, factor > 0 && factor <= INT32_MAX, InvalidArgument, false,
                 "the factor must be positive, and below 2^31");
  return true;
}

}  // namespace

Tensor& alias_copy_out(KernelContext& context, const Tensor& self, Tensor& out) {
  cpu::reshape_to_output(context, self, self.sizes(), out);
  return out;
}

Tensor& clone_out(KernelContext& context, const Tensor& self, std::optional<MemoryFormat>,
                  Tensor& out) {
  return alias_copy_out(context, self, out);
}

Tensor& clone_dim_order_out(KernelContext& context, const Tensor& self, bool /*non_blocking*/,
                            std::optional<IntArrayRef> dim_order, Tensor& out) {
  if (!cpu::check_dim_order(context, dim_order, self.sizes().size())) return out;
  return alias_copy_out(context, self, out);
}

Tensor& view_copy_out(KernelContext& context, const Tensor& self, IntArrayRef size, Tensor& out) {
  cpu::Shape shape;
  ptrdiff_t inferred = -1;
  for (const int64_t wanted : size) {
    const bool is_inferred = wanted == -1 && inferred < 0;
    if (is_inferred) inferred = shape.rank();
    shape.append(is_inferred ? 1 : wanted);
  }
  if (inferred >= 0 && shape.ok()) {
    const int64_t others = shape.numel();
    shape.set(inferred, others > 0 ? self.numel() / others : -1);
  }
  EDGEKERN_CHECK(context, shape.ok() && shape.numel() == self.numel(), InvalidArgument, out,
                 "size does not fit the number of elements in self");
  reshape_to_output(context, self, shape, out);
  return out;
}

Tensor& squeeze_copy_dims_out(KernelContext& context, const Tensor& self, IntArrayRef dim,
                              Tensor& out) {
  uint32_t named;
  if (!cpu::check_dim_set(context, dim, self.dim(), named)) return out;
  cpu::Shape shape(self.sizes());
  for (ptrdiff_t i = self.dim(); i-- > 0;) {
    if (named >> i & 1 && shape[i] == 1) shape.erase(i);
  }
  reshape_to_output(context, self, shape, out);
  return out;
}

Tensor& squeeze_copy_dim_out(KernelContext& context, const Tensor& self, int64_t dim, Tensor& out) {
  return squeeze_copy_dims_out(context, self, {&dim, 1}, out);
}

Tensor& unsqueeze_copy_out(KernelContext& context, const Tensor& self, int64_t dim, Tensor& out) {
  if (!cpu::check_dim(context, dim, self.dim() + 1)) return out;
  reshape_to_output(context, self, cpu::Shape(self.sizes()).insert(dim, 1), out);
  return out;
}

Tensor& pixel_shuffle_out(KernelContext& context, const Tensor& self, int64_t upscale_factor,
                          Tensor& out) {
  const int64_t r = upscale_factor;
  if (!check_pixel_factor(context, self, r)) return out;
  const ptrdiff_t c = self.dim() - 3;
  EDGEKERN_CHECK(context, self.size(c) % (r * r) == 0, InvalidArgument, out,
                 "the factor's square must divide the channels");
  cpu::Shape shape(self.sizes());
  shape.set(c, self.size(c) / (r * r)).multiply(c + 1, r).multiply(c + 2, r);
  if (resize_output(context, out, shape)) copy(context, deep_blocks(self, r), wide_blocks(out, r));
  return out;
}

Tensor& pixel_unshuffle_out(KernelContext& context, const Tensor& self, int64_t downscale_factor,
                            Tensor& out) {
  const int64_t r = downscale_factor;
  if (!check_pixel_factor(context, self, r)) return out;
  const ptrdiff_t c = self.dim() - 3, height = self.size(c + 1), width = self.size(c + 2);
  EDGEKERN_CHECK(context, height % r == 0 && width % r == 0, InvalidArgument, out,
                 "the factor must divide the height and the width");
  cpu::Shape shape(self.sizes());
  shape.multiply(c, r * r).set(c + 1, height / r).set(c + 2, width / r);
  if (resize_output(context, out, shape)) copy(context, wide_blocks(self, r), deep_blocks(out, r));
  return out;
}

}  // namespace edgekern::native
