#include "cpu/engines.h"
#include "cpu/resources.h"
#include "cpu/strided_copy.h"
#include "cpu/tuned/lines.h"

namespace edgekern::cpu {

void clamp(const KernelContext& context, const Tensor& self, float low, float high,
           const Tensor& out) {
  const auto* const from = static_cast<const float*>(in_layout_of(context, self, out));
  float* const to = out.mutable_data_ptr<float>();
  share_work(context, out.numel(), 1, [&](Range part) {
    EDGEKERN_TUNED(clamp_line)(from + part.first, to + part.first, length(part), low, high);
  });
}

}  // namespace edgekern::cpu
