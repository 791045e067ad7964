#include "cpu/loop_nest.h"

namespace edgekern::cpu {

void LoopNest::add(ptrdiff_t size, ptrdiff_t from_stride, ptrdiff_t to_stride) {
  if (size == 1) return;
  int index = depth_++;
  for (; index > 0 && to_[index - 1] < to_stride; --index) set(index, (*this)[index - 1]);
  set(index, {size, from_stride, to_stride});
}

void LoopNest::merge() {
  int kept = 0;
  for (int index = 0; index < depth_; ++index) {
    Loop loop = (*this)[index];
    if (kept > 0 && from_[kept - 1] == loop.size * loop.from_stride &&
        to_[kept - 1] == loop.size * loop.to_stride) {
      loop.size *= sizes_[--kept];
    }
    set(kept++, loop);
  }
  depth_ = kept;
}

}  // namespace edgekern::cpu
