// Operators that read, or replace, parts of a tensor along one dimension.
#include "cpu/movement/converting_copy.h"
#include "cpu/movement/dims.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using cpu::View;
using Bound = std::optional<int64_t>;

// `slice` and `select` narrow a view, or fail the call and return false.

bool slice(KernelContext& context, View& view, int64_t dim, Bound start, Bound end, int64_t step) {
  if (!cpu::check_real_dim(context, dim, view.rank())) return false;
  EDGEKERN_CHECK(context, step > 0, InvalidArgument, false, "step must be positive");
  const int64_t size = view.size(dim);
  const auto clamp = [size](int64_t bound) {
    if (bound < 0) bound += size;
    return bound < 0 ? 0 : bound > size ? size : bound;
  };
  const int64_t first = clamp(start.value_or(0)), last = clamp(end.value_or(size));
  const int64_t span = last > first ? last - first : 0;
  view.narrow(dim, first, step == 1 || span == 0 ? span : (span - 1) / step + 1, step);
  return true;
}

bool select(KernelContext& context, View& view, int64_t dim, int64_t index) {
  if (!cpu::check_real_dim(context, dim, view.rank())) return false;
  const ptrdiff_t size = view.size(dim);
  EDGEKERN_CHECK(context, index >= -size && index < size, InvalidArgument, false,
                 "index is out of range");
  view.select(dim, index < 0 ? index + size : index);
  return true;
}

// Copies `self` to `out`, and then `src` to `part`, which is a view of `out`.
void replace_part(KernelContext& context, const Tensor& self, const Tensor& src, const View& part,
                  cpu::Copier* copier, const Tensor& out) {
  EDGEKERN_CHECK(context, src.sizes() == part.shape().sizes(), InvalidArgument, ,
                 "src must have the shape of the part that it replaces");
  if (cpu::copy(context, self, out)) copier(context, src, part);
}

Tensor& scatter_slice(KernelContext& context, const Tensor& self, const Tensor& src, int64_t dim,
                      Bound start, Bound end, int64_t step, cpu::Copier* copier, Tensor& out) {
  if (!cpu::resize_output(context, out, self.sizes())) return out;
  View part(out);
  if (slice(context, part, dim, start, end, step)) {
    replace_part(context, self, src, part, copier, out);
  }
  return out;
}

Tensor& scatter_selected(KernelContext& context, const Tensor& self, const Tensor& src, int64_t dim,
                         int64_t index, cpu::Copier* copier, Tensor& out) {
  if (!cpu::resize_output(context, out, self.sizes())) return out;
  View part(out);
  if (select(context, part, dim, index)) replace_part(context, self, src, part, copier, out);
  return out;
}

// Gives each output in turn the view part(its number).
template <typename Part>
void copy_parts(KernelContext& context, int64_t count, TensorList out, const Part& part) {
  EDGEKERN_CHECK(context, count == static_cast<int64_t>(out.size()), InvalidArgument, ,
                 "out must have one tensor for each part");
  for (size_t i = 0; i < out.size(); ++i) {
    if (!copy_to_output(context, part(static_cast<ptrdiff_t>(i)), out[i])) return;
  }
}

}  // namespace

Tensor& slice_copy_tensor_out(KernelContext& context, const Tensor& self, int64_t dim, Bound start,
                              Bound end, int64_t step, Tensor& out) {
  View view(self);
  if (slice(context, view, dim, start, end, step)) copy_to_output(context, view, out);
  return out;
}

Tensor& select_copy_int_out(KernelContext& context, const Tensor& self, int64_t dim, int64_t index,
                            Tensor& out) {
  View view(self);
  if (select(context, view, dim, index)) copy_to_output(context, view, out);
  return out;
}

Tensor& narrow_copy_out(KernelContext& context, const Tensor& self, int64_t dim, int64_t start,
                        int64_t length, Tensor& out) {
  if (!cpu::check_real_dim(context, dim, self.dim())) return out;
  const ptrdiff_t size = self.size(dim);
  if (start < 0) start += size;
  EDGEKERN_CHECK(context, start >= 0 && length >= 0 && length <= size - start, InvalidArgument, out,
                 "start and length reach beyond the dimension");
  copy_to_output(context, View(self).narrow(dim, start, length), out);
  return out;
}

Tensor& slice_scatter_out(KernelContext& context, const Tensor& self, const Tensor& src,
                          int64_t dim, Bound start, Bound end, int64_t step, Tensor& out) {
  return scatter_slice(context, self, src, dim, start, end, step, cpu::copy, out);
}

Tensor& slice_scatter_converting_out(KernelContext& context, const Tensor& self, const Tensor& src,
                                     int64_t dim, Bound start, Bound end, int64_t step,
                                     Tensor& out) {
  return scatter_slice(context, self, src, dim, start, end, step, cpu::convert, out);
}

Tensor& select_scatter_out(KernelContext& context, const Tensor& self, const Tensor& src,
                           int64_t dim, int64_t index, Tensor& out) {
  return scatter_selected(context, self, src, dim, index, cpu::copy, out);
}

Tensor& select_scatter_converting_out(KernelContext& context, const Tensor& self, const Tensor& src,
                                      int64_t dim, int64_t index, Tensor& out) {
  return scatter_selected(context, self, src, dim, index, cpu::convert, out);
}

void split_copy_tensor_out(KernelContext& context, const Tensor& self, int64_t split_size,
                           int64_t dim, TensorList out) {
  if (!cpu::check_real_dim(context, dim, self.dim())) return;
  const ptrdiff_t size = self.size(dim);
  EDGEKERN_CHECK(context, split_size > 0 || (split_size == 0 && size == 0), InvalidArgument, ,
                 "split_size must be positive");
  const ptrdiff_t length = split_size < size ? split_size : size;
  copy_parts(context, size > 0 ? cpu::divide_up(size, length) : 1, out, [&](ptrdiff_t i) {
    return View(self).narrow(dim, i * length, cpu::lesser(length, size - i * length));
  });
}

void split_with_sizes_copy_out(KernelContext& context, const Tensor& self, IntArrayRef split_sizes,
                               int64_t dim, TensorList out) {
  if (!cpu::check_real_dim(context, dim, self.dim())) return;
  int64_t left = self.size(dim);
  for (const int64_t length : split_sizes)
    left = length >= 0 && length <= left ? left - length : -1;
  EDGEKERN_CHECK(context, left == 0, InvalidArgument, ,
                 "split_sizes must not be negative, and must add up to the dimension's size");
  ptrdiff_t end = 0;
  copy_parts(context, static_cast<int64_t>(split_sizes.size()), out, [&](ptrdiff_t i) {
    const ptrdiff_t length = split_sizes[static_cast<size_t>(i)];
    end += length;
    return View(self).narrow(dim, end - length, length);
  });
}

void unbind_copy_int_out(KernelContext& context, const Tensor& self, int64_t dim, TensorList out) {
  if (!cpu::check_real_dim(context, dim, self.dim())) return;
  copy_parts(context, self.size(dim), out, [&](ptrdiff_t i) { return View(self).select(dim, i); });
}

}  // namespace edgekern::native
