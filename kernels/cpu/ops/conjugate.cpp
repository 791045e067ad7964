// Pointwise programs take complex numbers one at a time, which is slow beside so little arithmetic.
#include "cpu/checks.h"
#include "cpu/strided_copy.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& conj_complex_float_out(KernelContext& context, const Tensor& self, Tensor& out) {
  EDGEKERN_CHECK(context, self.dtype() == ScalarType::ComplexFloat && out.dtype() == self.dtype(),
                 InvalidType, out, "self and out must be ComplexFloat");
  EDGEKERN_CHECK_RESIZE(context, out, out, self.sizes());
  const auto* const from = static_cast<const float*>(cpu::in_layout_of(context, self, out));
  float* const to = out.mutable_data_ptr<float>();
  cpu::share_work(context, out.numel(), 2, [=](cpu::Range part) {
    using Bits = uint32_t __attribute__((vector_size(16)));
    constexpr Bits kSigns{0, 1u << 31, 0, 1u << 31};
    const auto flip = [=](ptrdiff_t index, size_t bytes) {
      Bits bits{};
      __builtin_memcpy(&bits, from + 2 * index, bytes);
      bits ^= kSigns;
      __builtin_memcpy(to + 2 * index, &bits, bytes);
    };
    ptrdiff_t i = part.first;
    for (; i + 4 <= part.last; i += 4) flip(i, sizeof(Bits)), flip(i + 2, sizeof(Bits));
    for (; i < part.last; ++i) flip(i, sizeof(Bits) / 2);
  });
  return out;
}

}  // namespace edgekern::native
