// Python's integers and lists of integers, for compiled launchers. Nothing here checks its
// arguments: the launcher has done so before.
#pragma once

#include "edgekern/tensor.h"

namespace edgekern::tile {

inline bool sum_fits(int64_t a, int64_t b) { return !__builtin_add_overflow(a, b, &a); }
inline bool difference_fits(int64_t a, int64_t b) { return !__builtin_sub_overflow(a, b, &a); }
inline bool product_fits(int64_t a, int64_t b) { return !__builtin_mul_overflow(a, b, &a); }
inline bool quotient_fits(int64_t a, int64_t b) { return a != INT64_MIN || b != -1; }

inline int64_t floor_divide(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

inline int64_t modulo(int64_t a, int64_t b) {
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// As Triton's, 0 for anything below 1.
inline int64_t next_power_of_2(int64_t n) {
  if (n <= 1) return n == 1;
  return int64_t{1} << (64 - __builtin_clzll(static_cast<uint64_t>(n - 1)));
}

// As in Python, a tie or a NaN gives the first.
template <typename T>
T min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
T max(T a, T b) {
  return a < b ? b : a;
}

struct Ints {
  int64_t size;
  int64_t values[kMaxDim];
};

inline int64_t at(const Ints& list, int64_t index) {
  return list.values[index < 0 ? index + list.size : index];
}

inline int64_t size_at(const Tensor& tensor, int64_t index) {
  return tensor.size(static_cast<ptrdiff_t>(index < 0 ? index + tensor.dim() : index));
}

inline int64_t count_of(IntArrayRef values) { return static_cast<int64_t>(values.size()); }

Ints copy_of(IntArrayRef values);
Ints shape_of(const Tensor& tensor);
Ints strides_of(const Tensor& tensor);
Ints slice(const Ints& list, int64_t start, int64_t stop);
Ints concatenate(const Ints& a, const Ints& b);
bool operator==(const Ints& a, const Ints& b);
bool product_fits(const Ints& list);
int64_t product_of(const Ints& list);

}  // namespace edgekern::tile
