#include "cpu/loop_nest.h"

namespace edgekern::cpu {

void LoopNest::add(Loop loop) {
  if (loop.size == 1) return;
  int index = depth_++;
  for (; index > 0 && loops_[index - 1].to_stride < loop.to_stride; --index) {
    loops_[index] = loops_[index - 1];
  }
  loops_[index] = loop;
}

void LoopNest::merge() {
  for (int index = depth_ - 1; index > 0; --index) {
    const Loop outer = loops_[index - 1], inner = loops_[index];
    if (outer.from_stride == inner.size * inner.from_stride &&
        outer.to_stride == inner.size * inner.to_stride) {
      loops_[index].size *= outer.size;
      remove(index - 1);
    }
  }
}

Loop LoopNest::remove(int index) {
  const Loop removed = loops_[index];
  for (--depth_; index < depth_; ++index) loops_[index] = loops_[index + 1];
  return removed;
}

}  // namespace edgekern::cpu
