#include "cpu/convert.h"
#include "cpu/window/blend.h"
#include "cpu/window/resampling.h"

namespace edgekern::cpu {
namespace {

// So many points of the grid are converted at once.
constexpr ptrdiff_t kPoints = 32;

float round_down(float x) { return __builtin_floorf(x); }
double round_down(double x) { return __builtin_floor(x); }

// The pixels along one axis that a coordinate draws on.
template <typename T>
class AxisTaps {
 public:
  AxisTaps(const GridSampling& sampling, ptrdiff_t size, T coordinate)
      : sampling_(sampling), size_(size), last_(static_cast<T>(size - 1)) {
    const T position = sampling.align_corners
                           ? (coordinate + 1) * (last_ / 2)
                           : (coordinate + 1) * (static_cast<T>(size) / 2) - T{0.5};
    const bool is_cubic = sampling.interpolation == Interpolation::bicubic;
    const T point = is_cubic ? position : padded(position);
    const T below = round_down(point), fraction = point - below;
    if (sampling.interpolation == Interpolation::nearest) {
      const bool tie_goes_up = fraction == T{0.5} && round_down(below / 2) != below / 2;
      add(fraction > T{0.5} || tie_goes_up ? below + 1 : below, 1);
    } else if (fraction != fraction) {
      is_lost = true;
    } else if (is_cubic) {
      add(padded(below - 1), outer_weight(1 + fraction));
      add(padded(below), inner_weight(fraction));
      add(padded(below + 1), inner_weight(1 - fraction));
      add(padded(below + 2), outer_weight(2 - fraction));
    } else {
      add(below, 1 - fraction);
      add(below + 1, fraction);
    }
  }

  // Each offset is a pixel's index. Pixels outside the image are left out.
  Tap<T> taps[4];
  int count = 0;
  // Whether the coordinate is not finite, and so gives NaN.
  bool is_lost = false;

 private:
  // Keys' cubic convolution, up to a distance of 1 and from there to 2.
  static constexpr T kSharpness = T{-0.75};
  static T inner_weight(T x) { return ((kSharpness + 2) * x - (kSharpness + 3)) * x * x + 1; }
  static T outer_weight(T x) { return kSharpness * (((x - 5) * x + 8) * x - 4); }

  void add(T position, T weight) {
    if (!(position >= 0 && position < T{INT32_MAX / 2 + 1} * 2)) return;
    const auto index = static_cast<ptrdiff_t>(position);
    if (index < size_) taps[count++] = {index, weight};
  }

  T padded(T position) const {
    if (sampling_.padding == GridPadding::zeros) return position;
    if (sampling_.padding == GridPadding::reflection && !(position >= 0 && position <= last_)) {
      const T edge = sampling_.align_corners ? 0 : T{-0.5}, period = 2 * (last_ - 2 * edge);
      const T distance = position < edge ? edge - position : position - edge;
      const T phase = distance - round_down(distance / period) * period;
      position = edge + (phase < period - phase ? phase : period - phase);
    }
    return position > 0 ? (position < last_ ? position : last_) : 0;
  }

  const GridSampling& sampling_;
  ptrdiff_t size_;
  T last_;
};

template <typename T>
void blend_point(Blend<T>& blend, const AxisTaps<T>& down, const AxisTaps<T>& across) {
  if (down.is_lost || across.is_lost) return blend.add(0, 0, __builtin_nanf(""));
  for (int i = 0; i < down.count; ++i) {
    for (int j = 0; j < across.count; ++j) {
      blend.add(down.taps[i].offset, across.taps[j].offset,
                down.taps[i].weight * across.taps[j].weight);
    }
  }
}

template <typename T>
void sample_strip(const Images& in, const Tensor& grid, const GridSampling& sampling,
                  const Images& out, const Strip& strip) {
  const Strides strides = grid.strides();
  Blend<T> blend(in, out, strip);
  for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
    for (ptrdiff_t first = 0; first < out.width; first += kPoints) {
      const ptrdiff_t count = lesser(kPoints, out.width - first);
      const ptrdiff_t start = strip.image * strides[0] + y * strides[1] + first * strides[2];
      T xs[kPoints], ys[kPoints];
      read_run(grid.dtype(), element_at(grid, start), strides[2], count, xs);
      read_run(grid.dtype(), element_at(grid, start + strides[3]), strides[2], count, ys);
      for (ptrdiff_t i = 0; i < count; ++i) {
        blend_point<T>(blend, {sampling, in.height, ys[i]}, {sampling, in.width, xs[i]});
        blend.store(y, first + i);
      }
    }
  }
}

}  // namespace

void sample_grid(const KernelContext& context, const Tensor& self, const Tensor& grid,
                 const GridSampling& sampling, const Tensor& result) {
  constexpr ptrdiff_t kCost = 16;
  const Images in(self), out(result);
  const auto sample = in.dtype == ScalarType::Double ? sample_strip<double> : sample_strip<float>;
  for_each_strip(context, out, channels_at_once(in, kBlendChannels), kCost,
                 [&](const Strip& strip) { sample(in, grid, sampling, out, strip); });
}

}  // namespace edgekern::cpu
