// Operators that copy one view of their input, with its dimensions moved, repeated or reversed.
#include "cpu/dtypes.h"
#include "cpu/movement/dims.h"
#include "cpu/view.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

using cpu::View;

Tensor& permute_copy_out(KernelContext& context, const Tensor& self, IntArrayRef dims,
                         Tensor& out) {
  if (!cpu::check_permutation(context, dims, self.sizes().size())) return out;
  const View whole(self);
  View permuted(self.dtype(), whole.data(), {});
  for (const int64_t named : dims) {
    const ptrdiff_t dim = cpu::wrap_dim(named, self.dim());
    permuted.insert(permuted.rank(), whole.size(dim), whole.stride(dim));
  }
  copy_to_output(context, permuted, out);
  return out;
}

Tensor& transpose_copy_int_out(KernelContext& context, const Tensor& self, int64_t dim0,
                               int64_t dim1, Tensor& out) {
  if (cpu::check_dim(context, dim0, self.dim()) && cpu::check_dim(context, dim1, self.dim())) {
    copy_to_output(context, View(self).transpose(dim0, dim1), out);
  }
  return out;
}

Tensor& t_copy_out(KernelContext& context, const Tensor& self, Tensor& out) {
  EDGEKERN_CHECK(context, self.dim() <= 2, InvalidArgument, out,
                 "self must have at most two dimensions");
  return transpose_copy_int_out(context, self, 0, -1, out);
}

Tensor& flip_out(KernelContext& context, const Tensor& self, IntArrayRef dims, Tensor& out) {
  uint32_t flipped;
  if (!cpu::check_dim_set(context, dims, self.dim(), flipped)) return out;
  View view(self);
  for (ptrdiff_t dim = 0; dim < self.dim(); ++dim) {
    if (flipped >> dim & 1) view.flip(dim);
  }
  copy_to_output(context, view, out);
  return out;
}

Tensor& expand_copy_out(KernelContext& context, const Tensor& self, IntArrayRef size,
                        bool /*implicit*/, Tensor& out) {
  ptrdiff_t own_dim = self.dim() - static_cast<ptrdiff_t>(size.size());
  cpu::Shape shape;
  for (const int64_t wanted : size) {
    shape.append(wanted == -1 && own_dim >= 0 ? self.size(own_dim) : wanted);
    ++own_dim;
  }
  View view(self);
  EDGEKERN_CHECK(context, view.expand(shape), InvalidArgument, out,
                 "self does not broadcast to the given size");
  copy_to_output(context, view, out);
  return out;
}

Tensor& diagonal_copy_out(KernelContext& context, const Tensor& self, int64_t offset, int64_t dim1,
                          int64_t dim2, Tensor& out) {
  if (!cpu::check_dim(context, dim1, self.dim()) || !cpu::check_dim(context, dim2, self.dim())) {
    return out;
  }
  EDGEKERN_CHECK(context, dim1 != dim2, InvalidArgument, out, "dim1 and dim2 must differ");
  const ptrdiff_t rows = self.size(dim1), columns = self.size(dim2);
  const ptrdiff_t row = offset >= 0 ? 0 : offset < -rows ? rows : -offset;
  const ptrdiff_t column = offset <= 0 ? 0 : offset > columns ? columns : offset;
  const ptrdiff_t length = cpu::lesser(rows - row, columns - column);
  View view(self);
  const ptrdiff_t stride = view.stride(dim1) + view.stride(dim2);
  view.narrow(dim1, row, length).narrow(dim2, column, length);
  view.select(cpu::greater(dim1, dim2), 0).select(cpu::lesser(dim1, dim2), 0);
  copy_to_output(context, view.insert(view.rank(), length, stride), out);
  return out;
}

Tensor& unfold_copy_out(KernelContext& context, const Tensor& self, int64_t dimension, int64_t size,
                        int64_t step, Tensor& out) {
  if (!cpu::check_dim(context, dimension, self.dim())) return out;
  View view(self);
  const ptrdiff_t whole = view.at_least_1d().size(dimension), stride = view.stride(dimension);
  EDGEKERN_CHECK(context, size >= 0 && size <= whole && step > 0, InvalidArgument, out,
                 "size must fit the dimension, and step must be positive");
  const int64_t windows = (whole - size) / step + 1;
  EDGEKERN_CHECK(context, windows <= INT32_MAX, InvalidArgument, out, "there are too many windows");
  view.narrow(dimension, 0, windows, step);
  if (self.dim() == 0) view.select(0, 0);
  copy_to_output(context, view.insert(view.rank(), size, stride), out);
  return out;
}

// As in PyTorch, the strides refer to the memory of `self`, whatever its dim order.
Tensor& as_strided_copy_out(KernelContext& context, const Tensor& self, IntArrayRef size,
                            IntArrayRef stride, std::optional<int64_t> storage_offset,
                            Tensor& out) {
  const cpu::Shape shape(size);
  const int64_t first = storage_offset.value_or(0);
  EDGEKERN_CHECK(context, shape.ok() && size.size() == stride.size() && first >= 0, InvalidArgument,
                 out, "size and stride must be alike in length, and no size or offset negative");
  const bool is_empty = shape.numel() == 0;
  int64_t last = first;
  bool overflows = false;
  for (size_t i = 0; i < size.size(); ++i) {
    EDGEKERN_CHECK(context, stride[i] >= 0, InvalidArgument, out, "a stride is negative");
    int64_t span;
    overflows |= __builtin_mul_overflow(size[i] - 1, stride[i], &span);
    overflows |= __builtin_add_overflow(last, span, &last);
  }
  EDGEKERN_CHECK(context, is_empty || (!overflows && last < self.numel()), InvalidArgument, out,
                 "the view reaches beyond self");
  View view(self.dtype(), View(self).element(is_empty ? 0 : first), {});
  for (size_t i = 0; i < size.size(); ++i) view.insert(view.rank(), size[i], stride[i]);
  copy_to_output(context, view, out);
  return out;
}

Tensor& view_as_real_copy_out(KernelContext& context, const Tensor& self, Tensor& out) {
  EDGEKERN_CHECK(context, cpu::is_complex(self.dtype()), InvalidType, out, "self must be complex");
  copy_to_output(context, View(self).as_real(), out);
  return out;
}

}  // namespace edgekern::native
