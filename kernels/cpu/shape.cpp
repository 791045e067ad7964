#include "cpu/shape.h"

namespace edgekern::cpu {

Shape::Shape(ArrayRef<SizesType> sizes) : ok_(sizes.size() <= kMaxDim) {
  if (!ok_) return;
  SizesType signs = 0;
  for (size_t i = 0; i < sizes.size(); ++i) signs |= sizes_[i] = sizes.data()[i];
  rank_ = static_cast<int>(sizes.size());
  ok_ = signs >= 0;
}

Shape::Shape(IntArrayRef sizes) {
  for (const int64_t size : sizes) append(size);
}

int64_t Shape::numel() const {
  int64_t count = 1;
  for (const SizesType size : sizes()) {
    if (__builtin_mul_overflow(count, int64_t{size}, &count)) count = INT64_MAX;
  }
  return count;
}

Shape& Shape::set(ptrdiff_t dim, int64_t size) {
  const bool fits = size >= 0 && size <= INT32_MAX;
  ok_ &= fits;
  sizes_[dim] = fits ? static_cast<SizesType>(size) : 0;
  return *this;
}

Shape& Shape::multiply(ptrdiff_t dim, int64_t factor) {
  int64_t size;
  const bool overflows = __builtin_mul_overflow(int64_t{sizes_[dim]}, factor, &size);
  return set(dim, overflows || factor < 0 ? -1 : size);
}

Shape& Shape::insert(ptrdiff_t dim, int64_t size) {
  if (rank_ == kMaxDim) {
    ok_ = false;
    return *this;
  }
  for (ptrdiff_t i = rank_++; i > dim; --i) sizes_[i] = sizes_[i - 1];
  return set(dim, size);
}

Shape& Shape::append(int64_t size) {
  if (rank_ < kMaxDim) return set(rank_++, size);
  ok_ = false;
  return *this;
}

Shape& Shape::erase(ptrdiff_t dim) {
  for (--rank_; dim < rank_; ++dim) sizes_[dim] = sizes_[dim + 1];
  return *this;
}

Shape& Shape::broadcast(ArrayRef<SizesType> other) {
  while (ok_ && sizes().size() < other.size()) insert(0, 1);
  if (!ok_) return *this;
  SizesType* own = sizes_ + rank_ - other.size();
  for (const SizesType size : other) {
    if (*own == 1) *own = size;
    ok_ &= *own++ == size || size == 1;
  }
  return *this;
}

bool resize_output(KernelContext& context, const Tensor& out, const Shape& shape) {
  EDGEKERN_CHECK(context, shape.ok(), InvalidArgument, false,
                 "the result's sizes are negative, too large, too many or do not broadcast");
  EDGEKERN_CHECK(context, resize_tensor(out, shape.sizes()) == Error::Ok, InvalidArgument, false,
                 "an output cannot take the shape of the result");
  return true;
}

}  // namespace edgekern::cpu
