// A view's elements numbered in logical order, as `flatten` numbers them, whatever its layout.
#pragma once

#include "cpu/view.h"

namespace edgekern::cpu {

// Elements that follow each other, both in logical order and evenly in memory.
struct Run {
  ptrdiff_t offset, stride, length;
};

class Flattened {
 public:
  // Only `dims` count: the others stay at index 0. The view is not empty.
  Flattened(const View& view, Range dims);
  explicit Flattened(const View& view) : Flattened(view, {0, view.rank()}) {}

  ptrdiff_t count() const { return count_; }

  // The longest run that starts at `position` and ends before `last`.
  Run run_at(ptrdiff_t position, ptrdiff_t last) const;

  // Calls visit(how many of `positions` came before, run) until they are covered.
  template <typename Visit>
  void for_each_run(Range positions, const Visit& visit) const {
    for (ptrdiff_t position = positions.first; position < positions.last;) {
      const Run run = run_at(position, positions.last);
      visit(position - positions.first, run);
      position += run.length;
    }
  }

  void list_offsets(Range positions, ptrdiff_t* offsets) const;

  // Replaces each of some positions with its offset.
  void locate(ptrdiff_t* positions, ptrdiff_t count) const;

 private:
  // Innermost first, and merged where memory allows.
  ptrdiff_t sizes_[kMaxDim], strides_[kMaxDim];
  int depth_ = 1;
  ptrdiff_t count_ = 1;
};

// Copies the elements at `positions` of `from` to those from `to_position` on of `to`. The views
// have one dtype and any shapes.
void copy_in_order(const View& from, Range positions, const View& to, ptrdiff_t to_position);

// Resizes `out` to a shape with as many elements as `self`, and copies those in logical order.
// Or else fails the call.
void reshape_to_output(KernelContext& context, const Tensor& self, const Shape& shape,
                       const Tensor& out);

}  // namespace edgekern::cpu
