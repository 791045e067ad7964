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

// Also gives the outer loops' `indices`, if asked.
inline Plane plane_at(const Sweep& sweep, const Input& input, ptrdiff_t position,
                      ptrdiff_t* indices = nullptr) {
  const int inner = sweep.depth - 1;
  const ptrdiff_t size = size_of(input.stored), columns = sweep.sizes[inner];
  Plane plane{input.data,         0,       input.strides[inner - 1] * size,
              position % columns, columns, input.strides[inner] * size};
  position /= columns;
  for (int level = inner - 1; level >= 0; --level) {
    const ptrdiff_t index = level > 0 ? position % sweep.sizes[level] : position;
    if (level > 0) position /= sweep.sizes[level];
    if (level == inner - 1) plane.rows = sweep.sizes[level] - index;
    if (!cpu::kForSize && indices) indices[level] = index;
    plane.row += index * input.strides[level] * size;
  }
  return plane;
}

// Moves to the start of the next plane, which exists. Small planes cannot afford plane_at's
// divisions.
inline void advance(Plane& plane, const Sweep& sweep, const Input& input, ptrdiff_t* indices) {
  const ptrdiff_t size = size_of(input.stored), rows = sweep.sizes[sweep.depth - 2];
  plane.row -= (rows - plane.rows) * plane.row_stride;
  plane.rows = rows, plane.column = 0;
  int level = sweep.depth - 3;
  for (; ++indices[level] == sweep.sizes[level]; indices[level--] = 0) {
    plane.row -= (sweep.sizes[level] - 1) * input.strides[level] * size;
  }
  plane.row += input.strides[level] * size;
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

template <ptrdiff_t Size>
void copy_planes(const Sweep& sweep, const Input& input, ptrdiff_t position, ptrdiff_t count,
                 char* to) {
  ptrdiff_t indices[kMaxDim];
  Plane plane = plane_at(sweep, input, position, indices);
  for (ptrdiff_t done = 0;
       (done += copy_plane<Size>(plane, count - done, to + done * Size)) < count;) {
    advance(plane, sweep, input, indices);
  }
}

// Copies at most `count` elements from `position` on, and says how many.
inline ptrdiff_t gather(const Sweep& sweep, const Input& input, ptrdiff_t position, ptrdiff_t count,
                        char* to) {
  const ptrdiff_t size = size_of(input.stored);
  if constexpr (cpu::kForSize) {
    const Plane plane = plane_at(sweep, input, position);
    if (size == 4) return copy_plane<4>(plane, count, to);
    const ptrdiff_t some = min(plane.columns - plane.column, count);
    for (ptrdiff_t i = 0; i < some; ++i) {
      __builtin_memcpy(to + i * size, plane.row + (plane.column + i) * plane.stride, size);
    }
    return some;
  }
  const auto copy = size == 4   ? copy_planes<4>
                    : size == 1 ? copy_planes<1>
                    : size == 2 ? copy_planes<2>
                    : size == 8 ? copy_planes<8>
                                : copy_planes<16>;
  copy(sweep, input, position, count, to);
  return count;
}

}  // namespace edgekern::tile
