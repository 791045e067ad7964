#include "cpu/engines.h"
#include "cpu/resources.h"
#include "cpu/tuned/lines.h"

namespace edgekern::cpu {
namespace {

// Planes that are pooled together: enough to share a window's set-up, few enough to stay cached.
constexpr ptrdiff_t kPlanesAtOnce = 8;

// The sizes and strides of [image, channel, height, width], whether or not there is a batch.
struct Images {
  explicit Images(const Tensor& tensor) : data(tensor.mutable_data_ptr<float>()) {
    const Strides all = tensor.strides();
    for (size_t dim = all.size(), i = 4; dim-- > 0;) {
      sizes[--i] = tensor.sizes()[dim];
      strides[i] = all[dim];
    }
  }

  float* at(ptrdiff_t image, ptrdiff_t channel, ptrdiff_t y, ptrdiff_t x) const {
    return data + image * strides[0] + channel * strides[1] + y * strides[2] + x * strides[3];
  }

  float* data;
  ptrdiff_t sizes[4] = {1}, strides[4] = {};
};

// A window along one axis: the part inside the input, and what it counts for in the divisor.
struct Span {
  Range inside;
  int64_t counted;
};

Span span_of(const PoolAxis& axis, bool count_padding, ptrdiff_t size, ptrdiff_t position) {
  const int64_t first = position * axis.stride - axis.padding;
  // With ceil_mode, the last window may reach past the padding; that part never counts.
  const int64_t reach = first + axis.kernel, padded_size = size + axis.padding;
  const int64_t last = reach < padded_size ? reach : padded_size;
  const Range inside{static_cast<ptrdiff_t>(first > 0 ? first : 0),
                     static_cast<ptrdiff_t>(last < size ? last : size)};
  return {inside, count_padding ? last - first : length(inside)};
}

void pool_row(const Images& in, const Images& out, const AveragePool& pool, ptrdiff_t image,
              Range channels, ptrdiff_t y) {
  const auto average = EDGEKERN_TUNED(average_window);
  const Span rows = span_of(pool.height, pool.count_padding, in.sizes[2], y);
  for (ptrdiff_t x = 0; x < out.sizes[3]; ++x) {
    const Span columns = span_of(pool.width, pool.count_padding, in.sizes[3], x);
    const float* const first =
        in.at(image, channels.first, rows.inside.first, columns.inside.first);
    const int64_t divisor = pool.divisor ? pool.divisor : rows.counted * columns.counted;
    average({{first, in.strides[2], in.strides[3]},
             length(rows.inside),
             length(columns.inside),
             static_cast<float>(divisor),
             length(channels),
             in.strides[1],
             out.strides[1]},
            out.at(image, channels.first, y, x));
  }
}

}  // namespace

void average_pool(const KernelContext& context, const Tensor& self, const AveragePool& pool,
                  const Tensor& result) {
  if (result.numel() == 0) return;
  const Images in(self), out(result);
  const ptrdiff_t channels = in.sizes[1], height = out.sizes[2];
  const ptrdiff_t band = in.strides[1] == 1 ? channels : kPlanesAtOnce;
  const ptrdiff_t bands = divide_up(channels, band);
  const ptrdiff_t rows = in.sizes[0] * bands * height;

  share_work(context, rows, self.numel() / rows, [&](Range part) {
    for (ptrdiff_t row = part.first; row < part.last; ++row) {
      const ptrdiff_t first = row / height % bands * band;
      pool_row(in, out, pool, row / height / bands, {first, lesser(first + band, channels)},
               row % height);
    }
  });
}

}  // namespace edgekern::cpu
