// Runs neighbouring layers a few rows at a time, so that what lies between them stays in cache.
//
// Each stage asks the one before it for the rows that it needs next, and finds them in a ring.
#pragma once

#include "model/window.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

template <typename Layer, typename Kernel, typename Input, typename Output, typename Epilogue>
struct Stage {
  Input input;
  const float* weights;
  Output output;
  Epilogue epilogue;
  // The first row that is not yet computed.
  ptrdiff_t next = 0;

  // Computes the `wanted` rows, and on up to a whole unit, but none from `limit` on. The stages
  // before it follow, the nearest first.
  template <typename... Before>
  EDGEKERN_INLINE void advance(Range wanted, ptrdiff_t limit, float* scratch, Before&... before) {
    for (next = greater(next, wanted.first); next < wanted.last;) {
      const Range rows{next, lesser(next + Kernel::kUnit, limit)};
      if constexpr (sizeof...(Before) > 0) {
        advance_first(Layer::kY.inputs_of(rows), Layer::kY.inputs_of({0, limit}).last, scratch,
                      before...);
      }
      compute(rows, scratch);
      next = rows.last;
    }
  }

 private:
  template <typename First, typename... Rest>
  static EDGEKERN_INLINE void advance_first(Range wanted, ptrdiff_t limit, float* scratch,
                                            First& first, Rest&... rest) {
    first.advance(wanted, limit, scratch, rest...);
  }

  // Not inlined, so that each kernel has all registers to itself.
  __attribute__((noinline)) void compute(Range rows, float* scratch) const {
    Kernel::run(input, weights, output, Epilogue(epilogue), {rows, {0, Kernel::kChannelParts}},
                scratch);
  }
};

template <typename Layer, typename Kernel, typename Input, typename Output, typename Epilogue>
EDGEKERN_INLINE auto make_stage(Input input, const float* weights, Output output,
                                Epilogue epilogue) {
  return Stage<Layer, Kernel, Input, Output, Epilogue>{input, weights, output, epilogue};
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
