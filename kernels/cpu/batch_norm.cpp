// With fixed statistics, batch norm is one multiply-add: x * scale + shift, for each channel.
#include "cpu/engines.h"
#include "cpu/resources.h"
#include "cpu/strided_copy.h"
#include "cpu/tuned/lines.h"

namespace edgekern::cpu {
namespace {

// So many channels' factors are held on the stack at once.
constexpr ptrdiff_t kChunk = 64;

struct Factors {
  Factors(const BatchNorm& norm, Range channels) {
    for (ptrdiff_t c = channels.first, i = 0; c < channels.last; ++c, ++i) {
      scales[i] =
          (norm.weight ? norm.weight[c] : 1) / __builtin_sqrtf(norm.variance[c] + norm.epsilon);
      shifts[i] = (norm.bias ? norm.bias[c] : 0) - norm.mean[c] * scales[i];
    }
  }

  float scales[kChunk], shifts[kChunk];
};

void normalize(const float* from, float* to, AroundDim shape, const BatchNorm& norm, Range outer,
               Range channels) {
  const auto scale_plane = EDGEKERN_TUNED(scale_line);
  for (ptrdiff_t first = channels.first; first < channels.last; first += kChunk) {
    const Range chunk{first, lesser(first + kChunk, channels.last)};
    const Factors factors(norm, chunk);
    if (shape.inner == 1) {
      const ptrdiff_t start = outer.first * shape.size + first;
      EDGEKERN_TUNED(scale_columns)(from + start, to + start, length(outer), shape.size,
                                    length(chunk), factors.scales, factors.shifts);
      continue;
    }
    for (ptrdiff_t o = outer.first; o < outer.last; ++o) {
      for (ptrdiff_t i = 0; i < length(chunk); ++i) {
        const ptrdiff_t start = (o * shape.size + first + i) * shape.inner;
        scale_plane(from + start, to + start, shape.inner, factors.scales[i], factors.shifts[i]);
      }
    }
  }
}

}  // namespace

void batch_norm(const KernelContext& context, const Tensor& input, const BatchNorm& norm,
                const Tensor& out) {
  if (out.numel() == 0) return;
  const auto* const from = static_cast<const float*>(in_layout_of(context, input, out));
  float* const to = out.mutable_data_ptr<float>();
  const AroundDim shape = around_dim(out, 1);

  const bool splits_outer = shape.inner == 1 || shape.outer > shape.size;
  const ptrdiff_t items = splits_outer ? shape.outer : shape.size;
  share_work(context, items, out.numel() / items, [&](Range part) {
    normalize(from, to, shape, norm, splits_outer ? part : Range{0, shape.outer},
              splits_outer ? Range{0, shape.size} : part);
  });
}

}  // namespace edgekern::cpu
