#include "cpu/engines.h"
#include "cpu/resources.h"
#include "cpu/strided_copy.h"
#include "cpu/tuned/exponentials.h"

namespace edgekern::cpu {
namespace {

// Columns go to threads in bands of whole cache lines and vectors.
constexpr ptrdiff_t kBand = 64;
constexpr ptrdiff_t kCostPerElement = 4;

}  // namespace

void softmax(const KernelContext& context, const Tensor& self, ptrdiff_t dim, const Tensor& out) {
  if (out.numel() == 0) return;
  const auto* const from = static_cast<const float*>(in_layout_of(context, self, out));
  float* const to = out.mutable_data_ptr<float>();
  const AroundDim shape = around_dim(out, dim);
  const ptrdiff_t bands = divide_up(shape.inner, kBand);
  const ptrdiff_t cost = kCostPerElement * shape.size * lesser(shape.inner, kBand);
  const auto along_line = EDGEKERN_TUNED(softmax_line);
  const auto down_columns = EDGEKERN_TUNED(softmax_columns);

  share_work(context, shape.outer * bands, cost, [&](Range part) {
    for (ptrdiff_t item = part.first; item < part.last; ++item) {
      if (shape.inner == 1) {
        along_line(from + item * shape.size, to + item * shape.size, shape.size);
        continue;
      }
      const ptrdiff_t column = item % bands * kBand;
      const ptrdiff_t start = item / bands * shape.size * shape.inner + column;
      down_columns(from + start, to + start, shape.size, shape.inner,
                   lesser(kBand, shape.inner - column));
    }
  });
}

}  // namespace edgekern::cpu
