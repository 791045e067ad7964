#include "cpu/movement/generate.h"

namespace edgekern::cpu {

void fill_steps(const KernelContext& context, const View& out, int64_t start, int64_t step) {
  generate<int64_t>(context, out, [=](Range positions, int64_t* values) {
    const auto stride = static_cast<uint64_t>(step);
    uint64_t value = static_cast<uint64_t>(start) + static_cast<uint64_t>(positions.first) * stride;
    for (ptrdiff_t i = 0; i < kGeneratedAtOnce; ++i, value += stride) {
      values[i] = static_cast<int64_t>(value);
    }
  });
}

void fill_steps(const KernelContext& context, const View& out, double start, double step) {
  generate<double>(context, out, [=](Range positions, double* values) {
    const auto first = static_cast<double>(positions.first);
    for (int i = 0; i < kGeneratedAtOnce; ++i) values[i] = start + (first + i) * step;
  });
}

}  // namespace edgekern::cpu
