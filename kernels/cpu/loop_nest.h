// Nested loops that walk a source and a destination together.
#pragma once

#include "cpu/basics.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

struct Loop {
  ptrdiff_t size = 1;
  ptrdiff_t from_stride = 0, to_stride = 0;
};

// Keeps its loops in the destination's order, outermost first.
class LoopNest {
 public:
  // At most kMaxDim times, with a positive size.
  void add(Loop loop);

  // Joins neighbours that walk memory as one longer loop would.
  void merge();

  int depth() const { return depth_; }
  Loop& operator[](int index) { return loops_[index]; }
  const Loop& operator[](int index) const { return loops_[index]; }

  Loop remove(int index);

  // A loop of one step, if none is left.
  Loop remove_innermost() { return depth_ > 0 ? remove(depth_ - 1) : Loop{1, 1, 1}; }

  // Calls visit(offset in the source, offset in the destination) for every step of the nest.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    ptrdiff_t indices[kMaxDim] = {};
    ptrdiff_t from = 0, to = 0;
    for (;;) {
      visit(from, to);
      int level = depth_ - 1;
      for (; level >= 0 && indices[level] == loops_[level].size - 1; --level) {
        from -= indices[level] * loops_[level].from_stride;
        to -= indices[level] * loops_[level].to_stride;
        indices[level] = 0;
      }
      if (level < 0) return;
      ++indices[level];
      from += loops_[level].from_stride;
      to += loops_[level].to_stride;
    }
  }

 private:
  Loop loops_[kMaxDim];
  int depth_ = 0;
};

}  // namespace edgekern::cpu
