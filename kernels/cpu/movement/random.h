// Random fills. Each call takes one seed from edgekern_platform_random_seed, and each value is a
// hash of that seed and of its logical position. Not for cryptography.
#pragma once

#include "cpu/view.h"

namespace edgekern::cpu {

// All views are of floats, but for `mask`.

// In [0, 1), on the finest even grid that the dtype holds.
void fill_uniform(const KernelContext& context, const View& out);

// With a mean of 0.
void fill_normal(const KernelContext& context, const View& out, double deviation);

// Keeps each element with the chance `kept`, divided by it, and marks it in the Bool `mask`. The
// three views have one shape.
void drop_out(const KernelContext& context, const View& input, double kept, const View& out,
              const View& mask);

}  // namespace edgekern::cpu
