// A tensor's elements, or some of them, seen through any strides.
#pragma once

#include "cpu/loop_nest.h"
#include "cpu/shape.h"

namespace edgekern::cpu {

// Each step changes the view in place, as the PyTorch method of its name would, and touches no
// element: `copy(context, View(self).narrow(1, 2, 3).flip(0), out)`. The caller has wrapped and
// checked the dimensions and indices. A step that spoils the shape makes `copy` fail the call.
class View {
 public:
  View(const Tensor& tensor);
  // Contiguous memory.
  View(ScalarType dtype, const void* data, const Shape& shape);

  template <typename T = char>
  T* data() const {
    return static_cast<T*>(data_);
  }
  ScalarType dtype() const { return dtype_; }
  ptrdiff_t element_size() const { return static_cast<ptrdiff_t>(edgekern::element_size(dtype_)); }
  // The address at an offset, in elements, from the first.
  char* element(ptrdiff_t offset) const { return data() + offset * element_size(); }
  const Shape& shape() const { return shape_; }
  ptrdiff_t rank() const { return shape_.rank(); }
  ptrdiff_t size(ptrdiff_t dim) const { return shape_[dim]; }
  // In elements. It is 0 where the view repeats itself, and negative where it runs backwards.
  ptrdiff_t stride(ptrdiff_t dim) const { return strides_[dim]; }
  bool empty() const { return shape_.numel() == 0; }

  // `length` indices from `start` on, `step` apart. A step may be 0 or negative.
  View& narrow(ptrdiff_t dim, ptrdiff_t start, ptrdiff_t length, ptrdiff_t step = 1);
  View& flip(ptrdiff_t dim) { return narrow(dim, size(dim) - 1, size(dim), -1); }
  View& select(ptrdiff_t dim, ptrdiff_t index);
  View& transpose(ptrdiff_t a, ptrdiff_t b);
  // Adds a dimension before `dim`. By default it has one index, or else repeats the rest.
  View& insert(ptrdiff_t dim, int64_t size = 1, ptrdiff_t stride = 0);
  // Makes [size(dim) / inner, inner] of one dimension. `inner` is positive and divides its size.
  View& split(ptrdiff_t dim, ptrdiff_t inner);
  // Gives rank 0 one dimension, so that its `dim` of 0 is a real one.
  View& at_least_1d() { return rank() == 0 ? insert(0) : *this; }
  // Sees a complex view as pairs of its parts, in a new last dimension. Any other view stays.
  View& as_real();
  // Broadcasts. Returns false, and leaves the view unfit for use, if that cannot be done.
  [[nodiscard]] bool expand(const Shape& shape);

 private:
  void set_dense_strides(const DimOrderType* order);

  void* data_;
  ScalarType dtype_;
  Shape shape_;
  ptrdiff_t strides_[kMaxDim];
};

enum class Pairing { failed, needless, ready };

// Adds the loops that broadcast `from` into `to`. They are needless if `to` is empty or is `from`.
Pairing pair_up(KernelContext& context, const View& from, const View& to, LoopNest& loops);

// Broadcasts `from` into `to`, or fails the call and returns false. They must have one dtype, and
// either be the same view or not overlap.
bool copy(KernelContext& context, const View& from, const View& to);

// `copy`, or `convert` of cpu/movement/converting_copy.h. A kernel that takes one of them links the
// converters only for the calls that need them.
using Copier = bool(KernelContext& context, const View& from, const View& to);

// Sets every element to `*element`, which has the view's dtype.
void fill(KernelContext& context, const View& to, const void* element);
void fill_zeros(KernelContext& context, const View& to);

// Resizes `out` to the view's shape and copies it there, or fails the call and returns false.
bool copy_to_output(KernelContext& context, const View& from, const Tensor& out);

}  // namespace edgekern::cpu
