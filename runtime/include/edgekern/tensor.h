// A view of a dense tensor, in any dim order. Copies of a view share its data and its sizes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "array_ref.h"
#include "c_api.h"
#include "error.h"
#include "scalar_type.h"

namespace edgekern {

using SizesType = int32_t;
using DimOrderType = uint8_t;

enum class Device : edgekern_device { CPU = EDGEKERN_DEVICE_CPU, CUDA = EDGEKERN_DEVICE_CUDA };

inline constexpr int kMaxDim = EDGEKERN_MAX_DIM;
inline constexpr DimOrderType kChannelsLast[] = {0, 2, 3, 1};

namespace detail {
inline constexpr DimOrderType kIdentityOrder[kMaxDim] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                         8, 9, 10, 11, 12, 13, 14, 15};
}

// Elements from one index to the next, for each dimension. Derived from sizes and dim order.
class Strides {
 public:
  Strides(ArrayRef<SizesType> sizes, ArrayRef<DimOrderType> order) : size_(sizes.size()) {
    ptrdiff_t stride = 1;
    for (size_t i = size_; i-- > 0;) {
      values_[order[i]] = stride;
      stride *= sizes[order[i]] > 0 ? sizes[order[i]] : 1;
    }
  }

  size_t size() const { return size_; }
  ptrdiff_t operator[](size_t dim) const {
    EDGEKERN_ASSERT(dim < size_);
    return values_[dim];
  }

 private:
  ptrdiff_t values_[kMaxDim] = {};
  size_t size_;
};

class Tensor {
 public:
  // Rank 0 with no data: what a failed call returns.
  Tensor() : raw_{} {}

  explicit Tensor(const edgekern_tensor& raw) : raw_(raw) {}

  // `sizes` and `dim_order` are borrowed, and must outlive the view.
  Tensor(ScalarType dtype, const void* data, ArrayRef<SizesType> sizes,
         const DimOrderType* dim_order = nullptr)
      : raw_{} {
    raw_.data = const_cast<void*>(data);
    raw_.sizes = sizes.data();
    raw_.dim_order = dim_order;
    raw_.dim = static_cast<int32_t>(sizes.size());
    raw_.dtype = static_cast<edgekern_dtype>(dtype);
  }

  template <typename T>
  Tensor(T* data, ArrayRef<SizesType> sizes, const DimOrderType* dim_order = nullptr)
      : Tensor(dtype_of<T>, data, sizes, dim_order) {}

  // A braced list of sizes would be gone before the view is used.
  template <typename T, size_t N>
  Tensor(T*, const SizesType (&&)[N], const DimOrderType* = nullptr) = delete;
  template <size_t N>
  Tensor(ScalarType, const void*, const SizesType (&&)[N], const DimOrderType* = nullptr) = delete;

  // An output that kernels may resize, up to `capacity` elements, by writing to `sizes`.
  template <typename T, size_t N>
  static Tensor resizable(T* data, size_t capacity, SizesType (&sizes)[N],
                          const DimOrderType* dim_order = nullptr) {
    Tensor tensor(data, sizes, dim_order);
    tensor.raw_.capacity = capacity * sizeof(T);
    return tensor;
  }

  // The same view, of data that lies on `device`. Nothing is copied.
  [[nodiscard]] Tensor on(Device device) const {
    Tensor tensor = *this;
    tensor.raw_.device = static_cast<edgekern_device>(device);
    return tensor;
  }

  Device device() const { return static_cast<Device>(raw_.device); }
  ptrdiff_t dim() const { return raw_.dim; }
  ptrdiff_t size(ptrdiff_t dim) const { return sizes()[static_cast<size_t>(dim)]; }
  ArrayRef<SizesType> sizes() const { return {raw_.sizes, static_cast<size_t>(raw_.dim)}; }
  Strides strides() const { return {sizes(), dim_order()}; }

  ArrayRef<DimOrderType> dim_order() const {
    return {raw_.dim_order ? raw_.dim_order : detail::kIdentityOrder, sizes().size()};
  }

  ptrdiff_t numel() const {
    size_t count = 1;  // Unsigned, since the sizes of an empty tensor may wrap on the way to 0.
    for (const SizesType size : sizes()) count *= static_cast<size_t>(size);
    return static_cast<ptrdiff_t>(count);
  }

  ScalarType scalar_type() const { return static_cast<ScalarType>(raw_.dtype); }
  ScalarType dtype() const { return scalar_type(); }
  size_t element_size() const { return ::edgekern::element_size(scalar_type()); }
  size_t nbytes() const { return static_cast<size_t>(numel()) * element_size(); }

  template <typename T = void>
  const T* const_data_ptr() const {
    return static_cast<const T*>(raw_.data);
  }

  template <typename T = void>
  T* mutable_data_ptr() const {
    return static_cast<T*>(raw_.data);
  }

  bool is_resizable() const { return raw_.resize != nullptr || raw_.capacity != 0; }

  // Whether memory is laid out as `order` says. Dimensions of size 1 or 0 may stand anywhere.
  bool has_layout(ArrayRef<DimOrderType> order) const {
    const ArrayRef<DimOrderType> own = dim_order();
    if (order.size() != own.size()) return false;
    const DimOrderType* next = own.begin();
    for (const DimOrderType dim : order) {
      if (size(dim) <= 1) continue;
      while (size(*next) <= 1) ++next;
      if (*next++ != dim) return false;
    }
    return true;
  }

  bool is_contiguous() const {
    int previous = -1;
    for (const DimOrderType dim : dim_order()) {
      if (raw_.sizes[dim] <= 1) continue;
      if (dim < previous) return false;
      previous = dim;
    }
    return true;
  }

  const edgekern_tensor& raw() const { return raw_; }

 private:
  edgekern_tensor raw_;
};

// Gives an output its shape. Asking for the present shape always succeeds.
[[nodiscard]] inline Error resize_tensor(const Tensor& tensor, ArrayRef<SizesType> sizes) {
  if (tensor.sizes() == sizes) return Error::Ok;
  if (tensor.sizes().size() != sizes.size()) return Error::InvalidArgument;

  size_t bytes = tensor.element_size();
  for (const SizesType size : sizes) {
    if (size < 0) return Error::InvalidArgument;
    if (__builtin_mul_overflow(bytes, static_cast<size_t>(size), &bytes)) bytes = SIZE_MAX;
  }
  const edgekern_tensor& raw = tensor.raw();
  if (raw.resize) return static_cast<Error>(raw.resize(raw.owner, sizes.data(), raw.dim));
  if (raw.capacity == 0 || bytes > raw.capacity) return Error::InvalidArgument;

  for (size_t i = 0; i < sizes.size(); ++i) const_cast<SizesType*>(raw.sizes)[i] = sizes[i];
  return Error::Ok;
}

}  // namespace edgekern
