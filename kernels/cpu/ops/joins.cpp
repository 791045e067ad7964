// Operators that put their result together from several blocks.
#include "cpu/convert.h"
#include "cpu/movement/converting_copy.h"
#include "cpu/movement/dims.h"
#include "cpu/movement/flattened.h"
#include "cpu/strided_copy.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using cpu::View;

// PyTorch's cat passes over a tensor of shape [0], whatever the shape of the others.
bool is_passed_over(const Tensor& tensor) { return tensor.dim() == 1 && tensor.size(0) == 0; }

// PyTorch casts each tensor straight to the dtype of `out`, if their promoted dtype may be.
bool check_castable(KernelContext& context, TensorList tensors, const Tensor& out) {
  for (const Tensor tensor : tensors) {
    EDGEKERN_CHECK(context, cpu::can_cast(tensor.dtype(), out.dtype()), InvalidType, false,
                   "a tensor's dtype cannot be cast to that of out");
  }
  return true;
}

// Blocks are often small and many, so the usual case does without views.
void copy_contiguous_block(KernelContext& context, const Tensor& block, ptrdiff_t dim,
                           ptrdiff_t start, const Tensor& out) {
  if (block.numel() == 0) return;
  ptrdiff_t outer = 1, inner = 1;
  for (ptrdiff_t d = 0; d < dim; ++d) outer *= block.size(d);
  for (ptrdiff_t d = dim + 1; d < block.dim(); ++d) inner *= block.size(d);
  const cpu::Loop row{block.size(dim) * inner, 1, 1}, rows{outer, row.size, out.size(dim) * inner};
  char* const to = cpu::element_at(out, start * inner);
  if (row.size > cpu::kShortLine && !cpu::is_worth_sharing(context, rows.size * row.size)) {
    const auto bytes = static_cast<ptrdiff_t>(out.element_size());
    return cpu::copy_rows(block.const_data_ptr<char>(), to, bytes, rows, row);
  }
  cpu::LoopNest loops;
  loops.add(rows);
  loops.add(row);
  strided_copy(context, block.const_data_ptr(), to, out.element_size(), loops);
}

Tensor& concatenate(KernelContext& context, TensorList tensors, int64_t dim, cpu::Copier* copier,
                    Tensor& out) {
  EDGEKERN_CHECK(context, !tensors.empty(), InvalidArgument, out, "there are no tensors");
  cpu::Shape shape;
  int64_t total = 0;
  for (const Tensor tensor : tensors) {
    if (is_passed_over(tensor)) continue;
    if (shape.rank() == 0) {
      if (!cpu::check_real_dim(context, dim, tensor.dim())) return out;
      shape = tensor.sizes();
    }
    EDGEKERN_CHECK(
        context,
        tensor.dim() == shape.rank() && tensor.sizes() == shape.set(dim, tensor.size(dim)).sizes(),
        InvalidArgument, out, "the tensors' sizes may differ only in dim");
    total += tensor.size(dim);
  }
  if (!resize_output(context, out, shape.rank() > 0 ? shape.set(dim, total) : shape.append(0))) {
    return out;
  }
  const bool is_contiguous = out.is_contiguous();
  ptrdiff_t start = 0;
  for (const Tensor tensor : tensors) {
    if (is_passed_over(tensor)) continue;
    if (tensor.dtype() == out.dtype() && is_contiguous && tensor.is_contiguous()) {
      copy_contiguous_block(context, tensor, dim, start, out);
    } else if (!copier(context, tensor, View(out).narrow(dim, start, tensor.size(dim)))) {
      break;
    }
    start += tensor.size(dim);
  }
  return out;
}

Tensor& stack(KernelContext& context, TensorList tensors, int64_t dim, cpu::Copier* copier,
              Tensor& out) {
  EDGEKERN_CHECK(context, !tensors.empty(), InvalidArgument, out, "there are no tensors");
  const Tensor first = tensors[0];
  if (!cpu::check_dim(context, dim, first.dim() + 1)) return out;
  for (const Tensor tensor : tensors) {
    EDGEKERN_CHECK(context, tensor.sizes() == first.sizes(), InvalidArgument, out,
                   "the tensors must have one shape");
  }
  const auto count = static_cast<int64_t>(tensors.size());
  if (!resize_output(context, out, cpu::Shape(first.sizes()).insert(dim, count))) return out;
  const View whole(out);
  ptrdiff_t index = 0;
  for (const Tensor tensor : tensors) {
    if (!copier(context, tensor, View(whole).select(dim, index++))) break;
  }
  return out;
}

// In [0, size).
ptrdiff_t wrap_shift(int64_t shift, ptrdiff_t size) {
  const ptrdiff_t rest = shift % size;
  return rest < 0 ? rest + size : rest;
}

void roll_flattened(const Tensor& self, int64_t shift, const Tensor& out) {
  const View from(self), to(out);
  const ptrdiff_t count = self.numel(), wrapped = wrap_shift(shift, count);
  copy_in_order(from, {count - wrapped, count}, to, 0);
  copy_in_order(from, {0, count - wrapped}, to, wrapped);
}

// Each shifted dimension falls into two blocks: the indices that wrap round, and the rest.
void roll_blocks(KernelContext& context, const Tensor& self, const ptrdiff_t* shifts,
                 const Tensor& out) {
  uint32_t shifted = 0;
  for (ptrdiff_t dim = 0; dim < self.dim(); ++dim) shifted |= uint32_t{shifts[dim] > 0} << dim;
  for (uint32_t wrapping = shifted;; wrapping = (wrapping - 1) & shifted) {
    View from(self), to(out);
    for (ptrdiff_t dim = 0; dim < self.dim(); ++dim) {
      const ptrdiff_t shift = shifts[dim], rest = self.size(dim) - shift;
      const bool wraps = wrapping >> dim & 1;
      from.narrow(dim, wraps ? rest : 0, wraps ? shift : rest);
      to.narrow(dim, wraps ? 0 : shift, wraps ? shift : rest);
    }
    copy(context, from, to);
    if (wrapping == 0) return;
  }
}

}  // namespace

Tensor& cat_out(KernelContext& context, TensorList tensors, int64_t dim, Tensor& out) {
  return concatenate(context, tensors, dim, cpu::copy, out);
}

Tensor& cat_converting_out(KernelContext& context, TensorList tensors, int64_t dim, Tensor& out) {
  if (!check_castable(context, tensors, out)) return out;
  return concatenate(context, tensors, dim, cpu::convert, out);
}

Tensor& stack_out(KernelContext& context, TensorList tensors, int64_t dim, Tensor& out) {
  return stack(context, tensors, dim, cpu::copy, out);
}

Tensor& stack_converting_out(KernelContext& context, TensorList tensors, int64_t dim, Tensor& out) {
  if (!check_castable(context, tensors, out)) return out;
  return stack(context, tensors, dim, cpu::convert, out);
}

Tensor& repeat_out(KernelContext& context, const Tensor& self, IntArrayRef repeats, Tensor& out) {
  EDGEKERN_CHECK(context, repeats.size() >= self.sizes().size() && repeats.size() < kMaxDim,
                 InvalidArgument, out, "repeats must cover each dimension, and at most 15");
  View tile(self);
  while (tile.shape().sizes().size() < repeats.size()) tile.insert(0);
  cpu::Shape shape = tile.shape();
  for (ptrdiff_t dim = 0; dim < tile.rank(); ++dim) shape.multiply(dim, repeats.data()[dim]);
  if (!resize_output(context, out, shape) || out.numel() == 0) return out;

  // The first tile grows to the whole, a dimension at a time, so that later copies are long.
  const View whole(out);
  View filled = whole;
  for (ptrdiff_t dim = 0; dim < tile.rank(); ++dim) filled.narrow(dim, 0, tile.size(dim));
  if (!copy(context, tile, filled)) return out;
  for (ptrdiff_t dim = tile.rank(); dim-- > 0;) {
    const ptrdiff_t size = tile.size(dim);
    if (shape[dim] == size) continue;
    View rest = filled;
    rest.narrow(dim, size, shape[dim] - size).split(dim, size);
    copy(context, View(filled).insert(dim), rest);
    filled.narrow(dim, 0, shape[dim]);
  }
  return out;
}

Tensor& roll_out(KernelContext& context, const Tensor& self, IntArrayRef shifts, IntArrayRef dims,
                 Tensor& out) {
  EDGEKERN_CHECK(context, self.dtype() == out.dtype(), InvalidType, out,
                 "the input and the output must have one dtype");
  EDGEKERN_CHECK(context, shifts.size() == (dims.empty() ? 1 : dims.size()), InvalidArgument, out,
                 "there must be one shift for each of dims, or one if there are none");
  if (!cpu::resize_output(context, out, self.sizes()) || self.numel() == 0) return out;
  if (dims.empty()) {
    roll_flattened(self, shifts[0], out);
    return out;
  }
  ptrdiff_t totals[kMaxDim] = {};
  for (size_t i = 0; i < dims.size(); ++i) {
    int64_t dim = dims[i];
    if (!cpu::check_real_dim(context, dim, self.dim())) return out;
    totals[dim] = wrap_shift(totals[dim] + shifts[i] % self.size(dim), self.size(dim));
  }
  roll_blocks(context, self, totals, out);
  return out;
}

}  // namespace edgekern::native
