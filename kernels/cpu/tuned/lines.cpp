#include "cpu/tuned/lines.h"

#include "cpu/tuned/prelude.h"
#include "tile/floats.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// So many channels' factors are held on the stack at once.
constexpr ptrdiff_t kChunk = kLanes > 4 ? 16 * kLanes : 64;

// With fixed statistics, batch norm is one multiply-add for each channel.
struct Factors {
  Factors(const BatchNorm& norm, Range channels) {
    if constexpr (kForSize) {
      for (ptrdiff_t c = channels.first, i = 0; c < channels.last; ++c, ++i) {
        scales[i] =
            (norm.weight ? norm.weight[c] : 1) / __builtin_sqrtf(norm.variance[c] + norm.epsilon);
        shifts[i] = (norm.bias ? norm.bias[c] : 0) - norm.mean[c] * scales[i];
      }
      return;
    }
    for (ptrdiff_t c = channels.first, i = 0; c < channels.last; c += kLanes, i += kLanes) {
      const auto load = [&](const float* values, float absent) EDGEKERN_INLINE_LAMBDA {
        return values ? load_some(values + c, channels.last - c) : absent;
      };
      const Floats scale =
          load(norm.weight, 1) / tile::floats::sqrt(load(norm.variance, 1) + norm.epsilon);
      scale.store(scales + i);
      (load(norm.bias, 0) - load(norm.mean, 0) * scale).store(shifts + i);
    }
  }

  alignas(sizeof(Floats)) float scales[kChunk], shifts[kChunk];
};

void scale_planes(const float* from, float* to, const Factors& factors, ptrdiff_t planes,
                  ptrdiff_t size) {
  for (ptrdiff_t i = 0; i < planes; ++i, from += size, to += size) {
    const Floats scale = factors.scales[i], shift = factors.shifts[i];
    const auto apply = [=](Floats x) EDGEKERN_INLINE_LAMBDA { return fma(x, scale, shift); };
    // A store that straddles two cache lines costs twice as much.
    const auto misfit = static_cast<ptrdiff_t>(reinterpret_cast<uintptr_t>(to) / 4 % kLanes);
    const ptrdiff_t head = !kForSize && misfit > 0 && size >= 8 * kLanes ? kLanes - misfit : 0;
    if (head > 0) store_some(apply(load_some(from, head)), to, head);
    map_line(from + head, to + head, size - head, apply);
  }
}

EDGEKERN_INLINE void scale_pixel(const float* from, float* to, const Factors& factors,
                                 ptrdiff_t channels) {
  for_each_vector(channels, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    const Floats scale = load_some(factors.scales + i, lanes),
                 shift = load_some(factors.shifts + i, lanes);
    store_some(fma(load_some(from + i, lanes), scale, shift), to + i, lanes);
  });
}

// The column strides are arguments so that a call with constants gets a loop without branches.
EDGEKERN_INLINE void normalize_with(const Normalization& work, ptrdiff_t from_step,
                                    ptrdiff_t statistic_step, ptrdiff_t weight_step,
                                    ptrdiff_t bias_step, ptrdiff_t to_step) {
  const ptrdiff_t columns = work.columns;
  for (ptrdiff_t row = 0; row < work.rows; ++row) {
    const auto reader = [=](Matrix<const float> matrix, ptrdiff_t step) EDGEKERN_INLINE_LAMBDA {
      const float* const line = corner(matrix, row, 0).data;
      const Floats first = *line;
      return [=](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
        return step == 0 ? first : load_strided(line + i * step, step, lanes);
      };
    };
    const auto from = reader(work.from, from_step);
    const auto mean = reader(work.mean, statistic_step), scale = reader(work.scale, statistic_step);
    const auto weight = reader(work.weight, weight_step), bias = reader(work.bias, bias_step);
    float* const to = corner(work.to, row, 0).data;
    for_each_vector(columns, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
      const Floats unit = (from(i, lanes) - mean(i, lanes)) * scale(i, lanes);
      store_strided(fma(unit, weight(i, lanes), bias(i, lanes)), to + i * to_step, to_step, lanes);
    });
  }
}

}  // namespace

void batch_norm_part(const float* from, float* to, const BatchNorm& norm, const ChannelPart& part) {
  const ptrdiff_t inner = part.inner, stride = part.all_channels * inner;
  for (ptrdiff_t first = part.channels.first; first < part.channels.last; first += kChunk) {
    const ptrdiff_t count = lesser(kChunk, part.channels.last - first);
    const Factors factors(norm, {first, first + count});
    const ptrdiff_t end = part.outer.last * stride;
    for (ptrdiff_t start = part.outer.first * stride + first * inner; start < end;
         start += stride) {
      if (inner == 1) {
        scale_pixel(from + start, to + start, factors, count);
      } else {
        scale_planes(from + start, to + start, factors, count, inner);
      }
    }
  }
}

void normalize_rows(const Normalization& work) {
  const ptrdiff_t from = work.from.column_stride, to = work.to.column_stride;
  const ptrdiff_t statistic = work.mean.column_stride;
  const ptrdiff_t weight = work.weight.column_stride, bias = work.bias.column_stride;
  if (kLanes > 1 && from == 1 && to == 1 && statistic == 0) {
    if (weight == 1 && bias == 1) return normalize_with(work, 1, 0, 1, 1, 1);
    if (weight == 0 && bias == 0) return normalize_with(work, 1, 0, 0, 0, 1);
  }
  normalize_with(work, from, statistic, weight, bias, to);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
