#include "cpu/norm/norms.h"
#include "cpu/resources.h"
#include "cpu/strided_copy.h"

namespace edgekern::cpu {

void float_batch_norm(const KernelContext& context, const Tensor& input, const BatchNorm& norm,
                      const Tensor& out) {
  if (out.numel() == 0) return;
  const auto* const from = static_cast<const float*>(in_layout_of(context, input, out));
  float* const to = out.mutable_data_ptr<float>();
  const AroundDim shape = around_dim(out, 1);

  const bool splits_outer = shape.inner == 1 || shape.outer > shape.size;
  const ptrdiff_t items = splits_outer ? shape.outer : shape.size;
  share_work(context, items, out.numel() / items, [&](Range part) {
    EDGEKERN_TUNED(batch_norm_part)(
        from, to, norm,
        {splits_outer ? part : Range{0, shape.outer}, splits_outer ? Range{0, shape.size} : part,
         shape.size, shape.inner});
  });
}

}  // namespace edgekern::cpu
