#include "cpu/norm/norms.h"
#include "cpu/resources.h"
#include "cpu/strided_copy.h"
#include "cpu/tuned/exponentials.h"

namespace edgekern::cpu {
namespace {

// Columns go to threads in bands of whole cache lines and vectors.
constexpr ptrdiff_t kColumns = 64;
constexpr ptrdiff_t kCostPerElement = 4;

}  // namespace

void float_softmax(const KernelContext& context, const Tensor& self, ptrdiff_t dim, bool logarithm,
                   const Tensor& out) {
  if (out.numel() == 0) return;
  const auto* const from = static_cast<const float*>(in_layout_of(context, self, out));
  float* const to = out.mutable_data_ptr<float>();
  const AroundDim shape = around_dim(out, dim);
  const ptrdiff_t bands = divide_up(shape.inner, kColumns);
  const ptrdiff_t cost = kCostPerElement * shape.size * lesser(shape.inner, kColumns);

  share_work(context, shape.outer * bands, cost, [&](Range part) {
    if (shape.inner == 1) {
      const ptrdiff_t start = part.first * shape.size;
      return EDGEKERN_TUNED(softmax_rows)(from + start, to + start, shape.size, length(part),
                                          logarithm);
    }
    for (ptrdiff_t item = part.first; item < part.last; ++item) {
      const ptrdiff_t column = item % bands * kColumns;
      const ptrdiff_t start = item / bands * shape.size * shape.inner + column;
      EDGEKERN_TUNED(softmax_columns)(from + start, to + start, shape.size, shape.inner,
                                      lesser(kColumns, shape.inner - column), logarithm);
    }
  });
}

}  // namespace edgekern::cpu
