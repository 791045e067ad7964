#include "cpu/tuned/pooling.h"

#include "cpu/tuned/prelude.h"
#include "simd/shuffle.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

using Indices = Vec<int32_t>;

EDGEKERN_INLINE int32_t narrow(int64_t value) { return static_cast<int32_t>(value); }

// The windows of neighbouring outputs in a row, one to a lane.
class RowWindows {
 public:
  EDGEKERN_INLINE RowWindows(const PoolAxis& axis, ptrdiff_t first_output)
      : width_(narrow(axis.input)),
        stride_(narrow(axis.stride)),
        start_(narrow(first_output * axis.stride - axis.padding)),
        starts_(Indices::iota() * stride_ + start_) {}

  EDGEKERN_INLINE Indices columns(int32_t shift) const { return starts_ + shift; }

  // The element `shift` columns into each window, or `outside` in the padding.
  EDGEKERN_INLINE Floats load(const float* row, int32_t shift, Floats outside) const {
    const int32_t start = start_ + shift;
    if (kLanes == 1 || stride_ == 1) return load_adjacent(row, start, outside);
    if (stride_ == 2) {
      return even_lanes(load_adjacent(row, start, outside),
                        load_adjacent(row, start + kLanes, outside));
    }
    const Mask mask = inside(columns(shift));
    return select(mask, gather_where(mask, row, columns(shift)), outside);
  }

 private:
  EDGEKERN_INLINE Mask inside(Indices columns) const {
    return columns.as<uint32_t>() < static_cast<uint32_t>(width_);
  }

  EDGEKERN_INLINE Floats load_adjacent(const float* row, int32_t start, Floats outside) const {
    if (start >= 0 && start + kLanes <= width_) return Floats::load(row + start);
    if (kLanes == 1) return outside;
    const Mask mask = inside(Indices::iota() + start);
    return select(mask, load_where(mask, row + start), outside);
  }

  int32_t width_, stride_, start_;
  Indices starts_;
};

// Calls visit(y, rows, x, lanes) for vectors that cover some output rows. The last of a row
// overlaps the one before, where that makes it whole.
template <typename Visit>
EDGEKERN_INLINE void for_each_row_vector(const Pool& pool, Range rows, const Visit& visit) {
  const ptrdiff_t width = pool.width.output, lanes = lesser(kLanes, width);
  for (ptrdiff_t y = rows.first; y < rows.last; ++y) {
    const Span span = span_of(pool.height, y);
    for (ptrdiff_t x = 0; x < width; x += kLanes) visit(y, span, lesser(x, width - lanes), lanes);
  }
}

struct Peaks {
  EDGEKERN_INLINE void offer(Floats x, Indices index) {
    // Two selections are cheaper than one on a combined mask, which leaves the mask registers.
    indices = select(x == x, select(x > values, index, indices), index);
    values = select(x == x, max(x, values), x);
  }

  EDGEKERN_INLINE void store_indices(int64_t* to, ptrdiff_t stride, ptrdiff_t count) const {
    if constexpr (kLanes > 1 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
      if (stride == 1 && count >= kLanes) {
        const Indices halves[] = {interleave<0>(indices, Indices(0)),
                                  interleave<1>(indices, Indices(0))};
        halves[0].store(reinterpret_cast<int32_t*>(to));
        halves[1].store(reinterpret_cast<int32_t*>(to + kLanes / 2));
        return;
      }
    }
    int32_t lanes[kLanes];
    indices.store(lanes);
    for (ptrdiff_t lane = 0; lane < lesser(kLanes, count); ++lane) to[lane * stride] = lanes[lane];
  }

  Indices indices;
  Floats values = -kInfinity;
};

// Vectors run across channels, which are neighbours in memory.
void average_interleaved(const PoolWindow& window, float divisor, float* to, ptrdiff_t to_stride) {
  for_each_vector(window.channels, [&](ptrdiff_t c, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    Floats sum = 0.0f;
    for (ptrdiff_t y = 0; y < window.rows; ++y) {
      Floats row_sum = 0.0f;
      for (ptrdiff_t x = 0; x < window.columns; ++x) {
        row_sum += load_some(corner(window.values, y, x).data + c, lanes);
      }
      sum += row_sum;
    }
    store_strided(sum / divisor, to + c * to_stride, to_stride, lanes);
  });
}

// Vectors run along the window's rows, or along all of a small one whose rows follow on each other.
void average_planar(const PoolWindow& given, float divisor, float* to, ptrdiff_t to_stride) {
  const PoolWindow window = given;
  const ptrdiff_t step = window.values.column_stride;
  const bool is_one_line = window.values.row_stride == window.columns * step &&
                           window.rows * window.columns <= 256 * kLanes;
  const ptrdiff_t lines = is_one_line ? 1 : window.rows;
  const ptrdiff_t count = is_one_line ? window.rows * window.columns : window.columns;
  const bool uses_vectors = kLanes > 1 && step == 1 && count > 4;
  for (ptrdiff_t c = 0; c < window.channels; ++c) {
    const auto line = [&](ptrdiff_t y) EDGEKERN_INLINE_LAMBDA {
      return corner(window.values, y, 0).data + c * window.channel_stride;
    };
    float total = 0;
    if (uses_vectors) {
      Floats sum = 0.0f;
      for (ptrdiff_t y = 0; y < lines; ++y) {
        Floats line_sum = 0.0f;
        for (ptrdiff_t x = 0; x < count; x += kLanes) line_sum += load_some(line(y) + x, count - x);
        sum += line_sum;
      }
      total = reduce_sum(sum);
    } else {
      for (ptrdiff_t y = 0; y < lines; ++y) {
        float line_sum = 0;
        for (ptrdiff_t x = 0; x < count; ++x) line_sum += line(y)[x * step];
        total += line_sum;
      }
    }
    to[c * to_stride] = total / divisor;
  }
}

}  // namespace

void average_channels(const PoolWindow& window, float divisor, float* to, ptrdiff_t to_stride) {
  const bool is_interleaved = !kForSize && kLanes > 1 && window.channel_stride == 1;
  (is_interleaved ? average_interleaved : average_planar)(window, divisor, to, to_stride);
}

void max_channels(const PoolWindow& given_window, const Maxima& given_maxima) {
  const PoolWindow window = given_window;
  const Maxima maxima = given_maxima;
  const ptrdiff_t stride = window.channel_stride;
  const auto find = [&](ptrdiff_t c, ptrdiff_t lanes, ptrdiff_t step) EDGEKERN_INLINE_LAMBDA {
    Peaks peaks{narrow(maxima.first_index)};
    for (ptrdiff_t y = 0; y < window.rows; ++y) {
      Indices index = narrow(maxima.first_index + y * maxima.indices_in_row);
      for (ptrdiff_t x = 0; x < window.columns; ++x, index += 1) {
        peaks.offer(load_strided(corner(window.values, y, x).data + c * step, step, lanes), index);
      }
    }
    store_strided(peaks.values, maxima.values + c * maxima.value_stride, maxima.value_stride,
                  lanes);
    peaks.store_indices(maxima.indices + c * maxima.index_stride, maxima.index_stride, lanes);
  };
  ptrdiff_t c = 0;
  for (; kLanes > 1 && stride == 1 && c + kLanes <= window.channels; c += kLanes)
    find(c, kLanes, 1);
  for (; c < window.channels; c += kLanes) find(c, window.channels - c, stride);
}

void average_plane(const AveragePool& given, const float* from, Range rows, float* to) {
  const AveragePool pool = given;
  const PoolAxis& axis = pool.width;
  const auto margin = static_cast<float>(pool.count_padding ? axis.padding : 0);
  const Floats left = -margin, right = static_cast<float>(axis.input) + margin;
  for_each_row_vector(
      pool, rows, [&](ptrdiff_t y, Span span, ptrdiff_t x, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
        const RowWindows windows(axis, x);
        Floats sum = 0.0f;
        for (ptrdiff_t row = span.first; row < span.first + span.count; ++row) {
          for (int32_t tap = 0; tap < axis.kernel; ++tap) {
            sum += windows.load(from + row * axis.input, tap, 0.0f);
          }
        }
        const Floats starts = fma(Floats::iota(), static_cast<float>(axis.stride),
                                  static_cast<float>(x * axis.stride - axis.padding));
        const Floats columns =
            min(starts + static_cast<float>(axis.kernel), right) - max(starts, left);
        const Floats count =
            columns * static_cast<float>(pool.count_padding ? span.padded_count : span.count);
        const Floats divisor = pool.divisor ? static_cast<float>(pool.divisor) : count;
        store_some(sum / divisor, to + y * axis.output + x, lanes);
      });
}

void max_plane(const Pool& given, const float* from, Range rows, float* to, int64_t* indices) {
  const Pool pool = given;
  const PoolAxis& axis = pool.width;
  const int32_t dilation = narrow(axis.dilation), reach = narrow(axis.kernel * axis.dilation);
  for_each_row_vector(
      pool, rows, [&](ptrdiff_t y, Span span, ptrdiff_t x, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
        const RowWindows windows(axis, x);
        // Where nothing beats -infinity, the first tap past the padding stands.
        Indices first = windows.columns(0);
        for (int64_t column = x * axis.stride - axis.padding; column < 0; column += dilation) {
          first = select(first < 0, first + dilation, first);
        }
        Peaks peaks{first + narrow(span.first * axis.input)};
        for (ptrdiff_t i = 0; i < span.count; ++i) {
          const int32_t row = narrow((span.first + i * pool.height.dilation) * axis.input);
          for (int32_t shift = 0; shift < reach; shift += dilation) {
            peaks.offer(windows.load(from + row, shift, -kInfinity), windows.columns(row + shift));
          }
        }
        store_some(peaks.values, to + y * axis.output + x, lanes);
        peaks.store_indices(indices + y * axis.output + x, 1, lanes);
      });
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
