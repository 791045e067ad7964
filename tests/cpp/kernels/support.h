// Tensors in any dim order, and every setting that a kernel's result must not depend on.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <vector>

#include "check.h"
#include "edgekern/kernel.h"

namespace support {

using Ints = std::vector<int64_t>;
// Values in row-major order, whatever the layout they came from.
using Values = std::vector<double>;

inline edgekern::IntArrayRef list(const Ints& ints) { return {ints.data(), ints.size()}; }
int64_t product(const Ints& sizes);
Ints unravel(int64_t flat, const Ints& sizes);
int64_t ravel(const Ints& index, const Ints& sizes);

// The same sequence on every platform.
int64_t random_int(int64_t low, int64_t high);
Values random_values(int64_t count, double low = -1, double high = 1);
Ints random_order(size_t rank);
Ints channels_last(size_t rank);

// Memory that ends at an unmapped page, or starts at one, by turns. Sanitizers do not see masked
// loads and gathers, but a fault does.
class Fenced {
 public:
  explicit Fenced(size_t bytes);
  Fenced(const Fenced&) = delete;
  ~Fenced();
  char* data() const { return data_; }

 private:
  char *mapping_, *data_;
  size_t mapped_, bytes_;
};

class Array {
 public:
  // An empty `order` is row-major. Without values, every element is NaN.
  explicit Array(const Ints& sizes, const Ints& order = {}, const Values& values = {});

  // An output of the same capacity, whose sizes the kernel must set.
  Array& unshaped();
  Values values() const;
  Ints sizes() const { return {sizes_.begin(), sizes_.end()}; }
  operator edgekern::Tensor&() { return tensor_; }
  edgekern::Tensor& tensor() { return tensor_; }

 private:
  std::vector<edgekern::SizesType> sizes_;
  std::vector<edgekern::DimOrderType> order_;
  Ints offsets_;
  Fenced memory_;
  edgekern::Tensor tensor_;
};

// Within tolerance * (1 + |expected|), with NaN and infinity in the same places.
bool close(const Values& actual, const Values& expected, double tolerance = 1e-5);

// Calls `test` on every path that this processor runs.
void for_each_isa(const std::function<void()>& test);

// Calls `test` on every path, with one and three threads, and with ample, little and no scratch.
// The test returns whether the result was right, and the context must not have failed.
bool in_every_setting(const std::function<bool(edgekern::KernelContext&)>& test);

// How many tasks have gone to other threads so far.
size_t tasks_run_in_parallel();

// Whether `call` fails with `error` and leaves `out` all NaN.
bool refuses(edgekern::Error error, Array& out,
             const std::function<void(edgekern::KernelContext&)>& call);

inline constexpr const char* kActivations[] = {"none",    "relu", "relu6", "gelu",
                                               "sigmoid", "silu", "tanh"};
Values activated(Values values, std::string_view activation);

}  // namespace support
