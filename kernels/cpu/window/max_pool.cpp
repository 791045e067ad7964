#include <type_traits>

#include "cpu/convert.h"
#include "cpu/tuned/pooling.h"
#include "cpu/view.h"
#include "cpu/window/pooling.h"

namespace edgekern::cpu {
namespace {

// So many channels are converted at once.
constexpr ptrdiff_t kChannels = 64;

struct MaxPool {
  const Pool& pool;
  Images in, out, indices;
};

void pool_planes(const MaxPool& work, const Strip& strip) {
  const ptrdiff_t image = strip.image, channel = strip.channels.first;
  EDGEKERN_TUNED(max_plane)(work.pool, work.in.at<float>(image, channel, 0, 0), strip.rows,
                            work.out.at<float>(image, channel, 0, 0),
                            work.indices.at<int64_t>(image, channel, 0, 0));
}

void pool_float_pixels(const MaxPool& work, const Strip& strip) {
  const auto find = EDGEKERN_TUNED(max_channels);
  const Images& in = work.in;
  const ptrdiff_t image = strip.image, channel = strip.channels.first;
  for_each_pixel(work.out, strip, [&](ptrdiff_t y, ptrdiff_t x) {
    const Span rows = span_of(work.pool.height, y), columns = span_of(work.pool.width, x);
    const float* const first = in.at<float>(image, channel, rows.first, columns.first);
    find({{first, in.row_stride, in.column_stride},
          rows.count,
          columns.count,
          length(strip.channels),
          in.channel_stride},
         {rows.first * in.width + columns.first, in.width, work.out.at<float>(image, channel, y, x),
          work.out.channel_stride, work.indices.at<int64_t>(image, channel, y, x),
          work.indices.channel_stride});
  });
}

template <typename T>
T lowest_of(const Images& images) {
  if constexpr (std::is_floating_point_v<T>) {
    return -kInfinity;
  } else {
    return images.dtype == ScalarType::Byte ? 0 : INT64_MIN >> (64 - 8 * images.bytes);
  }
}

template <typename T>
void pool_converted_pixels(const MaxPool& work, const Strip& strip) {
  const Images& in = work.in;
  const PoolAxis &height = work.pool.height, &width = work.pool.width;
  const ptrdiff_t image = strip.image, channel = strip.channels.first;
  const ptrdiff_t channels = length(strip.channels);
  for_each_pixel(work.out, strip, [&](ptrdiff_t y, ptrdiff_t x) {
    const Span rows = span_of(height, y), columns = span_of(width, x);
    T values[kChannels], peaks[kChannels];
    int64_t indices[kChannels];
    for (ptrdiff_t c = 0; c < channels; ++c) {
      peaks[c] = lowest_of<T>(in);
      indices[c] = int64_t{rows.first} * in.width + columns.first;
    }
    for (ptrdiff_t i = 0; i < rows.count; ++i) {
      for (ptrdiff_t j = 0; j < columns.count; ++j) {
        const auto row = static_cast<ptrdiff_t>(rows.first + i * height.dilation);
        const auto column = static_cast<ptrdiff_t>(columns.first + j * width.dilation);
        read_run(in.dtype, in.address(image, channel, row, column), in.channel_stride, channels,
                 values);
        for (ptrdiff_t c = 0; c < channels; ++c) {
          // With masks, since a branch here would often be mispredicted.
          const int64_t wins = -int64_t{(values[c] > peaks[c]) | (values[c] != values[c])};
          indices[c] ^= (indices[c] ^ (row * in.width + column)) & wins;
          const T greater = values[c] > peaks[c] ? values[c] : peaks[c];
          peaks[c] = values[c] == values[c] ? greater : values[c];
        }
      }
    }
    write_run(in.dtype, work.out.address(image, channel, y, x), work.out.channel_stride, channels,
              peaks);
    write_run(ScalarType::Long, work.indices.address(image, channel, y, x),
              work.indices.channel_stride, channels, indices);
  });
}

bool rows_follow(const Images& images) {
  return images.row_stride == images.width * images.column_stride;
}

// Returns false at an index that lies outside the plane.
template <typename T>
bool scatter_plane(const Images& values, const Images& indices, const Images& out, ptrdiff_t image,
                   ptrdiff_t channel) {
  T* const plane = out.at<T>(image, channel, 0, 0);
  const auto pixels = static_cast<uint64_t>(out.height * out.width);
  const bool is_one_row = rows_follow(values) && rows_follow(indices);
  const ptrdiff_t height = is_one_row ? 1 : values.height;
  const ptrdiff_t width = is_one_row ? values.height * values.width : values.width;
  const auto scatter = [&](auto value_stride, auto index_stride, auto offset_of) {
    for (ptrdiff_t y = 0; y < height; ++y) {
      const T* const from = values.at<T>(image, channel, y, 0);
      const uint64_t* const where = indices.at<uint64_t>(image, channel, y, 0);
      const auto at = [&](ptrdiff_t x) { return where[x * index_stride]; };
      const auto add = [&](uint64_t index, ptrdiff_t x) {
        T& sum = plane[offset_of(static_cast<ptrdiff_t>(index))];
        sum = sum + from[x * value_stride];
      };
      ptrdiff_t x = 0;
      // Indices are read ahead, since a load may have to wait for the addresses of earlier stores.
      for (; !kForSize && x + 4 <= width; x += 4) {
        uint64_t a, b, c, d;
        if ((a = at(x)) >= pixels || (b = at(x + 1)) >= pixels || (c = at(x + 2)) >= pixels ||
            (d = at(x + 3)) >= pixels) {
          return false;
        }
        add(a, x), add(b, x + 1), add(c, x + 2), add(d, x + 3);
      }
      for (; x < width; ++x) {
        if (at(x) >= pixels) return false;
        add(at(x), x);
      }
    }
    return true;
  };
  if (!kForSize && values.is_planar() && indices.is_planar() && out.is_planar()) {
    constexpr std::integral_constant<ptrdiff_t, 1> kOne;
    return scatter(kOne, kOne, [](ptrdiff_t index) { return index; });
  }
  const bool is_even = rows_follow(out);
  return scatter(values.column_stride, indices.column_stride, [&](ptrdiff_t index) {
    return is_even ? index * out.column_stride
                   : out.offset(0, 0, index / out.width, index % out.width);
  });
}

}  // namespace

void max_pool(const KernelContext& context, const Tensor& self, const Pool& pool, const Tensor& out,
              const Tensor& indices) {
  if (out.numel() == 0) return;
  const MaxPool work{pool, Images(self), Images(out), Images(indices)};
  const Images& in = work.in;
  const auto run = [&](void (*pool_strip)(const MaxPool&, const Strip&), ptrdiff_t channels) {
    for_each_strip(context, work.out, channels, cost_of(pool),
                   [&](const Strip& strip) { pool_strip(work, strip); });
  };
  if (in.dtype == ScalarType::Float) {
    if (suits_row_vectors(pool, in, work.out) && work.indices.is_planar())
      return run(pool_planes, 1);
    if (pool.height.dilation == 1 && pool.width.dilation == 1 &&
        in.height * in.width <= INT32_MAX) {
      return run(pool_float_pixels, channels_at_once(in, in.channels));
    }
  }
  run(is_floating(in.dtype) ? pool_converted_pixels<double> : pool_converted_pixels<int64_t>,
      channels_at_once(in, kChannels));
}

void scatter_to_maxima(KernelContext& context, const Tensor& values, const Tensor& indices,
                       const Tensor& out) {
  if (out.numel() == 0) return;
  fill_zeros(context, out);
  const Images from(values), where(indices), to(out);
  const auto scatter = to.dtype == ScalarType::Float    ? scatter_plane<float>
                       : to.dtype == ScalarType::Double ? scatter_plane<double>
                       : to.dtype == ScalarType::Half   ? scatter_plane<Half>
                                                        : scatter_plane<BFloat16>;
  bool is_outside = false;
  // Windows may overlap, so a plane belongs to one thread.
  share_work(context, to.count * to.channels, to.height * to.width, [&](Range part) {
    for (ptrdiff_t plane = part.first; plane < part.last; ++plane) {
      if (!scatter(from, where, to, plane / to.channels, plane % to.channels)) {
        return __atomic_store_n(&is_outside, true, __ATOMIC_RELAXED);
      }
    }
  });
  EDGEKERN_CHECK(context, !is_outside, InvalidArgument, , "an index lies outside the image");
}

}  // namespace edgekern::cpu
