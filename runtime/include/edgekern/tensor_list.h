// A schema's `Tensor[]` and `Tensor?[]`.
#pragma once

#include <cstddef>
#include <optional>

#include "array_ref.h"
#include "tensor.h"

namespace edgekern {

// A list that makes each element on demand, so it can borrow any runtime's array without a copy.
template <typename T>
class ListView {
 public:
  using Getter = T (*)(const void* items, size_t index);

  class Iterator {
   public:
    Iterator(const ListView& list, size_t index) : list_(&list), index_(index) {}
    T operator*() const { return (*list_)[index_]; }
    bool operator!=(const Iterator& other) const { return index_ != other.index_; }
    Iterator& operator++() {
      ++index_;
      return *this;
    }

   private:
    const ListView* list_;
    size_t index_;
  };

  ListView() = default;
  ListView(const void* items, size_t size, Getter get) : items_(items), size_(size), get_(get) {}
  ListView(const T* items, size_t size) : ListView(items, size, &from_array) {}
  template <size_t N>
  ListView(const T (&items)[N]) : ListView(items, N) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size_}; }

  T operator[](size_t index) const {
    EDGEKERN_ASSERT(index < size_);
    return get_(items_, index);
  }

 private:
  static T from_array(const void* items, size_t index) {
    return static_cast<const T*>(items)[index];
  }

  const void* items_ = nullptr;
  size_t size_ = 0;
  Getter get_ = nullptr;
};

using TensorList = ListView<Tensor>;
using OptionalTensorList = ListView<std::optional<Tensor>>;

}  // namespace edgekern
