// Finds the elements of a sweep's strided input, and copies them next to each other.
#pragma once

#include "cpu/basics.h"
#include "tile/sweep.h"

namespace edgekern::tile {

// Copies move whole chunks, and so may write this much past their end.
inline constexpr ptrdiff_t kChunk = 16;

inline ptrdiff_t size_of(ScalarType dtype) { return static_cast<ptrdiff_t>(element_size(dtype)); }

// The two innermost loops of an input, from one position on. Strides count bytes.
struct Plane {
  const char* row;
  ptrdiff_t rows, row_stride;
  ptrdiff_t column, columns, stride;
};

inline Plane plane_at(const Sweep& sweep, const Input& input, ptrdiff_t position) {
  const int inner = sweep.depth - 1;
  const ptrdiff_t size = size_of(input.stored), columns = sweep.sizes[inner];
  Plane plane{input.data,         0,       input.strides[inner - 1] * size,
              position % columns, columns, input.strides[inner] * size};
  position /= columns;
  for (int level = inner - 1; level >= 0; --level) {
    const ptrdiff_t index = level > 0 ? position % sweep.sizes[level] : position;
    if (level > 0) position /= sweep.sizes[level];
    if (level == inner - 1) plane.rows = sweep.sizes[level] - index;
    plane.row += index * input.strides[level] * size;
  }
  return plane;
}

template <ptrdiff_t Size>
void copy_run(const char* from, ptrdiff_t stride, ptrdiff_t count, char* to) {
  char* const end = to + count * Size;
  if (!cpu::kForSize && stride == 0) {
    char chunk[kChunk];
    for (ptrdiff_t i = 0; i < kChunk; i += Size) __builtin_memcpy(chunk + i, from, Size);
    for (; to < end; to += kChunk) __builtin_memcpy(to, chunk, kChunk);
  } else if (!cpu::kForSize && stride == Size && count * Size >= kChunk) {
    for (; end - to > kChunk; to += kChunk, from += kChunk) __builtin_memcpy(to, from, kChunk);
    __builtin_memcpy(end - kChunk, from + (end - to) - kChunk, kChunk);
  } else {
    for (ptrdiff_t i = 0; i < count; ++i) __builtin_memcpy(to + i * Size, from + i * stride, Size);
  }
}

// Copies at most `count` elements, and says how many.
template <ptrdiff_t Size>
ptrdiff_t copy_plane(const Plane& from, ptrdiff_t count, char* to) {
  const Plane plane = from;  // Which no store can change.
  ptrdiff_t done = 0;
  for (ptrdiff_t row = 0, column = plane.column; row < plane.rows && done < count; ++row) {
    const ptrdiff_t some = min(plane.columns - column, count - done);
    const char* const start = plane.row + row * plane.row_stride + column * plane.stride;
    copy_run<Size>(start, plane.stride, some, to + done * Size);
    done += some, column = 0;
  }
  return done;
}

inline ptrdiff_t copy_plane(const Plane& plane, ptrdiff_t size, ptrdiff_t count, char* to) {
  if (size == 4) return copy_plane<4>(plane, count, to);
  if constexpr (cpu::kForSize) {
    const ptrdiff_t some = min(plane.columns - plane.column, count);
    for (ptrdiff_t i = 0; i < some; ++i) {
      __builtin_memcpy(to + i * size, plane.row + (plane.column + i) * plane.stride, size);
    }
    return some;
  }
  if (size == 1) return copy_plane<1>(plane, count, to);
  if (size == 2) return copy_plane<2>(plane, count, to);
  return size == 8 ? copy_plane<8>(plane, count, to) : copy_plane<16>(plane, count, to);
}

}  // namespace edgekern::tile
