#include "cpu/strided_copy.h"

#include "cpu/copy_bytes.h"
#include "cpu/transpose.h"
#include "cpu/tuned/rows.h"

namespace edgekern::cpu {
namespace {

// So many bytes are filled sooner one element at a time.
constexpr ptrdiff_t kShortFill = 64;

template <ptrdiff_t Bytes>
void copy_elements(const char* from, char* to, const Loop& line) {
  const ptrdiff_t count = line.size, from_step = line.from_stride * Bytes,
                  to_step = line.to_stride * Bytes;
  ptrdiff_t i = 0;
  // Loads go first, since a load may have to wait for the addresses of earlier stores.
  constexpr ptrdiff_t kAtOnce = 4;
  for (; !kForSize && i + kAtOnce <= count; i += kAtOnce) {
    char held[kAtOnce][Bytes];
#pragma GCC unroll 4
    for (ptrdiff_t j = 0; j < kAtOnce; ++j)
      __builtin_memcpy(held[j], from + (i + j) * from_step, Bytes);
#pragma GCC unroll 4
    for (ptrdiff_t j = 0; j < kAtOnce; ++j)
      __builtin_memcpy(to + (i + j) * to_step, held[j], Bytes);
  }
  for (; i < count; ++i) __builtin_memcpy(to + i * to_step, from + i * from_step, Bytes);
}

// Repeats the first `period` bytes until there are `total`, in copies that grow while their source
// stays in the nearest cache.
void repeat_start(char* line, ptrdiff_t period, ptrdiff_t total) {
  constexpr ptrdiff_t kEnoughBytes = 8192;
  for (ptrdiff_t done = period; done < total;) {
    const ptrdiff_t bytes = lesser(period, total - done);
    __builtin_memcpy(line + done, line, static_cast<size_t>(bytes));
    done += bytes;
    if (period < kEnoughBytes) period = done;
  }
}

bool is_one_byte_repeated(const char* element, ptrdiff_t bytes) {
  while (--bytes > 0) {
    if (element[bytes] != element[0]) return false;
  }
  return true;
}

// The loop that reads neighbouring elements, if it and `line` make a plane worth transposing.
int find_across(const LoopNest& loops, const Loop& line, ptrdiff_t bytes) {
  if (line.to_stride != 1 || line.from_stride == 0 || line.from_stride == 1) return -1;
  for (int index = 0; index < loops.depth(); ++index) {
    if (loops[index].from_stride != 1) continue;
    if (has_vector_transpose(bytes, lesser(line.size, loops[index].size))) return index;
  }
  return -1;
}

void copy_nest(const char* from, char* to, ptrdiff_t bytes, LoopNest& loops) {
  const Loop inner = loops.remove_innermost();
  if (loops.depth() == 0) return copy_line(from, to, bytes, inner);
  if (!kForSize && loops.depth() == 1 && inner.from_stride == 1 && inner.size > kShortLine) {
    return copy_rows(from, to, bytes, loops[0], inner);
  }
  const int across = find_across(loops, inner, bytes);
  const Loop outer = loops.remove(across >= 0 ? across : loops.depth() - 1);
  const bool swaps = !kForSize && inner.size <= kShortLine && outer.size > inner.size;
  loops.for_each([&](ptrdiff_t from_offset, ptrdiff_t to_offset) {
    const char* const source = from + from_offset * bytes;
    char* const target = to + to_offset * bytes;
    if (across >= 0) {
      transpose(bytes,
                {source, inner.from_stride, target, outer.to_stride, inner.size, outer.size});
    } else {
      copy_rows(source, target, bytes, swaps ? inner : outer, swaps ? outer : inner);
    }
  });
}

}  // namespace

void copy_line(const char* from, char* to, ptrdiff_t element_size, const Loop& line) {
  const ptrdiff_t bytes = line.size * element_size;
  if (line.to_stride == 1 && line.from_stride == 1) {
    copy_bytes(from, to, bytes);
  } else if (!kForSize && line.to_stride == 1 && line.from_stride == 0 && bytes > kShortFill) {
    if (is_one_byte_repeated(from, element_size)) {
      __builtin_memset(to, *from, static_cast<size_t>(bytes));
    } else {
      copy_line(from, to, element_size, {kShortFill / element_size, 0, 1});
      repeat_start(to, kShortFill, bytes);
    }
  } else {
    switch (element_size) {
      case 1: return copy_elements<1>(from, to, line);
      case 2: return copy_elements<2>(from, to, line);
      case 4: return copy_elements<4>(from, to, line);
      case 8: return copy_elements<8>(from, to, line);
      default: return copy_elements<16>(from, to, line);
    }
  }
}

void copy_rows(const char* from, char* to, ptrdiff_t bytes, const Loop& rows, const Loop& line) {
  const ptrdiff_t line_bytes = line.size * bytes;
  if (!kForSize && rows.from_stride == 0 && line.to_stride == 1 && rows.to_stride == line.size) {
    copy_line(from, to, bytes, line);
    return repeat_start(to, line_bytes, rows.size * line_bytes);
  }
  const ptrdiff_t count = rows.size, from_step = rows.from_stride * bytes,
                  to_step = rows.to_stride * bytes;
  const bool is_dense = !kForSize && line.from_stride == 1 && line.to_stride == 1;
  if (is_dense && is_short_row(line_bytes)) {
    return EDGEKERN_TUNED(copy_even_rows)(from, from_step, to, to_step, count, line_bytes);
  }
  for (ptrdiff_t row = 0; row < count; ++row) {
    if (is_dense) {
      copy_bytes(from + row * from_step, to + row * to_step, line_bytes);
    } else {
      copy_line(from + row * from_step, to + row * to_step, bytes, line);
    }
  }
}

void strided_copy(const KernelContext& context, const void* from, void* to, size_t element_size,
                  LoopNest& loops) {
  const auto bytes = static_cast<ptrdiff_t>(element_size);
  share_nest(context, loops, [=](ptrdiff_t from_offset, ptrdiff_t to_offset, LoopNest& part) {
    copy_nest(static_cast<const char*>(from) + from_offset * bytes,
              static_cast<char*>(to) + to_offset * bytes, bytes, part);
  });
}

void copy_dense(const KernelContext& context, const void* from, void* to, size_t element_size,
                ptrdiff_t count) {
  share_work(context, count, 1, [=](Range part) {
    const auto bytes = static_cast<ptrdiff_t>(element_size);
    copy_bytes(static_cast<const char*>(from) + part.first * bytes,
               static_cast<char*>(to) + part.first * bytes, length(part) * bytes);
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
