// The sizes of a result, while a kernel works them out.
#pragma once

#include <initializer_list>

#include "edgekern/context.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// A step that cannot be taken spoils the shape for good: a size that is negative or beyond
// SizesType, a rank beyond kMaxDim, or sizes that do not broadcast. So one check at the end, such
// as resize_output's, covers all steps. Positions of dimensions must be in range.
class Shape {
 public:
  Shape() = default;
  Shape(ArrayRef<SizesType> sizes);
  Shape(IntArrayRef sizes);
  Shape(std::initializer_list<int64_t> sizes) : Shape(IntArrayRef(sizes.begin(), sizes.size())) {}

  bool ok() const { return ok_; }
  ptrdiff_t rank() const { return rank_; }
  ptrdiff_t operator[](ptrdiff_t dim) const { return sizes_[dim]; }
  ArrayRef<SizesType> sizes() const { return {sizes_, static_cast<size_t>(rank_)}; }

  // The number of elements, or INT64_MAX if there are more.
  int64_t numel() const;

  Shape& set(ptrdiff_t dim, int64_t size);
  Shape& multiply(ptrdiff_t dim, int64_t factor);
  Shape& insert(ptrdiff_t dim, int64_t size);
  Shape& append(int64_t size);
  Shape& erase(ptrdiff_t dim);
  Shape& broadcast(ArrayRef<SizesType> other);

 private:
  SizesType sizes_[kMaxDim] = {};
  int rank_ = 0;
  bool ok_ = true;
};

// Gives `out` this shape, or fails the call and returns false.
[[nodiscard]] bool resize_output(KernelContext& context, const Tensor& out, const Shape& shape);

}  // namespace edgekern::cpu
