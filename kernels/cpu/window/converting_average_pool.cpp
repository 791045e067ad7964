#include "cpu/window/blend.h"
#include "cpu/window/pooling.h"

namespace edgekern::cpu {
namespace {

template <typename T>
void pool_strip(const Images& in, const AveragePool& pool, const Images& out, const Strip& strip) {
  Blend<T> blend(in, out, strip);
  for_each_window(pool, strip,
                  [&](ptrdiff_t y, ptrdiff_t x, Span rows, Span columns, int64_t divisor) {
                    for (ptrdiff_t i = 0; i < rows.count; ++i) {
                      for (ptrdiff_t j = 0; j < columns.count; ++j)
                        blend.add(rows.first + i, columns.first + j, 1);
                    }
                    blend.divide(static_cast<T>(divisor));
                    blend.store(y, x);
                  });
}

}  // namespace

void converting_average_pool(const KernelContext& context, const Tensor& self,
                             const AveragePool& pool, const Tensor& result) {
  if (result.numel() == 0) return;
  const Images in(self), out(result);
  const auto run = in.dtype == ScalarType::Long     ? pool_strip<int64_t>
                   : in.dtype == ScalarType::Double ? pool_strip<double>
                                                    : pool_strip<float>;
  for_each_strip(context, out, channels_at_once(in, kBlendChannels), cost_of(pool),
                 [&](const Strip& strip) { run(in, pool, out, strip); });
}

}  // namespace edgekern::cpu
