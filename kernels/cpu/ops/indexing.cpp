// Operators whose indices pick whole slices of a tensor.
#include "cpu/movement/dims.h"
#include "cpu/movement/lookup.h"
#include "cpu/movement/nonzeros.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using cpu::Lookup;
using cpu::Shape;
using cpu::View;

// NumPy's rules: the indices broadcast together, and their shape replaces the dimensions that they
// index if those are neighbours, or else goes first.
bool plan_advanced_indexing(KernelContext& context, Lookup& lookup) {
  const ArrayRef<SizesType> sizes = lookup.table.shape().sizes();
  Shape positions;
  uint32_t indexed = 0;
  size_t dim = 0;
  for (const std::optional<Tensor> index : lookup.indices) {
    const bool is_mask = index && cpu::is_mask(*index);
    const size_t covered = is_mask ? index->sizes().size() : 1;
    EDGEKERN_CHECK(context, covered > 0, InvalidArgument, false, "a mask has no dimensions");
    EDGEKERN_CHECK(context, dim + covered <= sizes.size(), InvalidArgument, false,
                   "there are more indices than dimensions");
    if (is_mask) {
      EDGEKERN_CHECK(context, index->sizes().equals({sizes.data() + dim, covered}), InvalidArgument,
                     false, "a mask must have the sizes of the dimensions that it covers");
      const Shape selected{cpu::count_nonzeros(*index)};
      EDGEKERN_CHECK(context, selected.ok(), InvalidArgument, false, "a mask selects too much");
      positions.broadcast(selected.sizes());
    } else if (index) {
      positions.broadcast(index->sizes());
    }
    if (index) indexed |= ((uint32_t{1} << covered) - 1) << dim;
    dim += covered;
  }
  EDGEKERN_CHECK(context, indexed != 0, InvalidArgument, false, "there is no index");
  EDGEKERN_CHECK(context, positions.ok(), InvalidArgument, false,
                 "the indices do not broadcast together");
  const int first = __builtin_ctzl(indexed);
  const bool are_neighbours = (((indexed >> first) + 1) & indexed >> first) == 0;
  lookup.replace_dims(indexed, are_neighbours ? first : 0, positions);
  lookup.allows_negative = true;
  return true;
}

template <typename T>
void repeat_positions(KernelContext& context, const Tensor& repeats,
                      std::optional<int64_t> output_size, const Tensor& out) {
  const ArrayRef<T> counts(repeats.const_data_ptr<T>(), static_cast<size_t>(repeats.numel()));
  int64_t total = 0;
  for (const int64_t count : counts) {
    EDGEKERN_CHECK(context, count >= 0 && count <= INT32_MAX, InvalidArgument, ,
                   "a count is negative or too large");
    total += count;
  }
  EDGEKERN_CHECK(context, counts.empty() || output_size.value_or(total) == total, InvalidArgument, ,
                 "output_size must be the sum of repeats");
  if (!cpu::resize_output(context, out, {total})) return;
  EDGEKERN_CHECK(context, !cpu::overlap(repeats, out), InvalidArgument, , "repeats overlaps out");
  T* next = out.mutable_data_ptr<T>();
  T position = 0;
  for (const T count : counts) {
    for (T i = 0; i < count; ++i) *next++ = position;
    ++position;
  }
}

}  // namespace

Tensor& embedding_out(KernelContext& context, const Tensor& weight, const Tensor& indices,
                      int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/, bool /*sparse*/,
                      Tensor& out) {
  EDGEKERN_CHECK(context, weight.dim() == 2, InvalidArgument, out, "weight must be a matrix");
  cpu::take_slices(context, weight, 0, indices, false,
                   Shape(indices.sizes()).append(weight.size(1)), out);
  return out;
}

Tensor& index_select_out(KernelContext& context, const Tensor& self, int64_t dim,
                         const Tensor& index, Tensor& out) {
  if (!cpu::check_dim(context, dim, self.dim())) return out;
  EDGEKERN_CHECK(context, index.dim() <= 1 && (self.dim() > 0 || index.numel() == 1),
                 InvalidArgument, out, "index must be a vector, of one element if self has rank 0");
  Shape shape(self.sizes());
  if (self.dim() > 0) shape.set(dim, index.numel());
  cpu::take_slices(context, self, dim, index, false, shape, out);
  return out;
}

Tensor& index_tensor_out(KernelContext& context, const Tensor& self, OptionalTensorList indices,
                         Tensor& out) {
  // The usual call has one index, and then needs no plan.
  const std::optional<Tensor> first = indices.size() == 1 ? indices[0] : std::nullopt;
  if (first && cpu::is_index(*first) && self.dim() > 0) {
    Shape shape(first->sizes());
    for (ptrdiff_t dim = 1; dim < self.dim(); ++dim) shape.append(self.size(dim));
    cpu::take_slices(context, self, 0, *first, true, shape, out);
    return out;
  }
  const View table(self);
  Lookup lookup(table, indices, 0);
  if (plan_advanced_indexing(context, lookup)) read_table(context, lookup, out);
  return out;
}

Tensor& index_put_out(KernelContext& context, const Tensor& self, OptionalTensorList indices,
                      const Tensor& values, bool accumulate, Tensor& out) {
  if (!cpu::resize_output(context, out, self.sizes())) return out;
  const View table(out);
  Lookup lookup(table, indices, 0);
  if (!plan_advanced_indexing(context, lookup)) return out;
  View spread(values);
  EDGEKERN_CHECK(context, spread.expand(lookup.spread.shape()), InvalidArgument, out,
                 "values does not broadcast to what the indices select");
  write_table(context, lookup, self, spread,
              accumulate ? cpu::adding_mover(out.dtype()) : cpu::assigning_mover(out.dtype()), out);
  return out;
}

Tensor& index_put_(KernelContext& context, Tensor& self, OptionalTensorList indices,
                   const Tensor& values, bool accumulate) {
  return index_put_out(context, self, indices, values, accumulate, self);
}

Tensor& repeat_interleave_tensor_out(KernelContext& context, const Tensor& repeats,
                                     std::optional<int64_t> output_size, Tensor& out) {
  EDGEKERN_CHECK(context, cpu::is_index(repeats) && out.dtype() == repeats.dtype(), InvalidType,
                 out, "repeats and out must both be Long, or both Int");
  EDGEKERN_CHECK(context, repeats.dim() == 1, InvalidArgument, out, "repeats must be a vector");
  if (out.dtype() == ScalarType::Long) {
    repeat_positions<int64_t>(context, repeats, output_size, out);
  } else {
    repeat_positions<int32_t>(context, repeats, output_size, out);
  }
  return out;
}

}  // namespace edgekern::native
