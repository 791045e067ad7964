#include "cpu/strided_copy.h"

#include <utility>

#include "cpu/transpose.h"

namespace edgekern::cpu {
namespace {

// A line of so few elements costs more to start than to run.
constexpr ptrdiff_t kShortLine = 4;

template <ptrdiff_t Bytes>
void copy_elements(const char* from, char* to, Loop line) {
  for (ptrdiff_t i = 0; i < line.size; ++i) {
    __builtin_memcpy(to + i * line.to_stride * Bytes, from + i * line.from_stride * Bytes, Bytes);
  }
}

// Once a cache line holds the element over and over, it serves as the pattern for the rest.
constexpr ptrdiff_t kPatternBytes = 64;

void repeat_pattern(char* line, ptrdiff_t bytes) {
  char pattern[kPatternBytes];
  __builtin_memcpy(pattern, line, kPatternBytes);
  for (ptrdiff_t done = kPatternBytes; done < bytes - kPatternBytes; done += kPatternBytes) {
    __builtin_memcpy(line + done, pattern, kPatternBytes);
  }
  __builtin_memcpy(line + bytes - kPatternBytes, pattern, kPatternBytes);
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
  Loop line = loops.remove_innermost();
  if (loops.depth() == 0) return copy_line(from, to, bytes, line);
  const int across = find_across(loops, line, bytes);
  Loop rows = loops.remove(across >= 0 ? across : loops.depth() - 1);
  if (across < 0 && line.size <= kShortLine && rows.size > line.size) std::swap(line, rows);

  loops.for_each([&](ptrdiff_t from_offset, ptrdiff_t to_offset) {
    const char* const source = from + from_offset * bytes;
    char* const destination = to + to_offset * bytes;
    if (across >= 0) {
      return transpose(
          bytes, {source, line.from_stride, destination, rows.to_stride, line.size, rows.size});
    }
    for (ptrdiff_t row = 0; row < rows.size; ++row) {
      copy_line(source + row * rows.from_stride * bytes, destination + row * rows.to_stride * bytes,
                bytes, line);
    }
  });
}

}  // namespace

void copy_line(const char* from, char* to, ptrdiff_t element_size, const Loop& line) {
  const ptrdiff_t bytes = line.size * element_size;
  if (line.to_stride == 1 && line.from_stride == 1) {
    __builtin_memcpy(to, from, static_cast<size_t>(bytes));
  } else if (line.to_stride == 1 && line.from_stride == 0 && bytes > kPatternBytes) {
    if (is_one_byte_repeated(from, element_size)) {
      __builtin_memset(to, *from, static_cast<size_t>(bytes));
    } else {
      copy_line(from, to, element_size, {kPatternBytes / element_size, 0, 1});
      repeat_pattern(to, bytes);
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

void strided_copy(const KernelContext& context, const void* from, void* to, size_t element_size,
                  const LoopNest& loops) {
  const auto bytes = static_cast<ptrdiff_t>(element_size);
  share_nest(context, loops, [=](ptrdiff_t from_offset, ptrdiff_t to_offset, LoopNest& part) {
    copy_nest(static_cast<const char*>(from) + from_offset * bytes,
              static_cast<char*>(to) + to_offset * bytes, bytes, part);
  });
}

void copy_dense(const KernelContext& context, const void* from, void* to, size_t element_size,
                ptrdiff_t count) {
  share_work(context, count, 1, [=](Range part) {
    const size_t start = static_cast<size_t>(part.first) * element_size;
    __builtin_memcpy(static_cast<char*>(to) + start, static_cast<const char*>(from) + start,
                     static_cast<size_t>(length(part)) * element_size);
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
