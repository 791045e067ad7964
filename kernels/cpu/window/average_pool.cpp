#include "cpu/tuned/pooling.h"
#include "cpu/window/pooling.h"

namespace edgekern::cpu {
namespace {

void pool_pixels(const Images& in, const AveragePool& pool, const Images& out, const Strip& strip) {
  const auto average = EDGEKERN_TUNED(average_channels);
  const ptrdiff_t image = strip.image, channel = strip.channels.first;
  for_each_window(
      pool, strip, [&](ptrdiff_t y, ptrdiff_t x, Span rows, Span columns, int64_t divisor) {
        const float* const first = in.at<float>(image, channel, rows.first, columns.first);
        average({{first, in.row_stride, in.column_stride},
                 rows.count,
                 columns.count,
                 length(strip.channels),
                 in.channel_stride},
                static_cast<float>(divisor), out.at<float>(image, channel, y, x),
                out.channel_stride);
      });
}

}  // namespace

Span average_span(const PoolAxis& axis, bool adaptive, ptrdiff_t position) {
  if (!adaptive) return span_of(axis, position);
  const int64_t start = int64_t{position} * axis.input;
  const int64_t first = start / axis.output, last = (start + axis.input - 1) / axis.output + 1;
  return {static_cast<ptrdiff_t>(first), static_cast<ptrdiff_t>(last - first), last - first};
}

void float_average_pool(const KernelContext& context, const Tensor& self, const AveragePool& pool,
                        const Tensor& result) {
  if (result.numel() == 0) return;
  const Images in(self), out(result);
  const bool by_rows = !kForSize && !pool.adaptive && suits_row_vectors(pool, in, out);
  const ptrdiff_t channels = by_rows ? 1 : channels_at_once(in, in.channels);
  for_each_strip(context, out, channels, cost_of(pool), [&](const Strip& strip) {
    if (!by_rows) return pool_pixels(in, pool, out, strip);
    EDGEKERN_TUNED(average_plane)(pool, in.at<float>(strip.image, strip.channels.first, 0, 0),
                                  strip.rows,
                                  out.at<float>(strip.image, strip.channels.first, 0, 0));
  });
}

}  // namespace edgekern::cpu
