#include "cpu/strided_copy.h"

#include "cpu/resources.h"
#include "cpu/transpose.h"

namespace edgekern::cpu {
namespace {

template <ptrdiff_t Bytes>
void copy_elements(const char* from, char* to, Loop loop) {
  for (ptrdiff_t i = 0; i < loop.size; ++i) {
    __builtin_memcpy(to + i * loop.to_stride * Bytes, from + i * loop.from_stride * Bytes, Bytes);
  }
}

void copy_line(const char* from, char* to, ptrdiff_t bytes, Loop loop) {
  if (loop.from_stride == 1 && loop.to_stride == 1) {
    __builtin_memcpy(to, from, static_cast<size_t>(loop.size * bytes));
    return;
  }
  switch (bytes) {
    case 1: return copy_elements<1>(from, to, loop);
    case 2: return copy_elements<2>(from, to, loop);
    case 4: return copy_elements<4>(from, to, loop);
    case 8: return copy_elements<8>(from, to, loop);
    default: return copy_elements<16>(from, to, loop);
  }
}

// The loop that reads neighbouring elements, or one of a single step if there is none.
Loop remove_source_line(LoopNest& loops) {
  for (int index = 0; index < loops.depth(); ++index) {
    if (loops[index].from_stride == 1) return loops.remove(index);
  }
  return {};
}

void copy_nest(const char* from, char* to, ptrdiff_t bytes, LoopNest loops) {
  const Loop line = loops.remove_innermost();
  const bool may_transpose = bytes == 4 && line.to_stride == 1 && line.from_stride != 1;
  const Loop across = may_transpose ? remove_source_line(loops) : Loop{};

  loops.for_each([&](ptrdiff_t from_offset, ptrdiff_t to_offset) {
    const char* const source = from + from_offset * bytes;
    char* const destination = to + to_offset * bytes;
    if (across.size > 1) {
      transpose_words(source, line.from_stride, destination, across.to_stride, line.size,
                      across.size);
    } else {
      copy_line(source, destination, bytes, line);
    }
  });
}

}  // namespace

void strided_copy(const KernelContext& context, const void* from, void* to, size_t element_size,
                  LoopNest loops) {
  const auto bytes = static_cast<ptrdiff_t>(element_size);
  loops.merge();
  const Loop outermost = loops.depth() > 0 ? loops[0] : Loop{};
  ptrdiff_t elements_per_step = 1;
  for (int index = 1; index < loops.depth(); ++index) elements_per_step *= loops[index].size;

  share_work(context, outermost.size, elements_per_step, [&](Range steps) {
    LoopNest part = loops;
    if (part.depth() > 0) part[0].size = length(steps);
    copy_nest(static_cast<const char*>(from) + steps.first * outermost.from_stride * bytes,
              static_cast<char*>(to) + steps.first * outermost.to_stride * bytes, bytes, part);
  });
}

const void* in_layout_of(const KernelContext& context, const Tensor& self, const Tensor& out) {
  if (self.has_layout(out.dim_order()) || self.numel() == 0) return self.const_data_ptr();
  const Strides from = self.strides(), to = out.strides();
  LoopNest loops;
  for (size_t dim = 0; dim < to.size(); ++dim) loops.add({out.sizes()[dim], from[dim], to[dim]});
  strided_copy(context, self.const_data_ptr(), out.mutable_data_ptr(), out.element_size(), loops);
  return out.const_data_ptr();
}

}  // namespace edgekern::cpu
