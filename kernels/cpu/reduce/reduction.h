// The one skeleton under every operator that works along some dimensions of a tensor.
//
// The dimensions fall into kept ones, which number the results, and reduced ones, which number the
// elements of each result. Both are walked in the input's memory order. A Band is a few
// neighbouring results, and a Block is a few neighbouring elements of each result of a band:
//
//   reduction.for_each_band(context, [](const Band& band) {
//     double sums[kBand] = {};
//     for (Block block(band); block.next();) { /* add block.run(kInput, i) to sums[i] */ }
//     write(band.run(kResult), sums);
//   });
#pragma once

#include "cpu/basics.h"
#include "cpu/convert.h"
#include "cpu/view.h"

namespace edgekern::cpu {

// Bit d stands for dimension d.
using DimSet = uint32_t;
inline constexpr DimSet kAllDims = ~DimSet{0};
constexpr DimSet only_dim(ptrdiff_t dim) { return DimSet{1} << dim; }
constexpr bool has_dim(DimSet dims, ptrdiff_t dim) { return (dims & only_dim(dim)) != 0; }

// The most results in a band, and by default the most elements of each in a block.
inline constexpr ptrdiff_t kBand = 64, kBlock = 64;

// The tensors that are walked together. The output has an element for each of the input.
enum Operand { kInput, kOutput, kResult, kSecondResult, kWeight, kBias, kOperands };

// Evenly spaced elements of any dtype.
struct Run {
  ScalarType dtype;
  char* data;
  ptrdiff_t stride, count;
};

template <typename T>
void read(const Run& run, T* to) {
  read_run(run.dtype, run.data, run.stride, run.count, to);
}

// The run's own memory if that is an array of T, and otherwise `buffer` with the run read into it.
template <typename T>
const T* array_of(const Run& run, T* buffer) {
  if (run.dtype == dtype_of<T> && run.stride == 1) {
    return static_cast<const T*>(static_cast<const void*>(run.data));
  }
  read(run, buffer);
  return buffer;
}

template <typename T>
void write(const Run& run, const T* from) {
  write_run(run.dtype, run.data, run.stride, run.count, from);
}

// Which elements of a result come first: those that do in memory, or in row-major order.
enum class Order { memory, index };

// Results that each have one row of neighbouring elements, and lie in the order of their rows.
struct PlainRows {
  ptrdiff_t count, length;
};

// Small calls spend most of their time setting a Reduction up. Most have rows, and can do without.
// The count is 0 for any other layout, and for an empty input.
PlainRows plain_rows(const Tensor& input, DimSet reduced, const Tensor& results);

class Band;

class Reduction {
 public:
  Reduction(const View& input, DimSet reduced, Order order = Order::memory);

  // The dimensions of `view` stand for `dims` of the input, and have their sizes or size 1.
  Reduction& bind(Operand operand, const View& view, DimSet dims = kAllDims);
  // A view with one element for each result, which either keeps all reduced dimensions or none.
  Reduction& bind_results(Operand operand, const View& view) {
    return bind(operand, view, view.rank() == rank_ ? kAllDims : ~reduced_);
  }

  // Calls visit(const Band&), perhaps on several threads. Call it once, after all binding.
  template <typename Visit>
  void for_each_band(const KernelContext& context, const Visit& visit) {
    walk(context, &visit,
         [](const void* state, const Band& band) { (*static_cast<const Visit*>(state))(band); });
  }

 private:
  friend class Band;
  friend class Block;

  struct Axis {
    ptrdiff_t size, strides[kOperands];
  };

  // Loops from the innermost outwards.
  struct Nest {
    const Axis& innermost() const { return axes[0]; }
    // Adds to `offsets` where the innermost loop starts when it runs for the `line`th time.
    void locate(ptrdiff_t line, ptrdiff_t* offsets) const;

    const Axis* axes;
    ptrdiff_t depth, steps;
  };

  static Nest join(Axis* axes, ptrdiff_t count);
  void arrange();
  void walk(const KernelContext& context, const void* state,
            void (*visit)(const void*, const Band&));
  Run run(Operand operand, ptrdiff_t offset, const Nest& nest, ptrdiff_t count) const {
    const auto bytes = static_cast<ptrdiff_t>(element_size(dtypes_[operand]));
    return {dtypes_[operand], data_[operand] + offset * bytes, nest.innermost().strides[operand],
            count};
  }

  Axis axes_[kMaxDim];
  ptrdiff_t rank_;
  DimSet reduced_;
  Order order_;
  char* data_[kOperands] = {};
  ScalarType dtypes_[kOperands] = {};
  Nest results_, elements_;
};

class Band {
 public:
  ptrdiff_t width() const { return width_; }
  // How many elements each result has.
  ptrdiff_t elements() const { return reduction_.elements_.steps; }
  // Whether a result's elements are neighbours in the input. If not, the results' are.
  bool runs_along() const { return reduction_.elements_.innermost().strides[kInput] == 1; }

  bool has(Operand operand) const { return reduction_.data_[operand] != nullptr; }
  ScalarType dtype(Operand operand) const { return reduction_.dtypes_[operand]; }
  ptrdiff_t offset(Operand operand) const { return offsets_[operand]; }
  // One element for each result.
  Run run(Operand operand) const {
    return reduction_.run(operand, offsets_[operand], reduction_.results_, width_);
  }

 private:
  friend class Reduction;
  friend class Block;

  explicit Band(const Reduction& reduction) : reduction_(reduction) {}

  const Reduction& reduction_;
  ptrdiff_t offsets_[kOperands] = {};
  ptrdiff_t width_ = 0;
};

// A cursor, which starts before the band's first block.
class Block {
 public:
  explicit Block(const Band& band, ptrdiff_t longest = kBlock) : band_(band), longest_(longest) {}

  bool next();

  // How many elements of each result came before this block, and how many it has.
  ptrdiff_t position() const { return position_; }
  ptrdiff_t length() const { return length_; }

  // The elements of one result.
  Run run(Operand operand, ptrdiff_t result) const {
    const Reduction& reduction = band_.reduction_;
    const ptrdiff_t offset = result * reduction.results_.innermost().strides[operand];
    return reduction.run(operand, offsets_[operand] + offset, reduction.elements_, length_);
  }

  // A row for each result. T is the operand's element type.
  template <typename T>
  Matrix<T> matrix(Operand operand) const {
    const Run first = run(operand, 0);
    return {static_cast<T*>(static_cast<void*>(first.data)), band_.run(operand).stride,
            first.stride};
  }

 private:
  const Band& band_;
  ptrdiff_t longest_;
  ptrdiff_t offsets_[kOperands];
  ptrdiff_t position_ = 0, length_ = 0, line_ = 0, left_in_line_ = 0;
};

}  // namespace edgekern::cpu
