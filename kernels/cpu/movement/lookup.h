// The one engine under all operators that read or write a table at places given by tensors.
#pragma once

#include "cpu/movement/movers.h"
#include "cpu/view.h"
#include "edgekern/tensor_list.h"

namespace edgekern::cpu {

inline bool is_mask(const Tensor& index) {
  return index.dtype() == ScalarType::Bool || index.dtype() == ScalarType::Byte;
}

inline bool is_index(const Tensor& index) {
  return index.dtype() == ScalarType::Long || index.dtype() == ScalarType::Int;
}

// Whether two tensors share memory. Checked indices must not change while they are in use.
bool overlap(const Tensor& a, const Tensor& b);

// Pairs each element of a result with one of a table. The indices, broadcast together, span some
// neighbouring dimensions of the result: its `positions`.
struct Lookup {
  // Starts out as the table itself, for the caller to reshape.
  Lookup(const View& table, OptionalTensorList indices, ptrdiff_t first_dim)
      : table(table), indices(indices), first_dim(first_dim), spread(table) {}

  // Takes out the dimensions whose bits are set in `indexed`, and puts in `shape` at `place`.
  void replace_dims(uint32_t indexed, ptrdiff_t place, const Shape& shape);

  const View& table;
  // For the table's dimensions from `first_dim` on. An absent one skips a dimension. A mask covers
  // as many as it has, and acts as a vector of the places where it is true.
  OptionalTensorList indices;
  ptrdiff_t first_dim;
  // The table in the shape of the result, as if every index were 0.
  View spread;
  Range positions{};
  bool allows_negative = false;
};

// Unless the result is empty, these check every index first, and fail the call if one is not Long,
// Int or a mask, is out of range or lies in the memory of `out`.

// Resizes `out` to the result's shape, and fills it from the table.
void read_table(KernelContext& context, const Lookup& lookup, const Tensor& out);

// The same for the slices of `table` along `dim` that one index, which is no mask, lists. `shape`
// is that of the table, with that of the index or its number of elements in place of `dim`.
void take_slices(KernelContext& context, const Tensor& table, ptrdiff_t dim, const Tensor& index,
                 bool allows_negative, const Shape& shape, const Tensor& out);

// The table is a view of `out`. Copies `self` there, and then moves `values`, which has the
// result's shape, into it. Of several writes to one place, the last in logical order stays.
void write_table(KernelContext& context, const Lookup& lookup, const Tensor& self,
                 const View& values, Mover* mover, const Tensor& out);

}  // namespace edgekern::cpu
