#include "cpu/view.h"

#include "cpu/dtypes.h"
#include "cpu/strided_copy.h"

namespace edgekern::cpu {
namespace {

// Most slices are evenly spaced rows, and then need no loop nest. `out` has the view's shape.
bool copy_as_rows(const KernelContext& context, const View& from, const Tensor& out) {
  Loop row{1, 1, 1}, rows;
  const DimOrderType* const order = out.dim_order().data();
  for (ptrdiff_t level = from.rank(); level-- > 0;) {
    const ptrdiff_t size = from.size(order[level]), stride = from.stride(order[level]);
    if (size == 1) continue;
    if (size == 0 || stride == 0) return false;
    if (rows.size == 1 && stride == row.size) {
      row.size *= size;
    } else if (rows.size == 1) {
      rows = {size, stride, row.size};
    } else if (stride == rows.size * rows.from_stride) {
      rows.size *= size;
    } else {
      return false;
    }
  }
  char* const to = out.mutable_data_ptr<char>();
  const bool is_short = row.size <= kShortLine && rows.size > 1;
  if (is_short || from.data() == to || is_worth_sharing(context, rows.size * row.size))
    return false;
  copy_rows(from.data(), to, from.element_size(), rows, row);
  return true;
}

}  // namespace

View::View(const Tensor& tensor)
    : data_(tensor.mutable_data_ptr()), dtype_(tensor.dtype()), shape_(tensor.sizes()) {
  set_dense_strides(tensor.dim_order().data());
}

View::View(ScalarType dtype, const void* data, const Shape& shape)
    : data_(const_cast<void*>(data)), dtype_(dtype), shape_(shape) {
  set_dense_strides(detail::kIdentityOrder);
}

// An empty view gets strides of 0: its sizes may multiply to anything, and its data may be null.
void View::set_dense_strides(const DimOrderType* order) {
  size_t stride = 1;
  for (const SizesType size : shape_.sizes()) stride &= size > 0;
  for (ptrdiff_t i = rank(); i-- > 0;) {
    const DimOrderType dim = order[i];
    strides_[dim] = static_cast<ptrdiff_t>(stride);
    stride *= static_cast<size_t>(size(dim));
  }
}

View& View::narrow(ptrdiff_t dim, ptrdiff_t start, ptrdiff_t length, ptrdiff_t step) {
  if (length > 0) data_ = element(start * strides_[dim]);
  if (length > 1) strides_[dim] *= step;
  shape_.set(dim, length);
  return *this;
}

View& View::select(ptrdiff_t dim, ptrdiff_t index) {
  narrow(dim, index, 1);
  shape_.erase(dim);
  for (; dim < rank(); ++dim) strides_[dim] = strides_[dim + 1];
  return *this;
}

View& View::transpose(ptrdiff_t a, ptrdiff_t b) {
  if (a == b) return *this;
  const ptrdiff_t size_of_a = size(a), stride_of_a = strides_[a];
  shape_.set(a, size(b)).set(b, size_of_a);
  strides_[a] = strides_[b];
  strides_[b] = stride_of_a;
  return *this;
}

View& View::insert(ptrdiff_t dim, int64_t size, ptrdiff_t stride) {
  if (rank() < kMaxDim) {
    for (ptrdiff_t i = rank(); i > dim; --i) strides_[i] = strides_[i - 1];
    strides_[dim] = stride;
  }
  shape_.insert(dim, size);
  return *this;
}

View& View::split(ptrdiff_t dim, ptrdiff_t inner) {
  const ptrdiff_t stride = strides_[dim];
  return narrow(dim, 0, size(dim) / inner, inner).insert(dim + 1, inner, stride);
}

View& View::as_real() {
  if (!is_complex(dtype_)) return *this;
  dtype_ = real_dtype(dtype_);
  for (ptrdiff_t dim = 0; dim < rank(); ++dim) strides_[dim] *= 2;
  return insert(rank(), 2, !empty());
}

bool View::expand(const Shape& shape) {
  if (rank() > shape.rank() || !shape.ok()) return false;
  while (rank() < shape.rank()) insert(0);
  for (ptrdiff_t dim = 0; dim < rank(); ++dim) {
    if (size(dim) == shape[dim]) continue;
    if (size(dim) != 1) return false;
    narrow(dim, 0, shape[dim], 0);
  }
  return shape_.ok();
}

Pairing pair_up(KernelContext& context, const View& from, const View& to, LoopNest& loops) {
  EDGEKERN_CHECK(context, from.shape().ok() && to.shape().ok(), InvalidArgument, Pairing::failed,
                 "the tensors have too many dimensions");
  const ptrdiff_t added = to.rank() - from.rank();
  bool fits = added >= 0, is_in_place = from.data() == to.data() && from.dtype() == to.dtype();
  bool is_empty = false;
  for (ptrdiff_t dim = 0; fits && dim < to.rank(); ++dim) {
    const bool repeats = dim < added || from.size(dim - added) == 1;
    const Loop loop{to.size(dim), repeats ? 0 : from.stride(dim - added), to.stride(dim)};
    fits = repeats || from.size(dim - added) == loop.size;
    is_empty |= loop.size == 0;
    if (is_empty || loop.size == 1) continue;
    is_in_place &= loop.from_stride == loop.to_stride;
    loops.add(loop);
  }
  EDGEKERN_CHECK(context, fits, InvalidArgument, Pairing::failed,
                 "the source does not broadcast to its destination");
  return is_empty || is_in_place ? Pairing::needless : Pairing::ready;
}

bool copy(KernelContext& context, const View& from, const View& to) {
  EDGEKERN_CHECK(context, from.dtype() == to.dtype(), InvalidType, false,
                 "the input and the output must have one dtype");
  LoopNest loops;
  const Pairing pairing = pair_up(context, from, to, loops);
  if (pairing == Pairing::ready) {
    strided_copy(context, from.data(), to.data(), element_size(to.dtype()), loops);
  }
  return pairing != Pairing::failed;
}

void fill(KernelContext& context, const View& to, const void* element) {
  copy(context, View(to.dtype(), element, Shape()), to);
}

void fill_zeros(KernelContext& context, const View& to) {
  const uint64_t zeros[2] = {};
  fill(context, to, zeros);
}

bool copy_to_output(KernelContext& context, const View& from, const Tensor& out) {
  if (!resize_output(context, out, from.shape())) return false;
  if (!kForSize && from.dtype() == out.dtype() && copy_as_rows(context, from, out)) return true;
  return copy(context, from, out);
}

}  // namespace edgekern::cpu
