// Nested loops that walk a source and a destination together.
#pragma once

#include "cpu/basics.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

struct Loop {
  ptrdiff_t size = 1;
  ptrdiff_t from_stride = 0, to_stride = 0;
};

// Keeps its loops in the destination's order, outermost first. Small calls spend most of their time
// setting one up, so it clears nothing, and keeps each field in an array of its own: a Loop that is
// written in parts and read whole would stall the processor.
class LoopNest {
 public:
  LoopNest() {}

  // At most kMaxDim times, with a positive size.
  void add(Loop loop) { add(loop.size, loop.from_stride, loop.to_stride); }

  // Joins neighbours that walk memory as one longer loop would.
  void merge();

  int depth() const { return depth_; }
  Loop operator[](int index) const { return {sizes_[index], from_[index], to_[index]}; }
  void resize(int index, ptrdiff_t size) { sizes_[index] = size; }

  Loop remove(int index) {
    const Loop removed = (*this)[index];
    for (--depth_; index < depth_; ++index) set(index, (*this)[index + 1]);
    return removed;
  }

  // A loop of one step, if none is left.
  Loop remove_innermost() { return depth_ > 0 ? (*this)[--depth_] : Loop{1, 1, 1}; }

  // Calls visit(offset in the source, offset in the destination) for every step of the nest.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    ptrdiff_t steps_left[kMaxDim];
    ptrdiff_t from = 0, to = 0;
    for (int started = 0;;) {
      for (; started < depth_; ++started) steps_left[started] = sizes_[started] - 1;
      visit(from, to);
      for (; started > 0 && steps_left[started - 1] == 0; --started) {
        from -= (sizes_[started - 1] - 1) * from_[started - 1];
        to -= (sizes_[started - 1] - 1) * to_[started - 1];
      }
      if (started == 0) return;
      --steps_left[started - 1];
      from += from_[started - 1];
      to += to_[started - 1];
    }
  }

 private:
  void add(ptrdiff_t size, ptrdiff_t from_stride, ptrdiff_t to_stride);

  void set(int index, Loop loop) {
    sizes_[index] = loop.size;
    from_[index] = loop.from_stride;
    to_[index] = loop.to_stride;
  }

  ptrdiff_t sizes_[kMaxDim], from_[kMaxDim], to_[kMaxDim];
  int depth_ = 0;
};

}  // namespace edgekern::cpu
