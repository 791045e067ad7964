#include "cpu/movement/generate.h"

#include "cpu/tuned/casts.h"

namespace edgekern::cpu {
namespace {

// Whole batches of T's own dtype go straight to their place. step_to(first position, values) has
// a loop of known length, for which the compiler uses vectors.
template <typename T, typename StepTo>
void fill_batches(const KernelContext& context, const Tensor& out, const StepTo& step_to) {
  for_each_batch(context, out.numel(), [&](Range positions) {
    if (out.dtype() == dtype_of<T> && length(positions) == kGeneratedAtOnce) {
      return step_to(positions.first, out.mutable_data_ptr<T>() + positions.first);
    }
    T values[kGeneratedAtOnce];
    step_to(positions.first, values);
    write_run(out.dtype(), element_at(out, positions.first), 1, length(positions), values);
  });
}

}  // namespace

void fill_steps(const KernelContext& context, const Tensor& out, int64_t start, int64_t step) {
  fill_batches<int64_t>(context, out, [=](ptrdiff_t first, int64_t* values) {
    const auto stride = static_cast<uint64_t>(step);
    uint64_t value = static_cast<uint64_t>(start) + static_cast<uint64_t>(first) * stride;
    for (ptrdiff_t i = 0; i < kGeneratedAtOnce; ++i, value += stride) {
      values[i] = static_cast<int64_t>(value);
    }
  });
}

void fill_steps(const KernelContext& context, const Tensor& out, double start, double step) {
  if (out.dtype() == ScalarType::Float) {
    return share_work(context, out.numel(), 1, [&](Range part) {
      EDGEKERN_TUNED(write_steps)(start, step, static_cast<int32_t>(part.first), length(part),
                                  out.mutable_data_ptr<float>() + part.first);
    });
  }
  fill_batches<double>(context, out, [start, step](ptrdiff_t first, double* values) {
    const double origin = start, stride = step;
    const auto base = static_cast<int32_t>(first);
    for (int32_t i = 0; i < kGeneratedAtOnce; ++i) values[i] = origin + (base + i) * stride;
  });
}

}  // namespace edgekern::cpu
