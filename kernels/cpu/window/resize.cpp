#include "cpu/window/blend.h"
#include "cpu/window/resampling.h"

namespace edgekern::cpu {
namespace {

// The sources of so many output columns are worked out once, and serve all rows of a strip.
constexpr ptrdiff_t kColumns = 128;

// Where an axis of the output lies in the input.
template <typename T>
class Scaling {
 public:
  // The two neighbours around a position, and the weight of the second.
  struct Neighbours {
    int32_t first, second;
    T weight;
  };

  // A triangle over some input pixels.
  struct Tent {
    T weight(ptrdiff_t index) const {
      const T offset = (static_cast<T>(index) - centre + T{0.5}) * slope;
      const T height = 1 - (offset < 0 ? -offset : offset);
      return height > 0 ? height * scale : 0;
    }
    Range pixels;
    T centre, slope, scale;
  };

  Scaling(ptrdiff_t input, ptrdiff_t output, double scale, bool align_corners)
      : input_(input), output_(output), aligned_(align_corners || input == output) {
    if (input == output) {
      step_ = 1;
    } else if (align_corners) {
      step_ = output > 1 ? static_cast<T>(input - 1) / static_cast<T>(output - 1) : 0;
    } else {
      step_ =
          scale > 0 ? static_cast<T>(1 / scale) : static_cast<T>(input) / static_cast<T>(output);
    }
  }

  ptrdiff_t nearest(ptrdiff_t i) const {
    if (output_ == input_ || output_ - input_ == input_) return output_ == input_ ? i : i / 2;
    return floor_within(static_cast<T>(i) * step_, input_ - 1);
  }

  Neighbours neighbours(ptrdiff_t i) const {
    const auto index = static_cast<T>(i);
    const T position = aligned_ ? step_ * index : step_ * (index + T{0.5}) - T{0.5};
    const ptrdiff_t first = floor_within(position, input_ - 1);
    const T weight = position - static_cast<T>(first);
    const bool has_next = first + 1 < input_ && input_ != output_;
    return {static_cast<int32_t>(first), static_cast<int32_t>(first + has_next),
            weight < 0   ? 0
            : weight < 1 ? weight
                         : 1};
  }

  Tent tent(ptrdiff_t i) const {
    const T radius = step_ > 1 ? step_ : 1, centre = step_ * (static_cast<T>(i) + T{0.5});
    Tent tent{{floor_within(centre - radius + T{0.5}, input_),
               floor_within(centre + radius + T{0.5}, input_)},
              centre,
              1 / radius,
              1};
    if (input_ == output_) tent.pixels = {i, i + 1};
    T total = 0;
    for (ptrdiff_t k = tent.pixels.first; k < tent.pixels.last; ++k) total += tent.weight(k);
    if (total > 0) tent.scale = 1 / total;
    return tent;
  }

 private:
  // Clamped to [0, most], whatever a wild scale made of the position.
  static ptrdiff_t floor_within(T position, ptrdiff_t most) {
    if (!(position > 0)) return 0;
    return position < static_cast<T>(most) ? static_cast<ptrdiff_t>(position) : most;
  }

  ptrdiff_t input_, output_;
  bool aligned_;
  T step_;
};

template <typename T>
struct Resizing {
  Resizing(const Tensor& self, const Resize& resize, const Tensor& result)
      : in(self),
        out(result),
        rows(in.height, out.height, resize.height_scale, resize.align_corners),
        columns(in.width, out.width, resize.width_scale, resize.align_corners) {}

  void run(const KernelContext& context, ptrdiff_t channels, ptrdiff_t cost,
           void (*resize_strip)(const Resizing&, const Strip&)) const {
    for_each_strip(context, out, channels, cost,
                   [&](const Strip& strip) { resize_strip(*this, strip); });
  }

  Images in, out;
  Scaling<T> rows, columns;
};

void copy_nearest_pixels(const Resizing<float>& work, const Strip& strip) {
  const Images &in = work.in, &out = work.out;
  const auto bytes = static_cast<size_t>(in.channels * in.bytes);
  const char* last_from = nullptr;
  for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
    const char* const from = in.address(strip.image, 0, work.rows.nearest(y), 0);
    char* const to = out.address(strip.image, 0, y, 0);
    if (from == last_from && out.column_stride == out.channels) {
      __builtin_memcpy(to, to - out.row_stride * out.bytes, bytes * static_cast<size_t>(out.width));
      continue;
    }
    for (ptrdiff_t x = 0; x < out.width; ++x) {
      __builtin_memcpy(to + x * out.column_stride * out.bytes,
                       from + work.columns.nearest(x) * in.column_stride * in.bytes, bytes);
    }
    last_from = from;
  }
}

template <ptrdiff_t Bytes>
void copy_nearest_rows(const Resizing<float>& work, const Strip& strip) {
  const Images &in = work.in, &out = work.out;
  const ptrdiff_t step = out.column_stride * Bytes;
  for (ptrdiff_t first = 0; first < out.width; first += kColumns) {
    const ptrdiff_t count = lesser(kColumns, out.width - first);
    ptrdiff_t sources[kColumns];
    for (ptrdiff_t x = 0; x < count; ++x) {
      sources[x] = work.columns.nearest(first + x) * in.column_stride * Bytes;
    }
    for (ptrdiff_t c = strip.channels.first; c < strip.channels.last; ++c) {
      const char* last_from = nullptr;
      for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
        const char* const from = in.address(strip.image, c, work.rows.nearest(y), 0);
        char* const to = out.address(strip.image, c, y, first);
        if (from == last_from && step == Bytes) {
          __builtin_memcpy(to, to - out.row_stride * Bytes, static_cast<size_t>(count * Bytes));
          continue;
        }
        for (ptrdiff_t x = 0; x < count; ++x)
          __builtin_memcpy(to + x * step, from + sources[x], Bytes);
        last_from = from;
      }
    }
  }
}

// Stretches each input row once, and then blends two such rows with vectors.
void interpolate_float_rows(const Resizing<float>& work, const Strip& strip) {
  const Images &in = work.in, &out = work.out;
  const auto blend = EDGEKERN_TUNED(blend_lines);
  for (ptrdiff_t first = 0; first < out.width; first += kColumns) {
    const ptrdiff_t count = lesser(kColumns, out.width - first);
    Scaling<float>::Neighbours sources[kColumns];
    for (ptrdiff_t x = 0; x < count; ++x) sources[x] = work.columns.neighbours(first + x);

    for (ptrdiff_t c = strip.channels.first; c < strip.channels.last; ++c) {
      // One even and one odd row.
      float stretched[2 * kColumns];
      ptrdiff_t held[2] = {-1, -1};
      const auto tap = [&](ptrdiff_t row, float weight) {
        const ptrdiff_t offset = row % 2 * kColumns;
        const float* const from = in.at<float>(strip.image, c, row, 0);
        for (ptrdiff_t x = 0; held[row % 2] != row && x < count; ++x) {
          const auto [left, right, share] = sources[x];
          stretched[offset + x] = from[left] * (1 - share) + from[right] * share;
        }
        held[row % 2] = row;
        return Tap<float>{offset, weight};
      };
      for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
        const auto [above, below, share] = work.rows.neighbours(y);
        const Tap<float> taps[] = {tap(above, 1 - share), tap(below, share)};
        blend({stretched, 1, count, taps, 2}, nullptr, out.at<float>(strip.image, c, y, first),
              out.column_stride);
      }
    }
  }
}

template <typename T>
void interpolate_pixels(const Resizing<T>& work, const Strip& strip) {
  Blend<T> blend(work.in, work.out, strip);
  for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
    const auto [above, below, down] = work.rows.neighbours(y);
    for (ptrdiff_t x = 0; x < work.out.width; ++x) {
      const auto [left, right, across] = work.columns.neighbours(x);
      blend.add(above, left, (1 - down) * (1 - across));
      blend.add(above, right, (1 - down) * across);
      blend.add(below, left, down * (1 - across));
      blend.add(below, right, down * across);
      blend.store(y, x);
    }
  }
}

template <typename T>
void filter_pixels(const Resizing<T>& work, const Strip& strip) {
  Blend<T> blend(work.in, work.out, strip);
  for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
    const auto down = work.rows.tent(y);
    for (ptrdiff_t x = 0; x < work.out.width; ++x) {
      const auto across = work.columns.tent(x);
      for (ptrdiff_t row = down.pixels.first; row < down.pixels.last; ++row) {
        const T weight = down.weight(row);
        for (ptrdiff_t column = across.pixels.first; column < across.pixels.last; ++column) {
          blend.add(row, column, weight * across.weight(column));
        }
      }
      blend.store(y, x);
    }
  }
}

template <typename T>
void blend_pixels(const KernelContext& context, const Resizing<T>& work, bool antialias) {
  work.run(context, channels_at_once(work.in, kBlendChannels), antialias ? 16 : 4,
           antialias ? filter_pixels<T> : interpolate_pixels<T>);
}

void resize_blending(const KernelContext& context, const Tensor& self, const Resize& resize,
                     bool antialias, const Tensor& out) {
  if (self.dtype() == ScalarType::Double) {
    return blend_pixels(context, Resizing<double>(self, resize, out), antialias);
  }
  const Resizing<float> work(self, resize, out);
  if (!antialias && self.dtype() == ScalarType::Float && work.in.column_stride == 1) {
    return work.run(context, work.in.channels, 2, interpolate_float_rows);
  }
  blend_pixels(context, work, antialias);
}

}  // namespace

void resize_nearest(const KernelContext& context, const Tensor& self, const Resize& resize,
                    const Tensor& out) {
  const Resizing<float> work(self, resize, out);
  const Images& in = work.in;
  const bool has_long_pixels =
      in.channel_stride == 1 && work.out.channel_stride == 1 && in.channels >= 8;
  work.run(context, in.channels, 1,
           has_long_pixels ? copy_nearest_pixels
           : in.bytes == 1 ? copy_nearest_rows<1>
           : in.bytes == 2 ? copy_nearest_rows<2>
           : in.bytes == 4 ? copy_nearest_rows<4>
                           : copy_nearest_rows<8>);
}

void resize_bilinear(const KernelContext& context, const Tensor& self, const Resize& resize,
                     const Tensor& out) {
  resize_blending(context, self, resize, false, out);
}

void resize_antialiased(const KernelContext& context, const Tensor& self, const Resize& resize,
                        const Tensor& out) {
  resize_blending(context, self, resize, true, out);
}

}  // namespace edgekern::cpu
