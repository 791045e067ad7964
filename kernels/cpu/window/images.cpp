#include "cpu/window/images.h"

namespace edgekern::cpu {

Images::Images(const Tensor& tensor)
    : data(tensor.mutable_data_ptr()),
      dtype(tensor.dtype()),
      bytes(static_cast<ptrdiff_t>(tensor.element_size())) {
  const Strides strides = tensor.strides();
  const size_t first = strides.size() - 3;
  const SizesType* const sizes = tensor.sizes().data();
  count = first > 0 ? sizes[0] : 1;
  channels = sizes[first];
  height = sizes[first + 1];
  width = sizes[first + 2];
  image_stride = strides[0];
  channel_stride = strides[first];
  row_stride = strides[first + 1];
  column_stride = strides[first + 2];
}

void walk_strips(const KernelContext& context, const Images& out, ptrdiff_t channels,
                 ptrdiff_t cost, const void* state, void (*visit)(const void*, const Strip&)) {
  if (out.count == 0 || out.channels == 0 || out.height == 0 || out.width == 0) return;
  const ptrdiff_t bands = divide_up(out.channels, channels);
  ptrdiff_t row_cost;
  if (__builtin_mul_overflow(lesser(channels, out.channels) * out.width, cost, &row_cost)) {
    row_cost = PTRDIFF_MAX;
  }
  share_work(context, out.count * bands * out.height, row_cost, [&](Range part) {
    for (ptrdiff_t row = part.first; row < part.last;) {
      const ptrdiff_t band = row / out.height, y = row % out.height;
      const ptrdiff_t first = band % bands * channels;
      const ptrdiff_t rows = lesser(out.height - y, part.last - row);
      visit(state, {band / bands, {first, lesser(first + channels, out.channels)}, {y, y + rows}});
      row += rows;
    }
  });
}

}  // namespace edgekern::cpu
