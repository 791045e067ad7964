// Tensors of images, and the walk over an output's rows that all window operators share.
#pragma once

#include "cpu/resources.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// A tensor as [image, channel, height, width], whether or not it has a batch dimension.
struct Images {
  explicit Images(const Tensor& tensor);

  ptrdiff_t offset(ptrdiff_t image, ptrdiff_t channel, ptrdiff_t y, ptrdiff_t x) const {
    return image * image_stride + channel * channel_stride + y * row_stride + x * column_stride;
  }

  template <typename T>
  T* at(ptrdiff_t image, ptrdiff_t channel, ptrdiff_t y, ptrdiff_t x) const {
    return static_cast<T*>(data) + offset(image, channel, y, x);
  }

  // The same for any dtype.
  char* address(ptrdiff_t image, ptrdiff_t channel, ptrdiff_t y, ptrdiff_t x) const {
    return static_cast<char*>(data) + offset(image, channel, y, x) * bytes;
  }

  // Whether each channel is one contiguous matrix.
  bool is_planar() const { return column_stride == 1 && row_stride == width; }

  void* data;
  ScalarType dtype;
  ptrdiff_t bytes;
  ptrdiff_t count, channels, height, width;
  ptrdiff_t image_stride, channel_stride, row_stride, column_stride;
};

// Some rows of some channels of one image.
struct Strip {
  ptrdiff_t image;
  Range channels, rows;
};

// How many channels to take at once: at most `most`, and if they lie apart in memory, enough to
// share a pixel's set-up but few enough to stay cached.
inline ptrdiff_t channels_at_once(const Images& in, ptrdiff_t most) {
  return in.channel_stride == 1 ? most : 8;
}

void walk_strips(const KernelContext& context, const Images& out, ptrdiff_t channels,
                 ptrdiff_t cost, const void* state, void (*visit)(const void*, const Strip&));

// Covers `out` with strips of at most so many channels, and calls visit(const Strip&) for each,
// perhaps on several threads. `cost` is about how many elements one output reads.
template <typename Visit>
void for_each_strip(const KernelContext& context, const Images& out, ptrdiff_t channels,
                    ptrdiff_t cost, const Visit& visit) {
  walk_strips(context, out, channels, cost, &visit, [](const void* state, const Strip& strip) {
    (*static_cast<const Visit*>(state))(strip);
  });
}

// Calls visit(y, x) for each pixel of a strip.
template <typename Visit>
void for_each_pixel(const Images& out, const Strip& strip, const Visit& visit) {
  for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
    for (ptrdiff_t x = 0; x < out.width; ++x) visit(y, x);
  }
}

}  // namespace edgekern::cpu
